"""How well and how quickly conversations are searched."""

import json
import subprocess
import sysconfig
import threading
import time
from functools import partial
from itertools import cycle
from pathlib import Path

from bench.conversations import OUTPUT, grown, peak_memory
from bench.daemon import handing_over_after_a_summary
from bench.measure import interleave, report, report_ratio, scene, warm
from bench.recorded import grown_by_reading_code
from support.transcripts import attached


def search(lab, query, tranche):
    return lab.verb("search", None, "user", tranche=tranche, query=query)["data"]


def locomo(path):
    """Takes a file of LoCoMo's conversations (Maharana et al., ACL 2024), each with `sessions` and `questions`."""
    if not path:
        report("LoCoMo", "not run: give --locomo FILE")
        return
    ranks = []
    with scene() as lab:
        warm(lab)
        for number, conversation in enumerate(json.loads(path.read_text())):
            lab.write("# talk\n", f"talk{number}", session=None)
            numbers = {}
            for label, session in conversation["sessions"].items():
                turns = [(("owner", "agent")[n % 2], f"{speaker}: {text}") for n, (speaker, text) in enumerate(session)]
                numbers[attached(lab, "claude", f"talk{number}").add(*turns).id] = label
            for question in conversation["questions"]:
                hits = search(lab, question["question"], f"talk{number}")["hits"]
                order = dict.fromkeys(numbers[hit["session"]] for hit in hits if "session" in hit)
                ranks.append(next((rank for rank, it in enumerate(order) if it in question["sessions"]), 99))
    for what, within, target in (("first", 1, 72), ("among the first five", 5, 90)):
        share = 100 * sum(rank < within for rank in ranks) / len(ranks)
        report(f"LoCoMo, {len(ranks)} questions: {what}", f"{share:8.1f}%", f"at least {target}%", share >= target)


def grown_by_short_rows(conversation, megabytes):
    """The standard library, 200 numbered lines at a time. No row has a second copy for a search to skip."""
    library = Path(sysconfig.get_path("stdlib"))
    files = cycle([*sorted(library.glob("*.py")), *sorted(library.glob("asyncio/*.py"))])
    while conversation.path.stat().st_size < megabytes * 1e6:
        file = next(files)
        lines = [f"{number}\t{line}" for number, line in enumerate(file.read_text().splitlines(), 1)]
        for start in range(0, len(lines), 200):
            output = "\n".join(lines[start : start + 200])
            conversation.add(("agent", "I will read on."), ("tool", f"cat -n {file.name}\n{output}"))
    return conversation


def against_grep(lab, tranche, grow, what, host="claude"):
    """Returns the conversation. The one hit is in its oldest message, so that all of it has to be read."""
    lab.write("# talk\n", tranche, session=None)
    failure = ("tool", "make sign\nE4471 signature mismatch in wombat and tortoise")
    talk = grow(attached(lab, host, tranche).add(failure), 200)

    out_of_time = []

    def ours(query):
        found = search(lab, query, tranche)
        if any("no time" in gap for gap in found["not_searched"]):
            out_of_time.append(query)
        else:
            assert "E4471" in found["hits"][0]["text"]

    def grep(word):
        subprocess.run(["grep", "-Fic", word, talk.path], env=lab.env, capture_output=True, check=True)

    words = {"an error code": "E4471", "a plain word": "wombat", "a word of common letters": "tortoise"}
    contenders = {"sentence": partial(ours, "why was there a mismatch in the signature of wombat?")}
    for word in words.values():
        contenders |= {word: partial(ours, word), f"grep {word}": partial(grep, word)}
    taken = interleave(contenders, 7)
    for kind, word in words.items():
        report_ratio(f"{kind} in 200 MB of {what}, against grep -Fic", taken[word], taken[f"grep {word}"], 5)
    report_ratio("a sentence in it", taken["sentence"], taken["grep E4471"])
    for query in set(out_of_time):
        report(f"out of time for {query!r}", f"{out_of_time.count(query)} times", "never", False)
    return talk


def speed():
    with scene() as lab:
        warm(lab)
        against_grep(lab, "code", grown_by_reading_code, "code").path.unlink()
        against_grep(lab, "short", grown_by_short_rows, "short rows").path.unlink()
        against_grep(lab, "short-pi", grown_by_short_rows, "short rows in pi", "pi").path.unlink()
        talk = against_grep(lab, "logs", grown, "logs")

        def keep_searching():
            while not is_over.is_set():
                assert search(lab, "E4471", "logs")["hits"]

        alone = interleave({"": handing_over_after_a_summary(lab)}, 60)[""]
        is_over = threading.Event()
        searcher = threading.Thread(target=keep_searching)
        searcher.start()
        beside = interleave({"": handing_over_after_a_summary(lab)}, 60)[""]
        is_over.set()
        searcher.join()
        report_ratio("another session's hand-over meanwhile", beside, alone, 1.2)

        grown(talk, 800)
        extreme(lab, "1 GB, for a sentence that is all over it", "which line of the output has a quokka?")
        talk.add(("tool", OUTPUT * 1000 + "the quokka " + OUTPUT * 1000))
        extreme(lab, "a line of 100 MB", "quokka")


def extreme(lab, what, query):
    with peak_memory(lab) as peaks:
        started = time.perf_counter()
        assert search(lab, query, "logs")["hits"]
        seconds = time.perf_counter() - started
    report(what, f"{seconds:5.2f} s, {peaks[-1]:4.0f} MB", "5 s, 150 MB", seconds <= 5 and peaks[-1] <= 150)
