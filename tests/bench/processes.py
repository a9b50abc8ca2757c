"""Whole processes: our installed commands against the interpreter's floor, and against their peers."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from bench.measure import (
    after_a_summary,
    event,
    full_notes,
    interleave,
    report,
    report_ratio,
    scene,
    warm,
    without_a_daemon,
)
from support.lab import BIN, SESSION
from workface_client.places import Places
from workfaced.hosts.adapter import client_command

PEERS = ("ccusage@20.0.24", "ccstatusline@2.2.30", "planning-with-files@3.20.5")


def runner(lab, command, stdin=b"", expect="", **env):
    """`expect` guards against timing something that has stopped doing its work."""

    def run():
        done = subprocess.run(command, input=stdin, env=lab.env | env, cwd=lab.project, capture_output=True, check=True)
        assert expect.encode() in done.stdout and (expect or not done.stderr), (
            command,
            done.stdout[-500:],
            done.stderr,
        )

    return run


def hook(lab, name, *args, expect="", **changes):
    return runner(lab, client_command(lab.places, "hook", *args), event(lab, name, **changes), expect, CLAUDE_PID="1")


def transcript(lab, megabytes):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 90_000, "output_tokens": 10}
    message = {"id": "m", "model": "claude-opus-4-6", "usage": usage, "content": "x" * 800}
    row = (
        json.dumps({"type": "assistant", "timestamp": time.strftime("%FT%TZ", time.gmtime()), "message": message})
        + "\n"
    )
    path = lab.config / f"projects/big/{megabytes}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(row * int(megabytes * 1000))
    return str(path)


def against_the_floor():
    with scene() as lab:
        warm(lab)
        small, large = transcript(lab, 0.1), transcript(lab, 200)
        lab.write(full_notes(lab.head), "logged", session="logger")

        def log():
            lab.notes("logged").write_text(full_notes(lab.head))
            time.sleep(0.03)  # for the watcher to finish with that
            started = time.perf_counter()
            runner(lab, [BIN / "workface", "log", "an event"], expect="Logged", CLAUDE_CODE_SESSION_ID="logger")()
            taken = time.perf_counter() - started
            time.sleep(0.03)
            return taken

        lab.handover()
        floor = {"python -I -S -c pass": runner(lab, [sys.executable, "-I", "-S", "-c", "pass"])}
        status = event(lab, "interactive-statusline-402k")
        hand_over = hook(lab, "SessionStart-compact", "--part=1", expect="Part 1 of 3")
        quick = {
            "status line": hook(lab, "interactive-statusline-402k", "status", expect="3 commits since"),
            "prompt hook": hook(lab, "UserPromptSubmit", transcript_path=small),
            "tool hook": hook(lab, "PostToolBatch", transcript_path=small),
            "tool hook, 200 MB transcript": hook(lab, "PostToolBatch", transcript_path=large),
            "hand-over hook, first part": after_a_summary(hook(lab, "PreCompact-auto", expect="summary"), hand_over),
            "hand-over hook that has to wait for git status": hand_over,
        }
        log()  # so that this folder has work to tell of
        control = {
            "our client, with nothing to ask": hook(lab, "PostToolBatch", "--op", "ping", expect="version"),
            "start hook, unattached, with work here": hook(
                lab, "SessionStart-startup", "--part=1", expect="Notes are kept", session_id="newcomer"
            ),
        }
        taken = interleave(floor | control | quick, 200)
        for name, ms in taken.items():
            report_ratio(
                name,
                ms,
                taken["python -I -S -c pass"],
                (1.2 if "hand-over" in name else 1.1) if name in quick else None,
            )

        with open(large, "w") as file:
            for number in range(40_000):
                said = (
                    {"type": "user", "message": {"content": "the last words"}}
                    if number == 39_990
                    else {"type": "assistant", "message": {"content": [{"type": "tool_use", "input": "x" * 5000}]}}
                )
                print(json.dumps({"parentUuid": str(number - 1), "uuid": str(number), **said}), file=file)

        def far(session):
            lab.mark(session, str(lab.notes()))
            hook(lab, "SessionStart-compact", expect="the last words", transcript_path=large, session_id=session)()

        readings = {"a session's first": lambda: far(os.urandom(8).hex()), "a later one": lambda: far(SESSION)}
        for name, ms in interleave(readings, 5).items():
            report(f"own words from 200 MB, {name}", f"{ms:8.2f} ms")

        fallback = client_command(Places(str(lab.root), str(without_a_daemon(lab))), "hook", "status")
        slow = {
            "workface log": log,
            "status by a plain script, no daemon": runner(
                lab,
                [sys.executable, "-I", "-S", Path(__file__).with_name("plain_script.py")],
                status,
                "3 commits since",
            ),
            "status by our fallback, no daemon": runner(lab, fallback, status, "3 commits since"),
        }
        taken = interleave(floor | slow, 30)
        for name in slow:
            report_ratio(name, taken[name], taken["python -I -S -c pass"], 8 if name == "workface log" else None)


def against_peers(folder):
    with scene() as lab:
        if not folder:
            options = ("--ignore-scripts", "--no-audit", "--no-fund", "--legacy-peer-deps", "--loglevel=error")
            subprocess.run(["npm", "install", "--prefix", folder := lab.folder / "peers", *options, *PEERS], check=True)
        modules, node, path = folder / "node_modules", shutil.which("node"), transcript(lab, 0.1)
        warm(lab)
        (lab.project / "task_plan.md").write_text(full_notes(lab.head))
        status = event(lab, "interactive-statusline-402k", transcript_path=path)
        ccusage = ("statusline", "--offline")
        runner(
            lab, [node, modules / "ccusage/src/cli.js", *ccusage], status, "Opus"
        )()  # this makes its binary runnable

        def planning(name, kind, expect):
            script = modules / "planning-with-files/scripts/skill-hook.sh"
            return runner(lab, ["sh", script, f"--event={kind}"], event(lab, name, session_id=SESSION), expect)

        ours = {
            "status": hook(lab, "interactive-statusline-402k", "status", expect="commits since"),
            "prompt": hook(lab, "UserPromptSubmit", transcript_path=path),
            "tool": hook(lab, "PostToolBatch", transcript_path=path),
        }
        native = next(modules.glob("@ccusage/*/bin/ccusage"))
        theirs = {
            "ccusage": ("status", 3, runner(lab, [node, modules / "ccusage/src/cli.js", *ccusage], status, "Opus")),
            "ccusage, its native binary alone": ("status", None, runner(lab, [native, *ccusage], status, "Opus")),
            "ccstatusline": (
                "status",
                20,
                runner(lab, [node, modules / "ccstatusline/dist/ccstatusline.js"], status, "Opus"),
            ),
            "planning-with-files, prompt": ("prompt", 7, planning("UserPromptSubmit", "userprompt", "orders")),
            "planning-with-files, before a tool": ("tool", 7, planning("PostToolBatch", "pretool", "orders")),
            "planning-with-files, after a tool": ("tool", 7, planning("PostToolBatch", "posttool", "")),
        }
        taken = interleave(ours | {name: run for name, (_, _, run) in theirs.items()}, 30)
        for name, (our_name, least, _) in theirs.items():
            ratio = taken[name] / taken[our_name]
            figure = f"{taken[name]:8.2f} ms {ratio:7.2f}× ours"
            report(name, figure, f"at least {least}×" if least else "", least and ratio >= least)
