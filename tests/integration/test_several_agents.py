"""Sessions in several worktrees or hosts share one tranche without erasing each other."""

import json
import os
import time

import pytest

from support.lab import payload, wait_for
from support.notes import ORDERS
from support.transcripts import attached


@pytest.fixture
def two(served):
    served.commit(ahead=-100)
    served.git("worktree", "add", "-q", "-b", "docs", served.folder / "docs")
    served.folders = {"first": served.project, "second": served.folder / "docs"}
    served.write("# orders\n\n## Live state (as of 2026-10-01 09:00)\n- begun\n\n## Log\n", session=None)
    tool(served, "first", action="attach", tranche="orders")
    tool(served, "first", action="set", section="Live state", text="- Unverified: time zones")
    served.arrival = tool(served, "second", action="attach", tranche="orders")
    return served


def tool(lab, session, **arguments):
    answer = lab.mod("tool", session, cwd=str(lab.folders[session]), arguments=arguments)["answer"]
    return answer.get("result") or answer["deny"]


def prompt(lab, session):
    return lab.mod("turn", session, cwd=str(lab.folders[session]), origin="composer")["context"]


def handover(lab, session):
    return wait_for(
        lambda: (
            "answered yet" not in (text := lab.mod("summarized", session, cwd=str(lab.folders[session]))["context"])
            and text
        )
    )


def test_each_hears_of_the_other_and_keeps_a_live_state_of_its_own(two):
    assert f"session first (claude) in {two.project} on main" in two.arrival
    sha = two.commit("docs only", repo=two.folders["second"], ahead=-50)[:7]
    tool(two, "second", action="set", section="Live state", text=f"- HEAD {sha} on docs")
    update = prompt(two, "first")
    assert "session second (claude)" in update and f"+ - HEAD {sha}" in update and "time zones" not in update
    assert "another session" in tool(two, "second", action="set", section="Live state: main", text="")
    assert "Set 'Live state: `main`'" in tool(two, "first", action="set", section="Live state", text="- zones are fine")
    notes = two.notes().read_text()
    assert notes.count("## Live state") == 2 and "zones are fine" in notes and sha in notes
    assert '", but ' not in handover(two, "first")
    two.commit("more docs", repo=two.folders["second"])
    assert f"HEAD is not {sha}: {two.folders['second']} is on docs" in handover(two, "first")


def test_age_follows_the_sessions_own_live_state(two):
    os.utime(two.notes(), (time.time() - 7200,) * 2)
    handover(two, "first")
    tool(two, "second", action="set", section="Live state", text="- writing the guide")
    assert "written 2h ago" in handover(two, "first") and "written just now" in handover(two, "second")


def test_an_omitted_line_stays_omitted_when_its_section_gets_its_branchs_name(two):
    two.verb("omit", "first", number=4)
    tool(two, "second", action="set", section="Live state", text="- writing the guide")
    assert "Live state: `main`" in (text := handover(two, "second")) and "time zones" not in text


def test_once_a_worktree_has_no_session_the_other_is_asked_to_fold_its_state_in(two):
    tool(two, "second", action="set", section="Live state", text="- writing the guide")
    prompt(two, "first")
    two.hook(payload("SessionStart-startup", hook_event_name="SessionEnd", session_id="second"))
    assert 'No session keeps "Live state: `docs`"' in prompt(two, "first") and not prompt(two, "first")
    tool(two, "first", action="set", section="Live state: `docs`", text="")
    tool(two, "first", action="set", section="Live state", text="- all in one")
    assert "## Live state (as of" in (notes := two.notes().read_text()) and notes.count("Live state") == 1


def test_a_session_has_one_name_everywhere(two):
    (two.config / "sessions").mkdir()
    listed = {"pid": os.getpid(), "sessionId": "second", "startedAt": time.time() * 1000, "name": "the-guide"}
    (two.config / "sessions/1.json").write_text(json.dumps(listed))
    tool(two, "second", action="log", entry="a page")
    assert all(
        "the-guide" in text
        for text in (prompt(two, "first"), two.run("list").stdout, two.run("history", "--tranche", "orders").stdout)
    )


def test_a_commit_that_this_clone_lacks_puts_the_clone_behind_and_not_the_notes(two):
    tool(two, "first", action="set", section="Live state", text="- HEAD 4b19def, pushed")
    opening = handover(two, "first").partition("\n\n")[0]
    assert "the clone is behind the notes" in opening


@pytest.mark.parametrize("how", ["attach", "resume"])
def test_what_was_withheld_from_another_host_is_named_and_stays_owed(served, how):
    served.write(ORDERS, session=None)
    before = attached(served, "claude").add(("owner", "do not touch HISTORY.rst"), ("agent", "I will not."))
    served.hook(payload("SessionStart-startup", hook_event_name="SessionEnd", session_id=before.id))
    codex = attached(served, "codex").add(("owner", "carry on with it"), ("agent", "Carrying on."))
    assert "later instructions in claude" in codex.handover and "HISTORY" not in codex.handover
    served.configure('conversations = "all"')
    if how == "resume":
        assert "HISTORY.rst" in served.verb("resume", codex.id, "agent")["handover"]
    else:
        served.send("codex", {"session_id": codex.id, "hook_event_name": "SessionEnd"})
        assert "HISTORY.rst" in attached(served, "codex").handover
    assert "HISTORY.rst" not in attached(served, "codex").handover
