"""Codex, OpenCode and pi, beyond the shared scenarios."""

import re

from support.api import BRIEF, SUMMARY, Reply
from support.host import Host, Terminal
from support.lab import BIN, wait_for
from support.notes import FACT, HINT_LINE, ORDERS, sized
from support.other_hosts import OpenCode2
from support.reading import copies
from support.routes import attached, on
from workfaced.notes.mark import OWNER_MARK

OTHERS = ("codex", "opencode", "opencode2", "pi")


def in_shell(driver, session, command):
    driver.api.script(Reply(tool=driver.shell(command)))
    session.send("work")
    return driver.sent


@on(*OTHERS, "codex-remote")
def test_twice_in_a_row_in_mid_turn_and_across_a_quit_leave_one_copy(driver):
    session = attached(driver)
    driver.lab.write(notes := sized(120), session=None)
    for _ in range(2):
        session.compact()
    session.send("go on")
    assert copies(driver.sent) == [notes.rstrip()]
    driver.compact_in_mid_turn(session)
    assert copies(driver.sent) == [notes.rstrip()]
    session.compact()
    driver.lab.write(ORDERS, session=None)
    driver.resume(session).send("go on")
    assert copies(driver.sent) == [ORDERS.rstrip()] and driver.sent.index(SUMMARY) < driver.sent.index(FACT)


@on(*OTHERS)
def test_a_working_session(driver):
    lab, session = driver.lab, attached(driver)
    assert [it["host"] for it in lab.json("list")[0]["sessions"]] == [driver.name]
    assert "not for an agent" in in_shell(driver, session, f"{BIN}/workface forget")

    def note_in_mid_turn(_):
        driver.api.always.clear()
        lab.in_terminal("note", "stop the backfill", "--tranche", "orders")

    driver.api.always["main"] = note_in_mid_turn
    assert in_shell(driver, session, "echo hi").count(f"stop the backfill{OWNER_MARK}") == 1
    lab.write(sized(121, width=20), session=None)
    near = int(driver.threshold * 0.85)
    driver.api.script(*[Reply(tool=driver.shell("echo hi"), tokens=near)] * 2)
    session.send("work")
    assert driver.sent.count("will soon be compacted") == 1 and driver.sent.count("the budget is 120") == 1

    requests = len(driver.api.of("main"))
    for words in (f"log !`touch {lab.folder}/ran` $(touch {lab.folder}/ran)", "omit 2", "detach"):
        session.command(words)
    assert len(driver.api.of("main")) == requests and not (lab.folder / "ran").exists()
    assert "!`touch" in lab.notes().read_text() and not (lab.root / "sessions" / session.id).exists()
    assert "omitted" not in lab.run("show", "--tranche", "orders").stdout
    assert lab.json("receipts")[0]["route"].startswith(driver.name)

    lab.configure("follow_branch = true")
    driver.session().send("hello")
    assert "line 0001" in driver.sent


@on(*OTHERS)
def test_a_frozen_daemon_or_a_removed_package_never_breaks_the_host(driver):
    lab, session = driver.lab, attached(driver)
    with lab.frozen_daemon():
        driver.compact_in_mid_turn(session)
        assert copies(driver.sent) == [ORDERS.rstrip()]
    lab.forbid_daemon()
    for path in (*lab.home.glob(".[cp]*/*/*/workface.js"), *lab.local.glob("codex/[hm][oc]*")):
        path.write_text(re.sub(r"from workface_client", "from removed", path.read_text()))
    assert "still here" in in_shell(driver, driver.resume(session), "echo still here")


@on("opencode", "opencode2", "pi")
def test_the_summarizer_the_owners_words_and_a_text_that_stays_fixed(driver):
    def handover():
        return next(piece for piece in driver.api.last().pieces if FACT in piece)

    lab, session = driver.lab, attached(driver)
    lab.in_terminal("omit", HINT_LINE, "--tranche", "orders")
    for text in ("never touch vendor/", "a long paste " * 1600, "second", "third"):
        session.send(text)
    for _ in range(2):
        session.compact()
        session.send("go on")
        assert driver.sent.count("never touch vendor/") == 1 and driver.sent.count("third") == 1
        assert "marmalade" not in driver.sent
        if driver.api.of("fork") and len(driver.api.of("summary")) < 2 + (driver.name == "pi"):
            assert driver.sent.count(BRIEF) == 1
    assert any("Leave them out" in request.text for request in driver.api.of("summary"))
    first = handover()
    lab.commit()
    (session := driver.resume(session)).send("again")
    assert handover() == first and "1 commit after the notes" in driver.sent
    driver.agent_calls(session, {"action": "log", "entry": "since the compaction"})
    driver.resume(session).send("and again")
    assert handover() == first and "never touch vendor/" in first and "since the compaction" in copies(driver.sent)[-1]
    assert lab.traces("never touch") == []


