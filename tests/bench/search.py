"""How well and how quickly conversations are searched."""

import json
import subprocess
import threading
import time

from bench.conversations import OUTPUT, grown, peak_memory
from bench.daemon import handing_over_after_a_summary
from bench.measure import interleave, report, report_ratio, scene, warm
from support.transcripts import attached


def search(lab, query, tranche="orders"):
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


def speed():
    with scene() as lab:
        warm(lab)
        talk = grown(attached(lab, "claude").add(("tool", "make sign\nE4471 signature mismatch")), 200)

        def ours(query):
            assert "E4471" in search(lab, query)["hits"][0]["text"]

        contenders = {
            "grep": lambda: subprocess.run(
                ["grep", "-Fic", "E4471", talk.path], env=lab.env, capture_output=True, check=True
            ),
            "word": lambda: ours("E4471"),
            "sentence": lambda: ours("why was there a mismatch in the signature?"),
        }
        taken = interleave(contenders, 3)
        report_ratio("a word in 200 MB, against grep -Fic", taken["word"], taken["grep"], 5)
        report_ratio("a sentence in it", taken["sentence"], taken["grep"])

        alone = interleave({"": handing_over_after_a_summary(lab)}, 60)[""]
        is_over = threading.Event()
        searcher = threading.Thread(target=lambda: [ours("E4471") for _ in iter(is_over.is_set, True)])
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
        assert search(lab, query)["hits"]
        seconds = time.perf_counter() - started
    report(what, f"{seconds:5.2f} s, {peaks[-1]:4.0f} MB", "5 s, 150 MB", seconds <= 5 and peaks[-1] <= 150)
