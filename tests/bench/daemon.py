"""The daemon: requests on a held connection, and rest."""

import json
import shutil
import subprocess
import sys
import time

import psutil

from bench.measure import (
    after_a_summary,
    compaction_for_the_mod,
    full_notes,
    interleave,
    paced,
    report,
    report_ratio,
    scene,
    warm,
)
from bench.processes import hook
from support.lab import SESSION, wait_for
from workface_client.transport import OK
from workface_client.zmtp import Dealer
from workfaced.hosts.adapter import client_command

ECHO = """
import sys, zmq
router, reply = zmq.Context().socket(zmq.ROUTER), b"x" * int(sys.argv[1])
router.bind("ipc://echo")
while True:
    router.send_multipart([router.recv_multipart()[0], b"id", b"ok", reply])
"""


def asking(lab, op, body, expect):
    client = lab.client()

    def ask():
        status, reply = client.ask_daemon(op, body if isinstance(body, bytes) else json.dumps(body).encode())
        assert status == OK and expect.encode() in reply, reply[:500]
        return reply

    return ask


def handing_over(lab, session=SESSION):
    return asking(lab, "mod", compaction_for_the_mod(lab, session), "3 commits since")


def handing_over_after_a_summary(lab):
    compacting = {"event": "compacting", "session": SESSION, "cwd": str(lab.project), "characters": 1}
    return after_a_summary(asking(lab, "mod", compacting, "{"), handing_over(lab))


def megabytes(process):
    return process.memory_info().rss / 1e6


def report_memory(what, process, at_most):
    report(what, f"{megabytes(process):8.1f} MB", f"at most {at_most} MB", megabytes(process) <= at_most)


def requests():
    with scene() as lab:
        lab.write(
            "".join(line for line in full_notes(lab.head, checkable=False).splitlines(True) if "Repos" not in line),
            "plain",
            "plain",
        )
        warm(lab)
        size, body = len(handing_over(lab)()), compaction_for_the_mod(lab)
        with subprocess.Popen([sys.executable, "-c", ECHO, str(size)], cwd=lab.folder) as server:
            wait_for((lab.folder / "echo").exists)
            dealer = Dealer.open(str(lab.folder), "echo", never := time.time() + 3600)
            unchecked = asking(lab, "mod", {"event": "summarized", "session": "plain"}, "0 commits since")
            contenders = {
                "echo": paced(lambda: (dealer.send(b"{}", body, never), dealer.receive(never)), 0.03),
                "hand-over": handing_over_after_a_summary(lab),
                "waiting": paced(handing_over(lab)),
                "unchecked": paced(unchecked, 0.03),
            }
            taken = interleave(contenders, 300)
            server.kill()
        report_ratio(f"bare ZeroMQ echo of {size:,} bytes", taken["echo"], taken["echo"])
        report_ratio("hand-over", taken["hand-over"], taken["echo"], 5)
        report_ratio("hand-over that has to wait for git status", taken["waiting"], taken["echo"])
        added = taken["hand-over"] - taken["unchecked"]
        report("of the first, repos and reality check, no HEAD moved", f"{added:8.2f} ms", "under 1 ms", added < 1)

        def after_a_commit():
            lab.git("commit", "--amend", "--allow-empty", "-qm", str(time.time()), at=time.time() + 3600)
            return paced(handing_over(lab))()

        def log():
            lab.notes().write_text(full_notes(lab.head))
            return paced(
                asking(lab, "command", {"action": "log", "session": SESSION, "entry": "an event"}, "Logged"), 0.03
            )()

        taken = interleave({"moved": after_a_commit, "log": log}, 50)
        report(
            "hand-over, HEAD just moved in 50,000 commits",
            f"{taken['moved']:8.2f} ms",
            "within 150 ms",
            taken["moved"] < 150,
        )
        report("log, fsync included", f"{taken['log']:8.2f} ms", "under 10 ms", taken["log"] < 10)
        report_memory("daemon, after all of that", lab.daemon(), 55)

        with subprocess.Popen(
            client_command(lab.places, "bridge"), stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=lab.env
        ) as bridge:
            for number in range(100):
                bridge.stdin.write(b"id%d %s\n" % (number, body))
                bridge.stdin.flush()
                while not bridge.stdout.readline().startswith(b"id"):
                    pass
            report_memory("bridge", psutil.Process(bridge.pid), 15)


def at_rest():
    with scene() as lab:
        warm(lab)
        calls = lab.folder / "git-calls"
        lab.stand_in("git", f'echo >> "{calls}"; exec "{shutil.which("git")}" "$@"')
        for number in range(10):
            lab.mark(f"s{number}", str(lab.notes()))
        lines = [
            hook(lab, "interactive-statusline-402k", "status", expect="3 commits", session_id=f"s{n}")
            for n in range(10)
        ]
        until, refreshes = time.monotonic() + 60, 0
        while time.monotonic() < until:
            refreshes += len([refresh() for refresh in lines])
            time.sleep(0.2)
        runs = len(calls.read_text()) if calls.exists() else 0
        report(f"git processes in {refreshes:,} status lines over a minute", f"{runs:8}", "none", runs == 0)

        with subprocess.Popen(
            client_command(lab.places, "bridge"), stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=lab.env
        ) as bridge:
            bridge.stdin.write(b"id " + compaction_for_the_mod(lab) + b"\n")
            bridge.stdin.flush()
            bridge.stdout.readline()
            time.sleep(3)
            watched = (lab.daemon(), psutil.Process(bridge.pid))
            before = [_activity(process) for process in watched]
            time.sleep(20)
            for name, process, (seconds, switches) in zip(("daemon", "bridge"), watched, before, strict=True):
                now_seconds, now_switches = _activity(process)
                figure = f"{now_seconds - seconds:8.2f} s CPU, {now_switches - switches} wake-ups"
                report(f"{name}, idle for 20 s", figure, "none", (now_seconds, now_switches) == (seconds, switches))


def _activity(process):
    """On Linux each thread counts its own context switches."""
    threads = [psutil.Process(thread.id) for thread in process.threads()] if sys.platform == "linux" else [process]
    return sum(process.cpu_times()[:2]), sum(sum(thread.num_ctx_switches()) for thread in threads)
