"""What both of Claude Code's routes do, beyond the scenarios that all hosts share."""

import re

import pytest

from support.api import SUMMARY, Reply
from support.lab import wait_for
from support.notes import FACT, HINT_LINE, ORDERS, sized
from support.reading import copies, joined
from workfaced.notes.mark import OWNER_MARK
from workfaced.notes.text import utf16_len

ECHO = ("Bash", {"command": "echo hi"})
OVER_THRESHOLD = 400_000
THRESHOLD = 367_000
FLUSH = "will soon be compacted"


def test_manual_compaction_delivers_one_verbatim_copy_after_the_summary(either):
    session = either.attached()
    either.lab.write(changed := ORDERS.replace("4f2a91c", "77aa0b1"), session=None)
    request = either.after_compaction(session, "/compact KEEP-THE-SQL")
    assert copies(request.text) == [changed.rstrip()]
    assert request.text.count(FACT) == 1
    assert request.text.index(SUMMARY) < request.text.index(FACT)
    told = either.api.last("summary").latest
    assert told.index("KEEP-THE-SQL") < told.index("[workface: automated instructions")
    assert told.count("[workface: automated instructions") == 1
    assert "sys.argv" not in request.text


def test_automatic_compaction_in_mid_turn_delivers_one_copy_each_time(either):
    session = either.attached()
    either.api.script(
        Reply(tool=ECHO, tokens=OVER_THRESHOLD), Reply(tool=ECHO), Reply(tool=ECHO, tokens=OVER_THRESHOLD)
    )
    session.send("work")
    assert len(either.api.of("summary")) == 2
    assert copies(either.api.last().text) == [ORDERS.rstrip()]
    assert copies(either.api.last("summary").latest)[-1] == ORDERS.rstrip()


def test_start_writes_the_skeleton_and_the_agent_receives_it(either):
    session = either.session()
    assert "Started release-2.0" in session.send("/workface start release-2.0")
    session.send("begin")
    assert ("`workface set" in either.sent) == (either.route == "hooks")
    assert len(copies(either.sent)) == 1 and "## Decisions" in either.sent and "Fill them in now" in either.sent
    assert "attach release-2.0" in session.send("/workface start release-2.0")


@pytest.mark.parametrize(
    "notes",
    [sized(120), sized(3, width=17_000), sized(120, width=150, filler="𝄞"), sized(183)],
    ids=["full", "long-lines", "beyond-the-bmp", "at-the-limit"],
)
def test_large_notes_arrive_whole(either, notes):
    either.lab.write(notes, session=None)
    session = either.attached()
    assert copies(either.api.last().text) == [notes.rstrip()]
    assert copies(either.after_compaction(session).text) == [notes.rstrip()]


def test_notes_past_the_limit_are_cut_and_say_so(either):
    either.lab.write(sized(300), session=None)
    text = joined(either.after_compaction(either.attached()).text)
    assert "Cut to fit, and still in the file: the end of 'Live state'." in text
    assert 36_000 < utf16_len(copies(text)[0]) < 38_000


def test_an_unattached_session_gets_no_notes(either):
    (session := either.session()).send("hello")
    sent = either.after_compaction(session).text
    assert "[owner] hello" in sent and not copies(sent) and FACT not in sent
    assert ("Keep exact" in either.api.last("summary").latest) == (either.route == "hooks")


def test_a_subagents_compaction_gets_nothing_and_changes_nothing(either):
    session = either.attached()
    before = either.lab.json("receipts")
    task = {
        "description": "look",
        "prompt": "look around",
        "subagent_type": "general-purpose",
        "run_in_background": False,
    }
    either.api.script(Reply(tool=("Agent", task)))
    either.api.script(Reply(tool=ECHO), Reply(tool=ECHO, tokens=OVER_THRESHOLD), kind="subagent")
    session.send("delegate")
    wait_for(lambda: any(SUMMARY in request.text for request in either.api.of("subagent")))
    assert not any(FACT in request.text for request in either.api.of("subagent") + either.api.of("summary"))
    assert "automated instructions" not in either.api.last("summary").text
    assert not either.api.of("fork")
    assert either.lab.json("receipts") == before


def test_the_flush_reminder_comes_once_in_mid_turn_and_an_ignored_one_is_reported(either):
    session = either.attached()
    fills = (0.79, 0.79, 0.81, 0.85, 0.9, 0.9)
    either.api.script(*(Reply(tool=("Bash", {"command": "sleep 0.2"}), tokens=int(THRESHOLD * fill)) for fill in fills))
    session.send("work")
    assert [request.text.count(FLUSH) for request in either.api.of("main")[-6:]] == [0, 0, 1, 1, 1, 1]
    assert f"({either.lab.notes()})" in either.api.last().text.partition(FLUSH)[2]
    assert "they were not written" in either.after_compaction(session).text
    assert "they were not written" not in either.after_compaction(session).text


def test_the_flush_reminder_follows_the_hosts_own_window(either):
    session = either.attached("--autocompact", "150k")
    either.api.script(Reply(tool=("Bash", {"command": "sleep 0.2"}), tokens=100_000))
    session.send("work")
    assert FLUSH in either.api.last().latest


def test_the_trim_reminder_comes_once_however_the_notes_grew(either):
    session = either.attached("--allowedTools", "Bash")
    either.lab.write(sized(121, width=20), session=None)
    either.api.script(Reply(tool=ECHO), Reply(tool=ECHO))
    session.send("work")
    assert either.api.last().text.count("have 121 lines") == 1


