"""Timing, and the workface that everything is timed on."""

import json
import os
import random
import statistics
import tempfile
import time
from contextlib import closing, contextmanager

from support.lab import SESSION, Lab, payload, wait_for

# Long enough for the daemon to finish what it does after a reply, which is not the next request's time.
PAUSE_SECONDS = 0.004
REPOS = {"big": 50_000, "api": 200, "web": 200}


def paced(call, pause=PAUSE_SECONDS):
    def timed():
        time.sleep(pause)
        started = time.perf_counter()
        call()
        return time.perf_counter() - started

    return timed


def interleave(contenders, rounds):
    """Each one's median in ms. Every round runs them all, in a new order, so that they share the machine's moods.

    A contender that returns a float has timed itself, in seconds.
    """
    times, order, shuffler = {name: [] for name in contenders}, list(contenders), random.Random(0)
    for _ in range(rounds + 2):
        shuffler.shuffle(order)
        for name in order:
            started = time.perf_counter()
            own = contenders[name]()
            times[name].append(own if isinstance(own, float) else time.perf_counter() - started)
    return {name: statistics.median(taken[2:]) * 1000 for name, taken in times.items()}


def report(what, figure, target="", is_met=None):
    verdict = "" if is_met is None else "met" if is_met else "MISSED"
    print(f"  {what:<52}{figure:<28}{target:<20}{verdict}".rstrip(), flush=True)


def report_ratio(what, ms, base_ms, at_most=None):
    ratio = ms / base_ms
    report(what, f"{ms:8.2f} ms {ratio:7.2f}×", (at_most and f"at most {at_most}×") or "", at_most and ratio <= at_most)


def full_notes(head, times=1, checkable=True):
    """120 lines of 200 characters, or a multiple. They name three repos and a dozen files, and are true."""
    tick = "`" if checkable else "'"
    lines = ["# orders — workface", "Repos: " + ", ".join(f"`~/{name}`" for name in REPOS), "## Code seams"]
    lines += [f"- {tick}~/big/src/module{n}.py{tick}: " for n in range(12)]
    lines += ["## Live state", f"- {'HEAD' if checkable else 'Tip'} {head[:9]}, not pushed; "]
    lines += [f"- fact {n}: " for n in range(120 * times - len(lines) - 21)]
    lines += ["## Log", *(f"- 2026-10-03 14:{n:02} — event " for n in range(20))]
    filler = "the backfill passed on 4f2a91c and p99 is unverified " * 4
    return "".join(f"{line}\n" if line.startswith("#") else f"{line} {filler}"[:200] + "\n" for line in lines)


@contextmanager
def scene():
    """A lab with an attached session, whose notes are three commits behind."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        lab = Lab(folder)
        lab.project = lab.home / "big"
        for name, commits in REPOS.items():
            lab.many_commits(commits, lab.home / name, start=time.time() - 100_000)
        (lab.project / "src").mkdir()
        for number in range(12):
            (lab.project / f"src/module{number}.py").touch()
        lab.head = [lab.commit(f"later work {number}", ahead=3600) for number in range(3)][-1]
        lab.write(full_notes(lab.head))
        home_before, os.environ["HOME"] = os.environ.get("HOME", ""), str(lab.home)
        try:
            yield lab
        finally:
            os.environ["HOME"] = home_before
            lab.close()


def warm(lab):
    lab.run("daemon", "start")
    wait_for(lambda: "3 commits since" in lab.verb("status")["text"])


def after_a_summary(start_compaction, hand_over, pause=0.03):
    """Times a hand-over as a compaction has it: `git status` has run while the summary was written."""

    def timed():
        start_compaction()
        return paced(hand_over, pause)()

    return timed


def without_a_daemon(lab):
    """Returns a local folder in which no daemon can start. It has the lab's state.db, as a real fallback would."""
    (local := lab.folder / "unserved").mkdir()
    (local / "daemon.lock").mkdir()
    (local / "daemon.attempts").write_text("." * 9)
    with closing(lab.database()) as database:
        database.execute("VACUUM INTO ?", [str(local / "state.db")])
    return local


def event(lab, name, **changes):
    return json.dumps(payload(name, cwd=str(lab.project), **changes)).encode()


def compaction_for_the_mod(lab, session=SESSION):
    return json.dumps({"event": "summarized", "session": session, "cwd": str(lab.project)}).encode()
