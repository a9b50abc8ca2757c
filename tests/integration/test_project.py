"""A project's sessions can be searched and resumed with no tranche, and what is not the caller's stays closed."""

import json
import os
import time

import pytest

from support.lab import payload
from support.notes import HINT_LINE, ORDERS
from support.transcripts import Claude, Codex, Pi, after_summary

DAY = [
    ("owner", "Move totals to cents. Never touch HISTORY.rst"),
    ("tool", "pytest -q tests/totals\nFAILED E4471"),
    ("agent", "We decided to round half to even."),
]
AT_A_PROMPT = {"CLAUDE_CODE_ENTRYPOINT": "cli"}


@pytest.fixture
def project(served):
    served.commit()
    return served


def yesterday(lab, host=Claude, said=DAY, cwd=None, **how):
    return host(lab.home, cwd or lab.project, **how).add(*said)


def as_agent(lab, action, session="today", host="claude", **fields):
    is_ok, reply = lab.send(
        "command",
        {"action": action, "session": session, "actor": "agent", "host": host, "cwd": str(lab.project), **fields},
    )
    return json.loads(reply)["text"] + json.loads(reply)["handover"] if is_ok else reply


def on_tranche(lab, conversation, tranche="orders"):
    lab.mod(
        "slash", conversation.id, arguments=f"attach {tranche}", origin="composer", transcript=conversation.transcript
    )


def new_session(lab, env=AT_A_PROMPT, session="today"):
    reply = json.loads(
        lab.hook(payload("SessionStart-startup", session_id=session, cwd=str(lab.project)), env=lab.env | env) or "{}"
    )
    return reply.get("hookSpecificOutput", {}).get("additionalContext", ""), reply.get("systemMessage", "")


@pytest.mark.parametrize("host", [Claude, Codex, Pi])
def test_the_owner_and_the_agent_find_and_resume_a_session_from_before_the_install(project, host):
    yesterday(project, host)
    (hit,) = project.json("search", "E4471")["hits"]
    assert "pytest -q" in project.run("recall", hit["ref"]).stdout
    assert "half to even" in as_agent(project, "search", host=host.host, query="what did we decide about rounding")
    resumed = as_agent(project, "resume", host=host.host)
    assert all(
        it in resumed for it in ("HISTORY.rst", "[FAILED] pytest -q tests/totals", "[agent] We decided", "(main at ")
    )
    assert project.traces("HISTORY.rst") == []


def test_other_worktrees_and_subfolders_count_and_other_repos_and_the_home_folder_do_not(project):
    project.git("worktree", "add", "-q", "-b", "docs", worktree := project.folder / "docs")
    (project.project / "src").mkdir()
    project.commit(repo=project.project / "vendor")
    project.commit(repo=project.folder / "project-two")
    places = [
        worktree,
        project.project / "src",
        project.project / "vendor",
        project.folder / "project-two",
        project.home,
    ]
    for place in places:
        yesterday(project, said=[("owner", f"wombat in {place.name}"), ("agent", "ok")], cwd=place)
    found = as_agent(project, "search", query="wombat")
    assert [place.name for place in places if f"in {place.name}" in found] == ["docs", "src"]
    project.commit(repo=project.home)
    assert "wombat in" not in as_agent(project, "search", query="wombat", cwd=str(project.home))


@pytest.mark.parametrize("then", ["attached", "deleted", "state lost"])
def test_an_agent_never_gets_the_conversation_of_a_tranche_that_it_is_not_on(project, then):
    project.write(ORDERS, session=None)
    conversation = yesterday(project)
    on_tranche(project, conversation)
    if then == "deleted":
        project.run("delete", "orders", "--yes")
    elif then == "state lost":
        conversation.add(("ours", "<notes-0123abcd>"))
        (project.root / "sessions" / conversation.id).unlink()
        project.forbid_daemon()
        for path in project.local.glob("state.db*"):
            path.unlink()
    assert "E4471" not in as_agent(project, "search", query="FAILED") + as_agent(project, "resume")
    assert "E4471" in project.run("search", "FAILED").stdout


def test_what_a_session_did_after_it_was_detached_is_the_projects(project):
    project.write(ORDERS, session=None)
    on_tranche(project, conversation := yesterday(project))
    project.verb("detach", conversation.id)
    time.sleep(0.05)  # a file's time is coarser than ours
    conversation.add(("owner", "now the wombat"), ("agent", "done with it"))
    assert "wombat" in (resumed := as_agent(project, "resume")) and "HISTORY" not in resumed


@pytest.mark.parametrize(
    ("setting", "found"), [("host", ["claude"]), ("all", ["claude", "codex"]), ("session", []), ("none", [])]
)
def test_the_setting_conversations_applies(project, setting, found):
    project.configure(f'conversations = "{setting}"')
    for host in (Claude, Codex):
        yesterday(project, host, [("owner", f"wombat by {host.host}"), ("agent", "ok")])
    searched = as_agent(project, "search", query="wombat")
    assert [host for host in ("claude", "codex") if f"by {host}" in searched] == found
    assert ("wombat" in as_agent(project, "resume")) == bool(found) == bool(new_session(project)[0])


def test_an_omission_in_any_of_the_projects_tranches_holds_in_all_its_conversations(project):
    project.write(ORDERS, session=None)
    project.verb("log", None, tranche="orders", entry="from here", cwd=str(project.project))
    project.verb("omit", None, tranche="orders", number=HINT_LINE)
    project.verb("done", None, tranche="orders")
    said = [
        ("owner", "Mind that the staging password hint is marmalade and it changes on Fridays. Then ship."),
        ("agent", "ok"),
    ]
    conversation = yesterday(project, said=said + DAY)
    for text in (
        as_agent(project, "search", query="ship"),
        as_agent(project, "resume"),
        after_summary(project, conversation),
    ):
        assert "Then ship" in text and "marmalade" not in text


