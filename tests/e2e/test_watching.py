"""What the owner sees of real hosts: the terminal panel, each session's state, and a line at each hand-over."""

import threading
from contextlib import suppress

from support.api import Reply
from support.host import Terminal
from support.lab import wait_for
from support.notes import FACT
from support.routes import after_compaction, attached, on


def wait_for_status(lab, wanted):
    def statuses():
        return [session["status"] for session in lab.verb("list", None)["data"][0]["sessions"]]

    wait_for(lambda: statuses() == [wanted], explain=statuses)


@on("codex")
def test_a_line_cut_and_a_note_added_in_the_panel_show_in_the_next_handover(driver):
    session = attached(driver)
    panel = Terminal(driver.lab, columns=80, rows=24, command=[*driver.lab.workface, "panel", "orders"], ready=FACT)
    try:
        panel.wait("codex")
        panel.click("marmalade", "⊘")
        panel.wait("Omitted from every hand-over")
        panel.keys("nkeep the old column\r")
        panel.wait("◇ - owner")
        handover = after_compaction(driver, session).rpartition("<notes-")[2]
        assert FACT in handover and "keep the old column" in handover and "marmalade" not in handover
        panel.wait("◆ - owner")
    finally:
        panel.process.kill()


@on("codex", "opencode", "opencode2", "pi")
def test_a_session_is_listed_as_idle_working_and_ended(driver):
    session = attached(driver)
    wait_for_status(driver.lab, "idle")
    driver.api.script(Reply(tool=driver.shell("until [ -e done ]; do sleep 0.1; done")))
    (turn := threading.Thread(target=session.send, args=["work"])).start()
    wait_for_status(driver.lab, "working")
    (driver.lab.project / "done").touch()
    turn.join()
    wait_for_status(driver.lab, "idle")
    session.end()
    wait_for_status(driver.lab, "ended")


def ask_before_commands(driver):
    path = driver.lab.home / ".config/opencode/opencode.json"
    path.write_text(path.read_text().replace("{", '{"permission": {"bash": "ask"}, ', 1))


def in_background(send):
    def until_the_host_is_ended():
        with suppress(Exception):
            send("work")

    threading.Thread(target=until_the_host_is_ended, daemon=True).start()


@on("codex", "opencode", "opencode2", "pi")
def test_a_session_that_asks_the_owner_is_listed_as_waiting(driver):
    tool, arguments = driver.shell("touch asked")
    if driver.name == "codex":
        arguments |= {"sandbox_permissions": "require_escalated", "justification": "it is outside"}
    elif driver.name == "pi":
        guard = "export default pi => pi.on('tool_call', (_, ctx) => ctx.ui.confirm('Run it?', '').then(() => {}))"
        driver.put(".pi/agent/extensions/guard.js", guard)
    else:
        ask_before_commands(driver)
    session = attached(driver)
    driver.api.script(Reply(tool=(tool, arguments)))
    in_background(session.send)
    wait_for_status(driver.lab, "waiting")


@on("codex", "opencode2", "pi")
def test_the_owner_is_shown_what_was_restored(driver):
    session = attached(driver)
    shown = session.compact() + session.send("go on")
    wait_for(lambda: "Restored orders: 14 lines" in shown + session.send("more"))


@on("claude-mod", "claude-hooks")
def test_in_claude_codes_terminal_too(driver):
    terminal = driver.terminal()
    terminal.send("/workface attach orders")
    terminal.wait("Attached to")
    driver.api.script(Reply("the first answer"))
    terminal.send("begin")
    terminal.wait("the first answer")
    terminal.send("/compact")
    terminal.wait("Restored orders: 14 lines")
