"""`workface sync` with a local remote, against plain git."""

import itertools
import subprocess

from bench.measure import full_notes, interleave, paced, report, report_ratio, scene, warm
from support.machines import bare_repository

TRANCHES = 200


def costs():
    with scene() as lab:
        warm(lab)
        remote = bare_repository(lab)
        plain = lab.home / "api"
        lab.git("remote", "add", "origin", bare_repository(lab, "plain.git"), repo=plain)
        numbers = itertools.count()

        def workface(*arguments, **variables):
            subprocess.run([*lab.workface, *arguments], env=lab.env | variables, capture_output=True, check=True)

        def ours():
            lab.verb("log", entry=f"step {next(numbers)}")
            return paced(lambda: workface("sync", "orders"))()

        def fetch_and_push():
            lab.git("fetch", "origin", repo=plain)
            lab.git("push", "origin", "HEAD", repo=plain)

        def gits():
            lab.git("commit", "--allow-empty", "-m", "step", repo=plain)
            return paced(fetch_and_push)()

        def start_up():
            """A sync that has imported all that it needs, GitPython too, and is then refused."""
            command = [*lab.workface, "sync", "orders", "--remote", "nowhere"]
            assert b"no remote named" in subprocess.run(command, env=lab.env, cwd=plain, capture_output=True).stderr

        workface("sync", "orders", "--remote", remote, "--yes")
        taken = interleave({"ours": ours, "git": gits, "start-up": start_up}, 10)
        report("our start-up", f"{taken['start-up']:8.2f} ms")
        rest = taken["ours"] - taken["start-up"]
        report_ratio("the rest of a sync, against fetch and push", rest, taken["git"], 3)

        for number in range(TRANCHES - 1):
            lab.write(full_notes(lab.head), f"work-{number}", session=None)
            lab.run("sync", f"work-{number}", "--remote", remote, "--yes")
        trace = lab.folder / "trace"
        seconds = paced(lambda: workface("sync", "--all", GIT_TRACE=str(trace)))()
        asked = trace.read_text().count("built-in: git upload-pack") + trace.read_text().count("git receive-pack")
        report(f"--all of {TRANCHES} unchanged tranches", f"{seconds * 1000:8.0f} ms, {asked} asked", "1", asked == 1)
