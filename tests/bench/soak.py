"""`make soak`: many sessions log and compact while the daemon is killed at random."""

import argparse
import random
import re
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil

from bench.measure import scene, warm
from support.lab import wait_for
from support.reading import copies
from workfaced.daemon import control

TRANCHES = 10
# Kills come in the first part of the run. Growth can be seen only in a daemon that lives, so the rest has none.
KILLING_SHARE = 0.6


def work(lab, number, until):
    """One session's life. Returns the entries that it was told had been logged."""
    session, tranche, logged, chance = f"s{number}", f"t{number % TRANCHES}", [], random.Random(number)
    lab.verb("attach", session, tranche=tranche)
    while time.monotonic() < until:
        time.sleep(chance.uniform(0.5, 4))
        entry = f"{session} event {len(logged)}."
        reply = lab.mod("tool", session, arguments={"action": "log", "entry": entry})["answer"]
        assert "result" in reply, reply
        logged.append(entry)
        (notes,) = copies(lab.handover(session))
        assert notes.startswith(f"# {tranche}\n"), notes
        archived = "".join(path.read_text() for path in lab.notes(tranche).parent.glob("log/2*.md"))
        assert (entry in notes or entry in archived) and notes.count(entry) <= 1, (entry, notes)
        if chance.random() < 0.05:
            lab.verb("archive", session, summary="so far")
    return logged


def main():
    parser = argparse.ArgumentParser("make soak ARGS=")
    parser.add_argument("--sessions", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=300)
    options = parser.parse_args()
    with scene() as lab, ThreadPoolExecutor(options.sessions) as pool:
        for number in range(TRANCHES):
            lab.write(f"# t{number}\n- `~/big`\n", f"t{number}", session=None)
        warm(lab)
        started, kills, samples, chance = time.monotonic(), 0, [], random.Random(0)
        sessions = [pool.submit(work, lab, n, started + options.seconds) for n in range(options.sessions)]
        while time.monotonic() < started + KILLING_SHARE * options.seconds:
            time.sleep(chance.uniform(2, 15))
            wait_for(lambda: control.ping(lab.places), 60)
            lab.stop_daemons()
            kills += 1
        daemon = psutil.Process(wait_for(lambda: control.ping(lab.places), 60).pid)
        while time.monotonic() < started + options.seconds:
            time.sleep(1)
            samples.append((daemon.memory_info().rss / 1e6, daemon.num_fds()))
        logged = Counter(entry for session in sessions for entry in session.result())
        files = (*lab.root.glob("t*/workface.md"), *lab.root.glob("t*/log/2*.md"))
        found = Counter(entry for path in files for entry in re.findall(r"— (s\d+ event \d+\.)", path.read_text()))
        assert found == logged, (found - logged, logged - found)
        quarter = len(samples) // 4
        early, late = (
            [statistics.median(column) for column in zip(*part, strict=True)]
            for part in (samples[quarter : 2 * quarter], samples[-quarter:])
        )
        print(f"{logged.total():,} log lines, each once, and as many right hand-overs, over {kills} kills.")
        print(f"The last daemon: {early[0]:.1f} → {late[0]:.1f} MB, {early[1]:.0f} → {late[1]:.0f} descriptors.")
        assert late[0] - early[0] < 2 and late[1] - early[1] < 5, "it is growing"


if __name__ == "__main__":
    main()
