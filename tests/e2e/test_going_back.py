"""Whatever the owner takes back, the live branch holds the notes, and nothing of ours from what was taken back."""

import re

import pytest

from support.lab import wait_for
from support.notes import FACT, ORDERS
from support.reading import copies
from support.routes import SIX_ROUTES, attached, on
from workfaced.notes.mark import OWNER_MARK

NOTES = ORDERS.rstrip()
# Claude Code cannot go back past a compaction.
PAST_A_COMPACTION = ("codex", "opencode", "opencode2", "pi")
when = pytest.mark.parametrize("when", ["before a compaction", "after a compaction", "after a resume"])


def prepared(driver, when):
    session = attached(driver)
    if when == "after a compaction":
        driver.compact(session)
    return driver.resume(session) if when == "after a resume" else session


@on(*SIX_ROUTES)
@when
def test_an_edited_prompt_leaves_one_copy_and_an_update_that_went_with_it_is_told_again(driver, when):
    session = prepared(driver, when)
    session.send("the first wording")
    driver.go_back(session, "the first wording")
    session.send("the second wording")
    assert copies(driver.sent) == [NOTES] and "first wording" not in driver.sent

    driver.lab.in_terminal("note", "stop the backfill", "--tranche", "orders")
    session.send("with the update")
    driver.go_back(session, "with the update")
    session.send("without it")
    assert driver.sent.count(f"stop the backfill{OWNER_MARK}") == 1
    before = copies(driver.sent)
    session.send("and on")
    assert driver.sent.count(f"stop the backfill{OWNER_MARK}") == 1 and copies(driver.sent) == before


@on(*SIX_ROUTES)
def test_the_first_prompt_after_a_compaction_is_taken_back_and_the_session_resumed(driver):
    session = prepared(driver, "after a compaction")
    session.send("the first wording")
    driver.go_back(session, "the first wording")
    driver.resume(session).send("the second wording")
    assert copies(driver.sent) == [NOTES] and "first wording" not in driver.sent


@on(*SIX_ROUTES)
@pytest.mark.parametrize("is_resumed", [False, True])
def test_going_back_to_before_attach_brings_the_notes_again(driver, is_resumed):
    session = driver.session()
    for prompt in ("hello", "too early"):
        session.send(prompt)
    driver.attach(session, "orders")
    session.send("begin")
    driver.go_back(session, "too early")
    if is_resumed:
        session = driver.resume(session)
    for prompt in ("once more", "and on"):
        session.send(prompt)
        assert copies(driver.sent) == [NOTES] and "too early" not in driver.sent


@on(*SIX_ROUTES)
@when
def test_writes_that_were_taken_back_are_named_once_and_not_reverted(driver, when):
    lab = driver.lab
    session = prepared(driver, when)
    driver.agent_calls(session, {"action": "log", "entry": "switched to Kafka (DONE)"})
    driver.go_back(session, "work")
    told = session.send("do it another way")
    assert re.search(r"took back the turns.*\n<diff-\w+>\n\+ - .* switched to Kafka \(DONE\)\n</", driver.sent)
    assert "Kafka" in lab.notes().read_text()

    told += session.send("and on")
    assert driver.sent.count("took back the turns") == 1
    if driver.shows_lines:
        assert set(re.findall(r"workface (undo \d+)` reverts", told)) == {"undo 1"}
    lab.run("undo", 1, "--session", session.id)
    assert lab.notes().read_text() == ORDERS


@on(*PAST_A_COMPACTION)
def test_an_order_taken_back_past_a_compaction_is_not_quoted_here_or_to_the_next_session(driver):
    session = attached(driver)
    for prompt in ("count the rows", "one", "two"):
        session.send(prompt)
    driver.compact(session)
    for prompt in ("three", "empty the orders table", "four", "five"):
        session.send(prompt)
    driver.compact(session)
    session.send("six")
    driver.go_back(session, "empty the orders table")
    session.send("seven")
    assert copies(driver.sent) == [NOTES] and "count the rows" in driver.sent and "empty the" not in driver.sent

    session.send("drop the index")
    driver.go_back(session, "drop the index")
    session.end()
    attached(driver)
    assert "[owner] seven" in driver.sent and not re.search("empty the|drop the", driver.sent)


@on(*SIX_ROUTES)
@when
def test_a_fork_at_an_earlier_turn_is_attached_and_holds_the_notes(driver, when):
    session = prepared(driver, when)
    session.send("shared")
    driver.lab.in_terminal("note", "stop the backfill", "--tranche", "orders")
    session.send("only in the parent")
    parent = session.id
    fork = driver.fork_before(session, "only in the parent")
    fork.send("in the fork")
    assert FACT in copies(driver.sent)[-1] and "only in the parent" not in driver.sent
    assert f"stop the backfill{OWNER_MARK}" in driver.sent
    assert fork.id != parent and (driver.lab.root / "sessions" / fork.id).exists()


@on("claude-mod", "claude-hooks")
def test_a_rewind_in_the_terminal_to_before_attach(driver):
    def send(prompt):
        terminal.send(prompt)
        wait_for(lambda: driver.api.of("main") and prompt in driver.api.last().latest, explain=terminal.text)
        terminal.wait(lambda: "esc to interrupt" not in terminal.text())

    def selected(other_than=None):
        """The row under the list's cursor, or False in half a frame, which has two cursors or none."""
        rows = re.findall("❯ (.+)", terminal.text().partition("to the point before")[2])
        return len(rows) == 1 and rows[0] != other_than and rows[0]

    terminal = driver.terminal()
    send("hello there")
    send("too early")
    terminal.send("/workface attach orders")
    terminal.wait("Attached to orders")
    send("begin now")
    terminal.send("/rewind")
    row = terminal.wait(selected)
    while row != "too early":
        terminal.keys("\x1b[A")
        row = terminal.wait(lambda last=row: selected(other_than=last))
    terminal.keys("\r")
    terminal.wait("Restore conversation")
    terminal.keys("\r")
    terminal.wait(lambda: "begin now" not in terminal.text() and "Restore conv" not in terminal.text())
    for prompt in (" and once more", "and on"):
        send(prompt)
        assert copies(driver.sent) == [NOTES] and "begin now" not in driver.sent
