"""`workface panel`, driven by Textual's pilot against the real daemon."""

import asyncio
import functools
import json
import os
import pty
import shutil
import subprocess
import sys
import time
from contextlib import asynccontextmanager

import psutil
import pytest
from textual import events

from support.host import Terminal
from support.lab import payload
from support.notes import FACT, ORDERS, sized
from support.transcripts import after_summary, attached
from workfaced.panel.app import Panel
from workfaced.panel.link import Link
from workfaced.view.panel import PanelRequest


def piloted(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(test(**fixtures))

    return run


class Owner:
    def __init__(self, pilot):
        self.pilot, self.press = pilot, pilot.press

    def rows(self):
        screen = self.pilot.app.screen
        return [strip.text for strip in screen._compositor.render_strips()]

    async def sees(self, text, present=True):
        deadline = time.monotonic() + 30
        while (text in "\n".join(self.rows())) != present:
            assert time.monotonic() < deadline, "\n".join([f"{text!r} should be there: {present}", *self.rows()])
            await asyncio.sleep(0.02)

    def row(self, text):
        return next(row for row in self.rows() if text in row)

    def place(self, text, sign=None):
        row = self.row(text)
        return row.rindex(sign or text), self.rows().index(row)

    async def go_to(self, text):
        await self.sees(text)
        await self.press("home")
        for _ in range(30):
            if any(row.startswith("▌") and text in row for row in self.rows()):
                return
            await self.press("down")
        raise AssertionError(f"the cursor never came to {text!r}")


@asynccontextmanager
async def panel(lab, name="orders", size=(100, 30)):
    link = Link(lab.places, PanelRequest(name=name, cwd=str(lab.project)))
    try:
        async with Panel(link).run_test(size=size) as pilot:
            yield Owner(pilot)
    finally:
        link.close()


def claude_session(lab, session, status, tranche="orders"):
    """Lists a session as Claude Code does. Its process is this one."""
    listed = payload("sessions-pid", pid=os.getpid(), sessionId=session, status=status, procStart=None)
    listed |= {"name": session, "startedAt": psutil.Process().create_time() * 1000, "cwd": str(lab.home / "shop")}
    (lab.config / "sessions").mkdir(exist_ok=True)
    (lab.config / f"sessions/{session}.json").write_text(json.dumps(listed))
    lab.mod("slash", session, arguments=f"attach {tranche}", origin="composer")


@piloted
async def test_it_keeps_to_the_terminals_own_colours_but_for_one_accent(served):
    served.write(ORDERS)
    async with panel(served) as owner:
        await owner.go_to("marmalade")
        strips = owner.pilot.app.screen._compositor.render_strips()
    styles = {segment.style for strip in strips for segment in strip if segment.style}
    colours = {colour for style in styles for colour in (style.color, style.bgcolor) if colour}
    # That one has a contrast of 3 to 1 on white, and more on black.
    assert {colour.name for colour in colours if not colour.is_system_defined} == {"#d77757"}


@pytest.mark.parametrize("size", [(60, 20), (200, 50)])
@piloted
async def test_omit_restore_note_and_withdraw_by_key(served, size):
    served.write(ORDERS)
    async with panel(served, size=size) as owner:
        await owner.sees("o ⊘ omit/restore  a ? ask  n note  w − withdraw  q quit")
        await owner.go_to("marmalade")
        await owner.press("o")
        await owner.sees("↺")
        assert "marmalade" not in served.handover()
        await owner.press("o")
        await owner.sees("↺", present=False)
        assert "marmalade" in served.handover()

        await owner.press("n", *"quiet now, ok", "enter", "end")
        await owner.sees("◇ - owner")
        assert "quiet now, ok" in served.handover()
        await owner.sees("◆ - owner")
        await owner.go_to("quiet now")
        x, y = owner.place("quiet now", "⊘")
        await owner.pilot.click(offset=(x + 1, y))  # beside the signs, which must do nothing
        await owner.press("w")
        await owner.sees("Withdrawn")
        assert "quiet now" not in served.handover()


@piloted
async def test_a_key_and_a_click_act_on_the_line_that_the_owner_saw(served, monkeypatch):
    monkeypatch.setattr("workfaced.panel.lines._REACTION_SECONDS", 60)
    served.write(ORDERS)
    async with panel(served) as owner:
        await owner.go_to(FACT)
        seen_at = owner.place("dry run first", "⊘")
        served.write(ORDERS.replace("- HEAD", "- a new line\n- HEAD"))
        await owner.sees("a new line")
        await owner.press("o")
        await owner.sees(f"Omitted from every hand-over: - {FACT}")
        await owner.pilot.click(offset=seen_at)
        await owner.sees("Omitted from every hand-over: - dry run first")

        await owner.go_to("a new line")
        served.write(ORDERS.replace("- HEAD", "- another line\n- HEAD"))
        await owner.sees("another line")
        await owner.press("o")
        await owner.sees("That line has just changed")
    assert served.verb("show")["data"]["omitted"] == 2


@piloted
async def test_a_half_typed_note_outlasts_a_redraw_a_restart_a_rename_and_a_refusal(lab):
    lab.write(ORDERS)
    lab.run("daemon", "start")
    async with panel(lab) as owner:
        await owner.sees(FACT)
        await owner.press("n", *"keep the")
        lab.stop_daemons()
        lab.run("rename", "orders", "billing")
        await owner.sees("billing · ")
        lab.run("log", "after all that", "--tranche", "billing")
        await owner.sees("after all that")
        owner.pilot.app.post_message(events.Paste("-old\ncolumn"))
        await owner.sees("keep the-old column")
        await owner.press("enter")
        await owner.sees("Noted in billing")

        await owner.press("n")
        owner.pilot.app.post_message(events.Paste("long " * 1000))
        await owner.sees("long long")
        await owner.press("enter")
        await owner.sees("4,000")
        await owner.sees("long long")

        lab.run("delete", "billing", "--yes")
        await owner.sees("The notes of billing were removed")
        await owner.sees("There are no open tranches")


@piloted
async def test_the_overview_puts_those_that_wait_first_and_filters(served):
    served.commit(ahead=-90)
    served.write(ORDERS.replace("\n\n", "\n\nGoal: move to cents\n\n", 1), session=None)
    served.write("# search\n", "search", session=None)
    claude_session(served, "busy-one", "busy")
    served.verb("set", "busy-one", "agent", section="Live state", text="- well", cwd=str(served.project))
    served.commit(ahead=0)
    served.write("# fresher\n", "fresher", session=None)
    claude_session(served, "asking-one", "waiting", "search")
    served.project = served.home
    async with panel(served, name="", size=(80, 30)) as owner:
        for text in ("project on main · move to cents", "1 commit since", "dry run on staging", "● working"):
            await owner.sees(text)
        assert "search" in owner.rows()[2] and "claude · asking-one · ~/shop" in owner.row("waiting for you")
        await owner.press("slash", *"cents")
        await owner.sees("asking-one", present=False)
        await owner.press("enter", "enter")
        await owner.sees("## Policies")
    assert [it["sessions"][0]["status"] for it in served.json("list") if it["sessions"]] == ["waiting", "working"]


@piloted
async def test_the_owner_picks_the_session_to_ask(served):
    served.write(ORDERS, session=None)
    for session in ("first", "second"):
        claude_session(served, session, "idle")
    async with panel(served) as owner:
        await owner.go_to(FACT)
        await owner.press("a")
        await owner.sees("Which session")
        await owner.press("down", "enter")
        await owner.sees("✓")
    assert FACT not in served.mod("turn", "first", origin="composer")["context"]
    assert FACT in served.mod("turn", "second", origin="composer")["context"]


@piloted
async def test_the_handover_tab_is_what_the_agent_would_get(served):
    served.write(ORDERS, session=None)
    claude_session(served, "only", "idle")
    served.mod("summarized", "only", brief={"type": "kept", "text": "validate() is NOT fixed", "time": time.time()})
    async with panel(served, size=(400, 70)) as owner:
        await owner.press("3")
        await owner.sees("validate() is NOT fixed")
        for line in served.verb("preview", "only")["text"].split("\n"):
            await owner.sees(line)


@piloted
async def test_markup_and_escape_sequences_stay_text(served):
    served.commit(ahead=-90)
    served.git("checkout", "-qb", "fix/{a}<b>")
    nasty = "[b]x[/] [@click=app.quit]y[/] \x1b[31mred \x1b]0;title\x07"
    shown = "[b]x[/] [@click=app.quit]y[/] ␛[31mred ␛]0;title␇"
    served.write(f"Goal: {nasty}\n\n## Live state\n- x\n")
    served.verb("log", entry="[red]entry[/red]", cwd=str(served.project))
    async with panel(served, name="", size=(200, 50)) as owner:
        await owner.sees(shown)
        await owner.press("o")
        await owner.sees(f"Omitted from every hand-over: Goal: {shown}")
        await owner.press("R")
        await owner.sees("Restored 1 item")
        await owner.press("1")
        await owner.sees(f"fix/{{a}}<b> · {shown}")
        await owner.sees("[red]entry[/red]")
        await owner.press("3")
        await owner.sees("What the agent would get")
        await owner.sees("[b]x[/] [@click=app.quit]y[/]")
        assert "\x1b" not in "".join(owner.rows())


@piloted
async def test_the_largest_notes_can_be_walked_to_their_end(served):
    served.write(sized(50_000, width=18))
    async with panel(served) as owner:
        await owner.sees("line 0001")
        await owner.press("end", "o")
        await owner.sees("Omitted from every hand-over: - line 49999")


def test_in_a_terminal_with_no_colour_the_cursor_shows_and_a_last_note_is_sent(served):
    served.write(ORDERS)
    served.env["NO_COLOR"] = "1"
    terminal = Terminal(served, columns=60, rows=20, command=[*served.workface, "panel", "orders"], ready=FACT)
    assert terminal.row("▌") and "q quit" in terminal.text()
    cells = [cell for row in terminal.screen.buffer.values() for cell in row.values()]
    assert {(cell.fg, cell.bg) for cell in cells} == {("default", "default")}
    terminal.keys("nquit or omit, both are words\rnthe seconf\x7fd\rq")  # all at once, as over a slow link
    assert terminal.process.wait(30) == 0
    assert all(f": {note} ⟨" in served.handover() for note in ("quit or omit, both are words", "the second"))
    assert served.verb("show")["data"]["omitted"] == 0


def test_it_refuses_an_agent_and_a_pipe_and_no_other_command_imports_textual(served):
    served.write(ORDERS)
    assert "needs a terminal" in served.refused("panel")
    assert "agent's shell" in served.in_terminal("panel", env={"CLAUDECODE": "1"}, check=False).stderr
    for words in (["show", "--tranche", "orders"], ["--help"], ["list"]):
        command = [sys.executable, "-X", "importtime", shutil.which("workface"), *words]
        imports = subprocess.run(command, env=served.env, capture_output=True, text=True, check=True).stderr
        assert "typer" in imports and "textual" not in imports


def test_a_diamond_is_filled_only_once_an_agent_has_the_note(served):
    served.write(ORDERS, session=None)
    served.verb("note", None, tranche="orders", text="keep the old column")
    assert "◇ - owner" in served.verb("show", None, tranche="orders")["text"]
    attached(served, "codex")
    assert "◆ - owner" in served.verb("show", None, tranche="orders")["text"]


def test_the_owner_hears_what_was_restored_and_when_a_note_has_arrived(served):
    served.write(ORDERS, session=None)
    talk = attached(served, "claude")
    served.verb("note", talk.id, text="keep the old column")
    turn = served.mod("turn", talk.id, tokens=90, threshold=100)
    assert turn["log"] == ["Your note has reached the agent."] and "keep the old column" in turn["context"]
    restored = served.mod("summarized", talk.id, brief={"type": "kept", "text": "a detail"})["log"]
    assert restored[0] == "Restored orders: 17 lines, 1 of your notes, a brief"
    assert "reminded to update the notes" in restored[1] and after_summary(served, talk)
    assert not any("Restored" in line for line in served.mod("summarized", "unattached")["log"])


def test_a_reply_too_long_for_a_toast_and_a_bare_command_name_the_panel(served):
    served.write(ORDERS)

    def told(arguments, version):
        body = {"event": "slash", "session": "session-1", "arguments": arguments, "version": version}
        return json.loads(served.send("opencode", body)[1])["told"][0]

    assert "`workface panel`" in told("show", 1) and "dry run on staging" not in told("show", 1)
    assert "`workface panel`" not in told("show", 2) + told("status", 1)
    assert told("", 1).startswith("orders · 14/120L") and "`workface panel`" in told("", 1)


def test_list_tells_the_worktrees_of_one_repo_apart(served):
    served.commit(ahead=-90)
    served.git("worktree", "add", "-q", "-b", "other", tree := served.home / "second")
    for name, folder in (("one", served.project), ("two", tree)):
        served.verb("start", None, tranche=name, cwd=str(folder))
    assert {it["worktree"] for it in served.json("list")} == {str(served.project), str(tree)}
    assert "project (worktree second) on other" in served.run("list").stdout


@piloted
async def test_a_small_screen_opens_at_the_live_state(served):
    served.write(ORDERS.replace("## Live state", "## Links\n" + "- a link\n" * 30 + "\n## Live state"))
    async with panel(served, size=(80, 24)) as owner:
        await owner.sees(FACT)
        assert owner.row("Live state (as of").startswith("▌")


@piloted
async def test_the_overview_has_running_sessions_with_no_tranche(served):
    (served.config / "sessions").mkdir(parents=True)
    listed = {"pid": os.getpid(), "sessionId": "0a1b2c3d", "name": "lone-wolf", "startedAt": time.time() * 1000}
    (served.config / "sessions/lone.json").write_text(json.dumps(listed))
    async with panel(served, name="") as owner:
        await owner.sees("Running with no tranche")
        await owner.press("end", "enter", "2")
        await owner.sees("lone-wolf")


def test_it_leaves_when_its_terminal_closes_without_a_signal(served):
    served.write(ORDERS)
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = served.env | {"TERM": "xterm"}
    # The terminal is not its controlling one, so no SIGHUP comes.
    process = subprocess.Popen([*served.workface, "panel", "orders"], env=env, start_new_session=True, **streams)
    os.close(theirs)
    try:
        with open(ours, "rb", buffering=0) as terminal:
            drawn = b""
            while b"Policies" not in drawn:
                drawn += terminal.read(4096)
        assert process.wait(30) != 0
    finally:
        process.kill()