def test_a_shell_searches_finished_tranches_too_unless_it_names_one(project):
    for name in ("old", "new"):
        project.run("start", name)
        project.run("log", f"wombat in {name}", "--tranche", name)
    project.run("done", "old")
    yesterday(project, said=[("owner", "a wombat"), ("agent", "ok")])
    assert sorted(hit["tranche"] for hit in project.json("search", "wombat")["hits"]) == ["", "new", "old"]
    assert [hit["tranche"] for hit in project.json("search", "wombat", "--tranche", "old")["hits"]] == ["old"]


def test_resume_takes_this_branchs_last_interactive_session(project):
    for word, how in (
        ("first", {}),
        ("wanted", {}),
        ("headless", {"is_headless": True}),
        ("elsewhere", {"branch": "docs"}),
    ):
        yesterday(project, said=[("owner", f"the {word} request"), ("agent", "ok")], **how)
        time.sleep(0.01)
    assert "the wanted request" in as_agent(project, "resume")


def resuming(lab, said):
    """A session that calls `resume`, and then works."""
    time.sleep(0.05)  # a file's time is coarser than ours
    conversation = Claude(lab.home, lab.project)
    assert "HISTORY.rst" in as_agent(lab, "resume", conversation.id)
    return conversation.add(*said)


def test_the_words_that_were_resumed_outlast_a_compaction_and_reach_the_next_resume(project):
    yesterday(project)
    today = resuming(project, [("owner", "Now the refunds report"), ("agent", "It is written.")])
    handover = after_summary(project, today)
    assert handover.index("Never touch HISTORY.rst") < handover.index("Now the refunds report")
    assert "pytest -q tests/totals" not in handover
    tomorrow = resuming(project, [("owner", "And now the invoices"), ("agent", "Done.")])
    assert all(it in after_summary(project, tomorrow) for it in ("HISTORY.rst", "refunds report", "the invoices"))
    assert project.traces("HISTORY.rst") == []


def test_a_session_that_did_not_resume_gets_none_of_the_earlier_words(project):
    yesterday(project)
    today = yesterday(project, said=[("owner", "Now the refunds report"), ("agent", "It is written.")])
    assert "refunds report" in (handover := after_summary(project, today)) and "HISTORY" not in handover


@pytest.mark.parametrize("then", ["setting", "tranche", "omission"])
def test_words_that_were_resumed_are_closed_again_when_the_owner_closes_them(project, then):
    earlier = yesterday(project)
    today = resuming(project, [("owner", "Now the refunds report"), ("agent", "It is written.")])
    project.write(f"- {DAY[0][1]}\n{ORDERS}", session=None)
    if then == "setting":
        project.configure('conversations = "session"')
    elif then == "tranche":
        on_tranche(project, earlier)
    else:
        project.verb("omit", None, tranche="orders", number=1)
    assert "refunds report" in (handover := after_summary(project, today)) and "HISTORY" not in handover


def test_what_the_earlier_session_says_after_it_was_resumed_is_not_taken_over(project):
    earlier = yesterday(project)
    today = resuming(project, [("owner", "Now the refunds report"), ("agent", "It is written.")])
    time.sleep(1.1)
    earlier.add(("owner", "Meanwhile, feed the wombat"), ("agent", "Fed."))
    assert "HISTORY" in (handover := after_summary(project, today)) and "wombat" not in handover


def test_where_the_host_records_no_branch_gits_reflog_tells(project):
    conversation = yesterday(project, Pi)
    os.utime(conversation.path, (time.time() - 60,) * 2)
    project.git("checkout", "-qb", "docs")
    assert "No earlier session" in as_agent(project, "resume", host="pi")
    project.git("checkout", "-q", "main")
    assert "(pi) had no notes" in as_agent(project, "resume", host="pi")


def test_a_late_start_points_to_the_earlier_session_and_resume_then_gives_both(project):
    yesterday(project)
    assert "where that stopped" in (started := as_agent(project, "start", tranche="cents")) and "HISTORY" not in started
    assert "HISTORY.rst" in (resumed := as_agent(project, "resume")) and "## Live state" in resumed


def test_a_new_interactive_session_gets_one_line_with_none_of_the_text(project):
    assert new_session(project, session="first") == ("", "")
    conversation = yesterday(project)
    for_agent, for_owner = new_session(project)
    assert "resume" in for_agent and "resume" in for_owner and "\n" not in for_agent and "cents" not in for_agent
    assert new_session(project, {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}, "headless") == ("", "")
    project.configure("follow_branch = false")
    assert new_session(project, session="off") == ("", "")
    project.configure("")
    os.utime(conversation.path, (time.time() - 8 * 86400,) * 2)
    assert new_session(project, session="late") == ("", "")


@pytest.mark.parametrize(
    ("line", "question"),
    [
        ("We dropped the refunds join because it doubled p99", "why did we drop the refunds join"),
        ("退款表的连接已经去掉，因为延迟翻倍", "为什么去掉了退款表的连接？"),
    ],
)
def test_a_question_finds_its_answer_in_notes_and_conversations_and_never_itself(project, line, question):
    project.write(f"{ORDERS}\n## Decisions\n- {line}\n", session=None)
    yesterday(project, said=[("owner", "go"), ("agent", f"So: {line}")])
    on_tranche(project, today := yesterday(project, said=[("owner", "hello"), ("agent", "hi"), ("owner", question)]))
    hits = project.verb("search", today.id, "agent", query=question, cwd=str(project.project))["data"]["hits"]
    assert [(hit["source"], line in hit["text"]) for hit in hits] == [("notes", True), ("conversation", True)]