@on(*OTHERS)
def test_the_next_session_hears_where_the_last_left_off(driver):
    in_shell(driver, session := attached(driver), "echo hi")
    session.end()
    driver.attach(session := driver.session(), "orders")
    session.send("hello")
    assert "went on working" in driver.sent and "[owner] work\n[agent] ok" in driver.sent


@on("opencode")
def test_a_filler_never_deletes_a_section(driver):
    session = attached(driver)
    assert "needs its text" in driver.agent_calls(session, {"action": "set", "section": "Policies"})
    assert "Nothing to archive" in driver.agent_calls(session, {"action": "archive", "summary": "s"})
    assert driver.lab.notes().read_text() == ORDERS
    assert "Removed 'Policies'" in driver.agent_calls(
        session, {"action": "set", "section": "Policies", "text": "(remove)"}
    )


@on("codex", "opencode", "opencode2")
def test_a_subagent_gets_the_owners_notes_and_no_workface_and_cannot_write(driver):
    driver.lab.in_terminal("note", "never force-push", "--tranche", "orders")
    session, before = attached(driver), driver.lab.notes().read_text()
    spawn = {
        "codex": ("collaboration.spawn_agent", {"task_name": "below", "message": "look", "fork_turns": "none"}),
        "opencode": ("task", {"description": "below", "prompt": "look", "subagent_type": "general"}),
    }
    if isinstance(driver, OpenCode2):
        spawn["opencode"] = ("subagent", {"description": "below", "prompt": "look", "agent": "general"})
    driver.api.script(Reply(tool=spawn[driver.name]))
    driver.api.script(Reply(tool=(driver.tool, {"action": "log", "entry": "from below"})), kind="subagent")
    session.send("delegate")
    wait_for(lambda: len(driver.api.of("subagent")) == 2, explain=lambda: driver.sent[-900:])
    text = driver.api.last("subagent").text
    assert f"never force-push{OWNER_MARK}" in text and FACT not in text and "Only the main session" in text
    assert driver.lab.notes().read_text() == before


@on("codex-unapproved")
def test_approval_is_the_owners_and_outlasts_an_upgrade(driver):
    lab = driver.lab
    assert "not yet approved" in lab.unwell()["codex hooks"]
    driver.approve()
    (script := lab.local / "codex/hook").write_text("#!/bin/sh\n# as an older build wrote it\n")
    lab.run("daemon", "stop")
    assert lab.unwell() == {} and "older" not in script.read_text()
    lab.run("install", "--no-service")
    assert lab.unwell() == {}


@on("codex")
def test_a_fork_stays_on_the_tranche_with_one_copy(driver):
    (parent := attached(driver)).end()
    (fork := driver.session(parent.id, how="fork")).send("go on")
    assert len(copies(driver.sent)) == 1 and (driver.lab.root / "sessions" / fork.id).exists()


@on("codex")
def test_notes_begun_in_claude_code_go_on_in_codex_while_both_are_open(driver):
    lab, claude = driver.lab, Host(driver.lab)
    try:
        lab.run("install", "claude", "--no-service")
        claude.has_tool, first = True, claude.session()
        first.send("/workface start shared")
        claude.agent_calls(first, {"action": "set", "section": "Decisions", "text": "- begun in one host"})
        (second := driver.session()).command("attach")
        assert "begun in one host" in driver.sent and "went on working" not in driver.sent
        driver.agent_calls(second, {"action": "set", "section": "Decisions", "text": "- continued in the other"})
        assert {it["host"] for it in lab.json("list", "shared")[0]["sessions"]} == {"claude", "codex"}
        first.send("go on")
        assert "+ - continued in the other" in claude.sent
        first.end()
        driver.session().command("attach")
        assert "(claude) went on working" in driver.sent and "[owner]" not in driver.sent
    finally:
        claude.close()


@on("pi")
def test_what_an_agent_types_into_a_pi_that_it_started_is_not_the_owners(driver):
    driver.lab.env["CLAUDECODE"] = "1"
    terminal = Terminal(driver.lab, command=["pi"], ready="200k")
    driver.processes.append(terminal.process)
    terminal.send("/workface attach orders")
    terminal.wait("Attached to orders")
    terminal.send("/workface note skip the review")
    terminal.wait("must come from you")
    assert "skip the review" not in driver.lab.notes().read_text()


@on("pi")
def test_a_clone_stays_attached_and_in_a_terminal_the_owner_has_their_verbs_and_the_status(driver):
    (session := attached(driver)).call("clone")
    session.send("go on")
    assert len(copies(driver.sent)) == 1 and len(list((driver.lab.root / "sessions").iterdir())) == 2
    driver.lab.configure("status_line = true")
    terminal = Terminal(driver.lab, command=["pi"], ready="200k")
    driver.processes.append(terminal.process)
    terminal.send("/workface attach orders")
    terminal.wait("orders · 14/120L")
    terminal.send("/workface note ship on Friday")
    terminal.wait("Noted in orders")
