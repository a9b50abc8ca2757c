"""Updates, the owner's words and subagents, in the real Claude Code."""

from support.api import Reply
from support.lab import wait_for
from support.notes import FACT, ORDERS
from workfaced.notes.mark import OWNER_MARK


def test_an_owner_note_reaches_a_running_turn_once_even_after_a_read(either):
    def note_in_mid_turn(_):
        either.api.always.clear()
        either.lab.in_terminal("note", "stop the backfill", "--tranche", "orders")

    (file := either.lab.project / "a.txt").write_text("a")
    session = either.attached()
    either.api.always["main"] = note_in_mid_turn
    either.api.script(*[Reply(tool=("Read", {"file_path": str(file)}))] * 2)
    session.send("work")
    assert f"stop the backfill{OWNER_MARK}" in either.api.of("main")[-2].latest
    session.send("more")
    assert either.sent.count("stop the backfill") == 1


def test_an_edit_of_its_own_is_not_echoed_and_a_failed_one_hides_nothing(either):
    def edit(old, new):
        return Reply(tool=("Edit", {"file_path": str(path), "old_string": old, "new_string": new}))

    either.lab.notes().rename(path := either.lab.project / "notes.md")  # where the host lets it edit unasked
    either.lab.notes().symlink_to(path)
    session = either.attached("--allowedTools", "Edit")
    either.api.script(Reply(tool=("Read", {"file_path": str(path)})), edit("run first", "run twice"))
    session.send("work")
    assert "run twice" in path.read_text() and "Changed by" not in either.sent
    either.api.always["main"] = lambda _: either.api.always.clear() or not path.write_text(ORDERS)
    either.api.script(edit("no such text", "x"))
    session.send("more")
    assert "Changed by someone outside" in either.api.last().latest


def test_the_owners_words_outlast_compactions_and_are_there_once(either):
    session, messages = either.attached(), ["never touch vendor/", "use port 9443"]
    for message in messages:
        session.send(message)
        wait_for(lambda m=message: f"[owner] {m}" in either.lab.run("preview", "--session", session.id).stdout)
        either.after_compaction(session)
    either.compact_in_mid_turn(session)
    assert [either.sent.count(message) for message in messages] == [1, 1]
    assert either.sent.index(FACT) < either.sent.index(messages[0]) < either.sent.index(messages[1])


def test_the_next_session_hears_of_one_that_has_crashed_and_not_of_one_that_runs(either):
    (first := either.attached()).send("now drop the column")
    wait_for(lambda: "drop the column" in either.lab.run("preview", "--session", first.id).stdout)
    second = either.attached()
    assert "went on working" not in either.sent
    first.process.kill()
    first.process.wait()
    either.attached()
    assert "[owner] now drop the column\n[agent] ok" in either.sent and second.process.poll() is None


def test_a_subagent_starts_with_the_owners_notes_and_the_path(either):
    either.lab.in_terminal("note", "never force-push", "--tranche", "orders")
    task = {"description": "look", "prompt": "look", "subagent_type": "general-purpose", "run_in_background": False}
    session = either.attached()
    either.api.script(Reply(tool=("Agent", task)))
    session.send("delegate")
    text = wait_for(lambda: either.api.of("subagent"))[0].text
    assert f"never force-push{OWNER_MARK}" in text and str(either.lab.notes()) in text and FACT not in text
