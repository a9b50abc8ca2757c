"""Conversations that are very long, or that hold one very large message."""

import threading
import time
from contextlib import contextmanager, suppress

import psutil

from bench.measure import interleave, report, report_ratio, scene, warm
from bench.processes import hook
from support import wording
from support.transcripts import FORMATS, after_summary, attached

OUTPUT = "cat build.log\n" + 'a line of "output", with an escape or two in it\n' * 1000


def grown(conversation, megabytes):
    for _ in range(megabytes):
        conversation.add(*[("tool", OUTPUT)] * 19, ("agent", "ok"))
    return conversation


@contextmanager
def peak_memory(lab):
    """Yields a list whose last item will be the most memory, in MB, that our processes were seen to hold."""
    peaks, is_over = [0.0], threading.Event()

    def watch():
        while not is_over.wait(0.2):
            measure()

    def measure():
        for process in (*lab.daemons(), *lab.workers()):
            with suppress(OSError, psutil.Error), open(f"/proc/{process.pid}/status") as status:
                highest = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
                peaks.append(max(peaks[-1], highest / 1024))

    watcher = threading.Thread(target=watch)
    watcher.start()
    yield peaks
    is_over.set()
    watcher.join()
    measure()


def prompts():
    with scene() as lab:
        warm(lab)

        def prompter(megabytes):
            talk = attached(lab, "claude")
            grown(talk.add(("ours", talk.handover)), megabytes).add(("ours", talk.handover))
            run = hook(lab, "UserPromptSubmit", session_id=talk.id, transcript_path=talk.transcript)

            def prompt():
                talk.add(("owner", "go on"), ("tool", "ls\na b c"), ("agent", "ok"))
                started = time.perf_counter()
                run()
                return time.perf_counter() - started

            return prompt

        taken = interleave({"new": prompter(0), "long": prompter(200)}, 100)
        report_ratio("a prompt with 200 MB, against a new session's", taken["long"], taken["new"], 1.2)


def extremes():
    for name in FORMATS:
        for case in ("1 GB", "a message of 100 MB"):
            with scene() as lab:
                warm(lab)
                talk = attached(lab, name).add(("owner", "the first words"))
                if case == "1 GB":
                    grown(talk, 1000)
                else:
                    talk.add(("owner", OUTPUT * 2000), ("agent", "ok"))
                with peak_memory(lab) as peaks:
                    started = time.perf_counter()
                    assert "<notes-" in after_summary(lab, talk.add(("owner", "the last words"), ("agent", "ok")))
                    seconds = time.perf_counter() - started
                figure = f"{seconds:5.2f} s, {peaks[-1]:4.0f} MB"
                report(f"a hand-over in {name} with {case}", figure, "2 s, 150 MB", seconds < 2 and peaks[-1] <= 150)


def costs():
    prompts()
    extremes()


def truth():
    for what, characters in wording.measure().items():
        before = wording.LIMITS[what]
        report(f"fixed wording: {what}", f"{characters:8} characters", f"at most {before}", characters <= before)
    with scene() as lab:
        for number in range(50_000):
            (lab.project / f"src/{number // 500}").mkdir(exist_ok=True)
            (lab.project / f"src/{number // 500}/{number}.py").write_text(str(number))
        lab.git("add", ".")
        lab.git("-c", "gc.auto=0", "commit", "-qm", "many files")
        (lab.project / "src/0/0.py").write_text("changed")
        lab.run("daemon", "start")

        def compaction():
            lab.mod("compacting", characters=1)
            time.sleep(3)
            assert "1 uncommitted file" in lab.mod("summarized")["context"]

        ms = interleave({"": compaction}, 3)[""]
        report_ratio("a compaction of 3 s among 50,000 files", ms, 3000, 1.05)