def test_the_trim_reminder_follows_the_very_command_that_passed_the_budget(either):
    either.lab.stand_in("grow", f"seq 120 >> '{either.lab.notes()}'")
    session = either.attached("--allowedTools", "Bash")
    either.api.script(Reply(tool=ECHO), Reply(tool=("Bash", {"command": "grow"})))
    session.send("work")
    assert "have 134 lines" in either.api.last().latest


def test_a_commands_words_pass_through_no_shell_and_cost_no_request(either):
    session = either.attached()
    requests = len(either.api.requests)
    session.send("""/workface log $(touch pwned) `touch pwned` "q" 'r' $ARGUMENTS""")
    assert either.lab.notes().read_text().endswith(""" — $(touch pwned) `touch pwned` "q" 'r' $ARGUMENTS\n""")
    assert "orders · 15/120L" in (status := session.send("/workface"))
    assert "workface panel" in status  # with no screen, the mod has no panel of its own to open
    assert len(either.api.requests) == requests
    assert not (either.lab.project / "pwned").exists()


def test_the_owners_verbs_are_refused_when_nobody_typed_them(either):
    assert "must come from you" in either.attached().send("/workface note deploy now")
    assert either.lab.notes().read_text() == ORDERS


def test_an_omitted_line_never_enters_the_new_context_and_a_leak_is_reported(either):
    session = either.attached()
    either.lab.in_terminal("omit", HINT_LINE, "--tranche", "orders")
    either.lab.in_terminal("note", "keep the column", "--tranche", "orders")
    session.send("/workface show")
    request = either.after_compaction(session)
    assert "marmalade" not in request.text and "Fridays" not in request.text
    assert "The owner left out 1 item" in request.text and f"keep the column{OWNER_MARK}" in request.text
    assert "repeats what you omitted" not in session.told

    either.api.script(Reply(tool=ECHO, tokens=OVER_THRESHOLD))
    session.send("work")
    assert "marmalade" in either.api.last("summary").latest.partition("Leave them out")[2]
    assert "marmalade" not in either.api.last().text

    either.api.script(Reply("<summary>The staging password hint is marmalade.</summary>"), kind="summary")
    assert f"repeats what you omitted (orders, line {HINT_LINE})" in session.send("/compact")


def test_an_ask_goes_with_the_next_prompt_only(either):
    session = either.attached()
    either.lab.in_terminal("ask", 5, "--tranche", "orders")
    session.send("is this right?")
    assert FACT in either.api.last().latest
    session.send("and now?")
    assert FACT not in either.api.last().latest


def test_clear_detaches_and_says_how_to_attach_again(either):
    session = either.attached()
    told = session.send("/clear") + session.send("hello")
    assert "/workface attach orders" in told
    assert not copies(either.api.last().text)


def test_follow_clear_stays_attached(either):
    either.lab.configure("follow_clear = true")
    session = either.attached()
    session.send("/clear")
    session.send("hello")
    assert copies(either.api.last().text) == [ORDERS.rstrip()]


def test_branch_stays_on_the_tranche_and_resume_of_another_session_inherits_nothing(either):
    (other := either.session()).send("unrelated")
    other.end()
    terminal = either.terminal()
    terminal.send("/workface attach orders")
    terminal.wait("Attached to orders")
    terminal.send("begin")
    terminal.wait(lambda: either.api.last().latest.count("begin"))
    terminal.wait("● ok")
    markers = either.lab.root / "sessions"
    terminal.send("/branch")
    terminal.wait(lambda: len(list(markers.glob("[!.]*"))) == 2)
    assert {marker.read_text() for marker in markers.glob("[!.]*")} == {f"{either.lab.notes()}\n"}
    terminal.wait("Branched")
    terminal.send(f"/resume {other.id}")
    terminal.wait("unrelated")
    terminal.send("carry on")
    terminal.wait(lambda: "carry on" in either.api.last().latest)
    assert not (markers / other.id).exists() and not copies(either.api.last().text)


def test_the_receipt_is_the_text_in_the_request(either):
    either.lab.configure("own_words = 0")  # in a receipt, a placeholder stands for those
    request = either.after_compaction(either.attached())
    latest = either.lab.json("receipts")[0]
    assert (latest["occasion"], latest["route"], latest["tranche"]) == ("compaction", either.route, "orders")
    assert FACT in (text := either.lab.json("receipts", latest["number"])["text"]) and text in request.text


def test_notes_that_cannot_be_read_give_the_agent_and_the_owner_a_line_each(either):
    session = either.attached()
    either.lab.notes().unlink()
    line = f"{either.lab.notes()} is gone"
    assert line in either.after_compaction(session).text
    assert f"The notes were not delivered. {line}" in session.told


@pytest.mark.parametrize("route", ["mod", "hooks"])
def test_a_reply_reaches_the_owner_of_an_editors_extension_and_no_omitted_line_the_model(host, route):
    """The extension drives the host in its SDK mode, and names itself in that variable."""
    host.install(route)
    host.lab.write(ORDERS, session=None)
    host.lab.in_terminal("omit", HINT_LINE, "-t", "orders")
    host.lab.env["CLAUDE_CODE_ENTRYPOINT"] = "claude-vscode"
    sent_to_the_extension = host.session().send("/workface show orders")
    requests = "".join(request.text for request in host.api.of("main"))
    assert FACT in (sent_to_the_extension if route == "mod" else requests) and "marmalade" not in requests


def test_doctor_gives_the_period_for_which_transcripts_are_kept(host):
    host.install("hooks")
    assert "30 days, since `cleanupPeriodDays` is not set" in host.lab.run("doctor", check=False).stdout
    host.lab.host_settings(cleanupPeriodDays=7)
    assert re.search("✓.*7 days, by `cleanupPeriodDays`", host.lab.run("doctor", check=False).stdout)
