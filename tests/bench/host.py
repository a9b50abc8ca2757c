"""What the mod adds in the real Claude Code, against the same session with no plugin."""

import json
import sys
import time
from contextlib import ExitStack, closing
from functools import partial

from bench.measure import full_notes, interleave, report, report_ratio, scene, warm
from bench.processes import runner
from support.api import Reply
from support.host import Host

TOOL_CALLS = 20
MODEL_SECONDS = 3
ALLOWED = ("--allowedTools", "Write")
EMPTY_MOD = """export const register = on => {
  on('tool.call', ($, e, next) => next(e))
  on('session.compact', ($, e, next) => next(e))
  on('classic.SessionStart', ($, e, next) => next(e))
  on('classic.PostCompact', ($, e, next) => next(e))
}"""


def in_claude_code():
    with ExitStack() as stack:
        sessions = {}
        for name in ("bare", "empty mod", "mod alone", "mod and backup"):
            lab = stack.enter_context(scene())
            host = stack.enter_context(closing(Host(lab)))
            lab.configure('brief = "never"')
            if name != "bare":
                host.install()
                warm(lab)
            if name in ("empty mod", "mod alone"):
                (entry,) = lab.local.glob("plugin/hooks/*/register.js")
                modules = [f"./{entry.parent.name}/{entry.name}"]
                (lab.local / "plugin/hooks/hooks.json").write_text(json.dumps({"modules": modules}))
            if name == "empty mod":
                entry.write_text(EMPTY_MOD)
            has_notes = name.startswith("mod")
            session = host.attached(*ALLOWED) if has_notes else host.session(*ALLOWED)
            # A session without notes carries as much text, so that only our work differs.
            session.padding = "" if has_notes else full_notes(lab.head)
            sessions[name] = (host, session)

        def turn(host, session, calls, tool="Read"):
            for _ in range(calls):
                reading = {"file_path": str(host.lab.project / "src/module0.py")}
                writing = {"file_path": str(host.lab.project / f"src/{time.monotonic_ns()}"), "content": "x"}
                host.api.script(Reply(tool=(tool, reading if tool == "Read" else writing)))
            started = time.perf_counter()
            session.send("work")
            return time.perf_counter() - started

        def compaction(host, session):
            session.send(session.padding or "one")
            turn(host, session, 0)
            time.sleep(0.1)
            started = time.perf_counter()
            assert "compact_boundary" in session.send("/compact")
            host.api.requests.clear()
            return time.perf_counter() - started

        def tool_call(tool, host, session):
            compaction(host, session)
            session.send(session.padding or "one")
            return (turn(host, session, TOOL_CALLS, tool) - turn(host, session, 0)) / TOOL_CALLS

        floor = round(interleave({"": runner(lab, [sys.executable, "-I", "-S", "-c", "pass"])}, 50)[""])
        for what, measure, rounds, at_most in (
            ("a compaction", compaction, 40, 4 * floor),
            ("a Read call", partial(tool_call, "Read"), 20, 3),
            ("a Write call", partial(tool_call, "Write"), 20, 3),
        ):
            taken = interleave(
                {name: lambda pair=pair, measure=measure: measure(*pair) for name, pair in sessions.items()}, rounds
            )
            report(f"{what}, no plugin", f"{taken['bare']:8.2f} ms")
            report(f"{what}, added by a mod that does nothing", f"{taken['empty mod'] - taken['bare']:8.2f} ms")
            for name in ("mod alone", "mod and backup"):
                added = taken[name] - taken["bare"]
                report(f"{what}, added by the {name}", f"{added:8.2f} ms", f"at most {at_most} ms", added <= at_most)
    panel()
    with_a_brief()


def with_a_brief():
    with scene() as lab, closing(Host(lab)) as host:
        session = host.install().attached()
        host.api.always["main"] = lambda _: Reply("ok", cached=5000)
        host.api.always["fork"] = host.api.always["summary"] = lambda _: time.sleep(MODEL_SECONDS)

        def compaction():
            session.send("a long paste " * 1600)
            started = time.perf_counter()
            assert "brief kept" in session.send("/compact")
            return time.perf_counter() - started

        ms = interleave({"": compaction}, 5)[""]
        report_ratio(f"a compaction whose summary and brief take {MODEL_SECONDS} s each", ms, 1000 * MODEL_SECONDS, 1.1)


def panel():
    with scene() as lab, closing(Host(lab)) as host:
        terminal = host.install().terminal()
        terminal.send("/workface attach orders")
        terminal.wait("Attached to")
        terminal.send("/workface")
        terminal.wait("Code seams")

        def edit():
            time.sleep(0.3)
            word, started = f"edit{time.monotonic_ns()}", time.perf_counter()
            lab.notes().write_text(full_notes(lab.head).replace("Repos:", word))
            while word not in terminal.text():
                assert time.perf_counter() - started < 10, terminal.text()
                time.sleep(0.01)
            return terminal.last_output_at - started

        ms = interleave({"edit": edit}, 30)["edit"]
        report("an outside edit, to the panel on screen", f"{ms:8.2f} ms", "within 100 ms", ms <= 100)
