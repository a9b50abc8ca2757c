"""This checkout against the latest release. Each is installed in a venv of its own, and they take turns."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack

from bench.daemon import asking, handing_over, handing_over_after_a_summary, megabytes
from bench.growth import a_year_of_archives
from bench.measure import after_a_summary, event, full_notes, interleave, paced, report, scene, warm, without_a_daemon
from bench.processes import runner, transcript
from support.copies import LATEST_RELEASE, Copy, from_git, source_in, wheel
from support.lab import SESSION, wait_for

MOST = 1.1
FIRST_RELEASE = "ffad7e4"
CLIENT_COMMAND = """
import json, sys
from workface_client.places import Places
from workfaced.hosts.{module} import client_command
print(json.dumps(client_command(Places(*sys.argv[1:3]), "hook")))"""


def installed(lab, source, module="adapter"):
    """`module` is where that copy has its `client_command`."""
    lab.copy = Copy(lab, "venv", source)
    lab.workface = [lab.copy.folder / "bin/workface"]
    command = [lab.copy.python, "-I", "-c", CLIENT_COMMAND.format(module=module), lab.root, lab.local]
    lab.hook_command = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    lab.is_served_by_another_copy = True
    lab.write(full_notes(lab.head), "logged", session="logger")
    warm(lab)
    return lab


def hooks(lab):
    def hook(name, *args, expect="", **changes):
        return runner(lab, [*lab.hook_command, *args], event(lab, name, **changes), expect, CLAUDE_PID="1")

    def codex(expect="", **fields):
        body = json.dumps({"session_id": SESSION, "cwd": str(lab.project), **fields}).encode()
        return runner(lab, [*lab.hook_command, "--op", "codex"], body, expect)

    small = transcript(lab, 0.1)
    hand_over = hook("SessionStart-compact", "--part=1", expect="Part 1 of 3")
    codex_hand_over = codex("3 commits", hook_event_name="SessionStart", source="compact")
    return {
        "status line": hook("interactive-statusline-402k", "status", expect="3 commits since"),
        "prompt hook": hook("UserPromptSubmit", transcript_path=small),
        "tool hook": hook("PostToolBatch", transcript_path=small),
        "hand-over hook, first part": after_a_summary(hook("PreCompact-auto", expect="summary"), hand_over),
        "the same, waiting for git status": hand_over,
        "start hook, unattached": hook("SessionStart-startup", "--part=1", expect="Notes are", session_id="newcomer"),
        "Codex tool hook": codex(hook_event_name="PostToolUse"),
        # Codex runs the second hook straight after the first, which starts git.
        "Codex hand-over hook": after_a_summary(codex(hook_event_name="PostCompact"), codex_hand_over, pause=0),
        "Codex hand-over hook, waiting for git status": codex_hand_over,
    }


def writes(lab):
    def on_fresh_notes(call):
        def timed():
            lab.notes("logged").write_text(full_notes(lab.head))
            return paced(call, 0.03)()

        return timed

    def just_rewritten():
        time.sleep(0.03)
        lab.notes().write_text(f"- {time.time()}\n{full_notes(lab.head)}")
        return paced(handing_over(lab), 0)()

    from_a_shell = runner(lab, [*lab.workface, "log", "an event"], expect="Logged", CLAUDE_CODE_SESSION_ID="logger")
    held = asking(lab, "command", {"action": "log", "session": "logger", "entry": "an event"}, "Logged")
    return {
        "workface log": on_fresh_notes(from_a_shell),
        "log on a held connection": on_fresh_notes(held),
        "hand-over of notes just rewritten": just_rewritten,
    }


def held_connection(lab):
    turn = {"event": "turn", "session": SESSION, "cwd": str(lab.project)}
    return {
        "hand-over on a held connection": handing_over_after_a_summary(lab),
        "the same, waiting for git status": paced(handing_over(lab)),
        "tool event on a held connection": paced(asking(lab, "mod", turn, "quietBelow")),
    }


def without_daemon(lab):
    command = [*lab.hook_command[:-1], without_a_daemon(lab), "status"]
    return {"status by the fallback": runner(lab, command, event(lab, "interactive-statusline-402k"), "3 commits")}


def after_months(lab):
    for number in range(1000):
        a_year_of_archives(lab.write(f"- t{number}\n{full_notes(lab.head)}", f"t{number}", session=None))
    lab.verb("log", tranche="t7", entry="a needle")
    wait_for(lambda: lab.daemon().cpu_percent(0.5) == 0, 120)
    search = {"action": "search", "query": "needle", "all": True}
    return {
        "list, 1,000 tranches": paced(asking(lab, "command", {"action": "list"}, "t99")),
        "search --all, 1,000 tranches": paced(asking(lab, "command", search, "a needle")),
    }


def against_the_release():
    with ExitStack() as stack:
        theirs = installed(stack.enter_context(scene()), from_git(LATEST_RELEASE))
        ours = installed(lab := stack.enter_context(scene()), wheel(source_in(lab)))
        floor = runner(ours, [sys.executable, "-I", "-S", "-c", "pass"])
        for group, rounds in ((writes, 60), (hooks, 150), (held_connection, 300), (without_daemon, 20)):
            compare(group, theirs, ours, rounds, floor if group is hooks else None)
        status_line_against_the_first(stack.enter_context(scene()), ours, floor)
        memory = [megabytes(lab.daemon()) for lab in (theirs, ours)]
        report_pair("the daemon's memory", *memory, "MB")
        compare(after_months, theirs, ours, 15)


def status_line_against_the_first(lab, ours, floor):
    first = installed(lab, from_git(FIRST_RELEASE), "claude_code.plugin")
    taken = interleave({"floor": floor, "first": hooks(first)["status line"], "ours": hooks(ours)["status line"]}, 600)
    ratios = " → ".join(f"{taken[name] / taken['floor']:.2f}×" for name in ("first", "ours"))
    report(f"status line ÷ floor, from {FIRST_RELEASE}", ratios, "no worse", taken["ours"] <= taken["first"])


def compare(group, theirs, ours, rounds, floor=None):
    def at_home(lab, call):
        def timed():
            os.environ["HOME"] = str(lab.home)
            return call()

        return timed

    calls = {(name, lab): at_home(lab, call) for lab in (theirs, ours) for name, call in group(lab).items()}
    taken = interleave(calls | ({"floor": floor} if floor else {}), rounds)
    assert all(lab.daemon().cmdline()[0] == str(lab.copy.python) for lab in (theirs, ours))
    for name in dict.fromkeys(name for name, _ in calls):
        report_pair(name, taken[name, theirs], taken[name, ours], "ms")
        if floor and name == "status line":
            ratios = [f"{taken[name, lab] / taken['floor']:.2f}×" for lab in (theirs, ours)]
            report("  the same, against a bare interpreter", " → ".join(ratios))


def report_pair(what, theirs, ours, unit):
    report(what, f"{theirs:.2f} → {ours:.2f} {unit} {ours / theirs:.2f}×", f"at most {MOST}×", ours <= MOST * theirs)
