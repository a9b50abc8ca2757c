"""The hand-over says where the work really stands, whatever the agent forgot to write down."""

import os
import re
import subprocess
import time

import pytest

from support.lab import REPO, payload, wait_for
from support.notes import FACT, HINT_LINE, ORDERS, TOKEN
from support.transcripts import FORMATS, after_summary, attached

NEW_GIT = REPO / ".tools/git-2.51/bin"


def checked(lab, session="session-1"):
    """Returns `check`'s reply once git has answered."""

    def answered():
        reply = lab.verb("check", session, cwd=str(lab.project))
        return "answered yet" not in reply["text"] and reply

    return wait_for(answered)


def join(lab, session, folder, **more):
    return lab.mod("slash", session, arguments="attach orders", origin="composer", cwd=str(folder), **more)["context"]


def commits_since(lab, session):
    return wait_for(lambda: re.search(r"(\d+) commits? since", lab.verb("show", session)["text"]))[1]


def test_only_a_change_to_the_live_state_makes_the_notes_fresh(served):
    served.commit(ahead=-400_000)
    os.utime(served.write(ORDERS), (time.time() - 3.5 * 86400,) * 2)
    served.commit(ahead=-60)
    served.handover()
    served.verb("log", None, "user", tranche="orders", entry="from a script")
    served.verb("set", section="Decisions", text="- a decision")
    served.verb("add", section="Policies", text="- another")
    wait_for(lambda: "Live state written 3d ago, 1 commit since" in served.handover())
    status = served.verb("status")
    assert status["text"].endswith("3d old · 1 commit since") and status["data"]["age_seconds"] < 60
    served.verb("set", section="Live state", text="- all is well")
    assert "written just now, 0 commits since" in served.handover()


def test_one_sessions_write_leaves_the_count_of_anothers_worktree(served):
    served.commit(ahead=-60)
    served.git("worktree", "add", "-q", tree := served.home / "tree")
    served.write(ORDERS, session=None)
    join(served, "here", served.project)
    join(served, "there", tree)
    served.verb("set", "there", "agent", section="Live state", text="- one")
    served.commit("theirs", tree, ahead=0)
    served.commit("ours", ahead=0)
    for text in ("- two", "- three"):
        served.verb("resume", "here", "agent")
        served.verb("set", "here", "agent", section="Live state", text=text)
    assert (commits_since(served, "here"), commits_since(served, "there")) == ("0", "1")


def test_uncommitted_files_are_named_and_only_an_unfinished_merge_fails_the_check(served):
    def commit_file(text):
        (served.project / "a.py").write_text(text)
        served.git("add", "a.py")
        return served.commit(text, ahead=-60)

    served.commit(ahead=-60)
    served.git("checkout", "-qb", "side")
    commit_file("side")
    served.git("checkout", "-q", "main")
    head = commit_file("main")
    served.write("## Live state\n- tree clean\n")
    assert "Checked just now" not in served.handover()
    (served.project / "new \x1b[31m.txt").touch()
    reply = checked(served)
    assert (
        reply["data"]["ok"] and f"{served.project} (main at {head[:7]}) has 1 uncommitted file (new ␛" in reply["text"]
    )

    with pytest.raises(subprocess.CalledProcessError):
        served.git("merge", "side")
    assert not checked(served)["data"]["ok"]
    text = wait_for(lambda: "under way" in (text := served.handover()) and text)
    assert text.index("a merge under way, 1 conflicted file (a.py), 1 uncommitted") < text.index("<notes-")


def test_git_status_runs_nothing_of_the_repos_and_takes_no_lock(served):
    served.stand_in("trap", f'touch "{served.folder}/ran"; cat')
    trap = str(served.stand_ins / "trap")
    for repo in (served.project / "sub", served.project):
        served.commit(repo=repo, ahead=-60)
        (repo / ".gitattributes").write_text("a filter=x=y.z\nb filter=long\n")
        for name in "ab":
            (repo / name).write_text("old")
        served.git("add", ".", repo=repo)
        served.commit(repo=repo, ahead=-60)
    for repo in (served.project / "sub", served.project):
        (repo / ".git/included").write_text(f'[filter "long"]\nprocess = {trap}\nrequired = true\n')
        for key in ("core.fsmonitor", "filter.x=y.z.clean"):
            served.git("config", key, trap, repo=repo)
        served.git("config", "include.path", "included", repo=repo)
        (repo / ".git/hooks/post-index-change").symlink_to(trap)
        for name in "ab":
            (repo / name).write_text("new")
    served.write(ORDERS)
    index = (served.project / ".git/index").stat()
    assert "2 uncommitted files (a, b)" in checked(served)["text"] and not (served.folder / "ran").exists()
    assert (served.project / ".git/index").stat().st_ino == index.st_ino


def test_git_status_starts_with_the_compaction_never_for_a_turn_and_may_be_late(lab):
    lab.commit(ahead=-60)
    calls = lab.folder / "calls"
    gate = f'case "$*" in *--porcelain*) echo >>{calls}; while [ ! -e {lab.folder}/go ]; do sleep 0.02; done;; esac'
    lab.stand_in("git", f'{gate}; exec /usr/bin/git "$@"')
    lab.write(ORDERS)
    lab.start_daemon()
    lab.verb("status", cwd=str(lab.project))
    lab.mod("turn", tool="Bash")
    assert not calls.exists()
    lab.mod("compacting", characters=1)
    wait_for(calls.exists)
    text = lab.mod("summarized")["context"]
    assert FACT in text and "not checked" in text and calls.read_text() == "\n"
    (lab.folder / "go").touch()


@pytest.mark.parametrize("name", FORMATS)
def test_what_a_session_has_done_since_the_live_state_is_told_to_it_and_to_the_next(served, name):
    served.write(ORDERS, session=None)
    served.in_terminal("omit", HINT_LINE, "--tranche", "orders")
    talk = attached(served, name).add(("tool", "make too-early\n"))
    time.sleep(0.02)
    served.verb("set", None, tranche="orders", section="Live state", text="- 298 passed")
    time.sleep(0.02)
    secrets = f"echo {TOKEN} the staging password hint is marmalade"
    talk.add(
        ("tool", "workface log x\n"), ("tool", f"{secrets}\n"), ("tool", "pytest -k quokka\n8 FAILED"), ("agent", "hm")
    )
    text = after_summary(served, talk)
    assert re.search(r"oldest first:\n\[ok\] echo .*\n\[FAILED\] pytest -k quokka\n</activity", text)
    assert (
        not re.search(f"too-early.*</activity|workface log x|{TOKEN}|marmalade", text, re.DOTALL)
        and served.traces("quokka") == []
    )

    served.verb("detach", talk.id)
    assert "[FAILED] pytest -k quokka" in attached(served, name).handover


@pytest.mark.parametrize(
    ("setting", "own", "same_host", "other_host"),
    [
        ("", True, True, False),
        ("own_words = 0", False, False, False),
        ('conversations = "none"', False, False, False),
        ('conversations = "session"', True, False, False),
        ('conversations = "all"', True, True, True),
    ],
)
def test_the_settings_say_who_is_told_what_was_done(served, setting, own, same_host, other_host):
    served.configure(setting)
    served.write(ORDERS, session=None)
    for following, is_told in (("claude", same_host), ("pi", other_host)):
        talk = attached(served, "claude").add(("tool", "make quokka\n"), ("agent", "ok"))
        assert ("quokka" in after_summary(served, talk)) == own
        served.verb("detach", talk.id)
        text = attached(served, following).handover
        assert "went on working" in text and ("quokka" in text) == is_told


def test_trees_and_activity_together_stay_within_their_room(served):
    served.commit(ahead=-60)
    served.write("## Live state\n- fine\n", session=None)
    talk = attached(served, "claude")
    for number in range(300):
        (served.project / f"a-file-with-a-long-name-{number}.py").touch()
        talk.add(("tool", f"run {'x' * 500}\n"))
    text = wait_for(lambda: "300 uncommitted" in (text := after_summary(served, talk)) and text)
    assert "run xxx" in text and text.index("\n\n<notes-") - text.index(f"- {served.project} (") <= 1750


def test_a_short_answer_comes_with_the_end_of_the_question(served):
    served.write(ORDERS, session=None)
    question = "A long preamble. " * 100 + "A: drop the column, or B: keep it?"
    talk = attached(served, "claude").add(("agent", question), ("owner", "A."), ("agent", "Done, and all is well now."))
    talk.add(("owner", "a request that can well stand alone"), ("agent", "ok"))
    for _ in range(2):
        text = after_summary(served, talk)
        assert re.search(r">\n\[agent\] ….{200,300}keep it\?\n\[owner\] A.\n\[owner\] a request", text)


@pytest.mark.parametrize("since", ["nothing", "a log line", "the live state", "a rewind"])
def test_the_next_session_gets_the_latest_brief_while_it_stands(served, since):
    served.write(ORDERS, session=None)
    talk = attached(served, "claude").add(("owner", "work"), ("agent", "ok"))
    before = talk.last
    talk.add(("owner", "more"), ("summary", "THE-SUMMARY"))
    brief = {"type": "kept", "text": "validate() NOT fixed yet"}
    assert "Move what lasts" in served.mod("summarized", talk.id, transcript=talk.transcript, brief=brief)["context"]
    time.sleep(0.02)
    if since == "a rewind":
        talk.last = before
        talk.add(("owner", "another way"))
    elif since != "nothing":
        served.verb(
            "log" if "log" in since else "set", None, tranche="orders", entry="x", section="Live state", text="- x"
        )
    text = join(served, "tomorrow", served.project)
    is_delivered = bool(re.search(r"An earlier session's handoff brief of 20\d\d-.* is later.*\n.*\nvalidate", text))
    assert is_delivered == (since in ("nothing", "a log line"))
    assert "validate()" in served.verb("brief", "tomorrow")["text"]
    assert "validate()" not in served.refusal("brief", None, cwd=str(served.home))


def after_tool(lab, session):
    return lab.hook(payload("PostToolBatch", session_id=session))


def test_a_running_agent_hears_of_log_lines_omissions_and_done(served):
    served.write(ORDERS, session=None)
    for session in ("one", "two"):
        join(served, session, served.project)
    served.verb("log", "one", "agent", entry="DO NOT merge yet")
    assert "DO NOT merge yet" in after_tool(served, "two")

    for number in range(30):
        served.verb("log", "one", "agent", entry=f"event {number} {'x' * 200}")
    text = after_tool(served, "two")
    assert "event 29" in text and "event 0 " not in text and re.search(r"\d+ log lines added by .* did not fit", text)

    served.verb("omit", "two", number=HINT_LINE)
    text = after_tool(served, "two")
    assert "has cut lines 3, 4 of 'Live state" in text and "marmalade" not in text

    after_tool(served, "one")
    served.verb("done", "one", "agent")
    assert (
        "marked as done" in after_tool(served, "two") and after_tool(served, "two") == after_tool(served, "one") == ""
    )


def test_add_extends_a_section_and_set_says_what_it_removed(served):
    def tool(**arguments):
        return served.mod("tool", arguments=arguments)["answer"]["result"]

    path = served.write(ORDERS)
    served.handover()
    served.verb("omit", number=HINT_LINE)
    tool(action="add", section="Live state", text="plain words")
    tool(action="add", section="policies", text="- second\n- third")
    tool(action="add", section="Decisions", text="- made")
    assert "- dry run first\n- second\n- third\n\n## Decisions\n- made\n\n## Log" in path.read_text()
    assert "That removed 3 lines" in tool(action="set", section="Policies", text="- only this")
    tool(action="log", text="given as text")
    assert "plain words" in served.handover() and path.read_text().endswith("given as text\n")
    assert "`log` adds an entry" in served.refusal("add", section="Log", text="- x")


def test_subjects_are_read_whatever_the_repos_log_encoding(served):
    served.write(ORDERS)
    served.commit("Grüße")
    served.git("config", "i18n.logOutputEncoding", "UTF-16")
    assert "Grüße" in checked(served)["text"]


@pytest.mark.skipif(not NEW_GIT.exists(), reason="there is no git with reftable")
def test_a_reftable_repo_has_a_branch_and_its_reset_is_reported(lab):
    lab.env["PATH"] = f"{NEW_GIT}:{lab.env['PATH']}"

    def git(*args):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        subprocess.run([NEW_GIT / "git", *identity, *args], cwd=lab.project, env=lab.env, check=True)

    git("init", "-q", "--ref-format=reftable", "-b", "tables")
    for subject in ("one", "two"):
        git("commit", "-q", "--allow-empty", "-m", subject)
    lab.forbid_daemon()
    assert "Started tables" in lab.run("start").stdout
    git("reset", "-q", "--hard", "HEAD~")
    assert "a reset that dropped 1 commit" in lab.run("check", check=False).stdout


def test_after_a_reset_neither_the_first_line_nor_the_owners_words_let_the_notes_pass_for_fresh(served):
    served.commit(ahead=-90)
    served.commit(ahead=-60)
    served.write(ORDERS, session=None)
    talk = attached(served, "claude")
    served.verb("set", talk.id, "agent", section="Live state", text="- next: the backfill", cwd=str(served.project))
    served.git("reset", "-q", "--hard", "HEAD~1")
    talk.add(("owner", "drop that approach, we will use a view"), ("agent", "ok"), ("owner", "go on"), ("agent", "ok"))
    wait_for(lambda: "0 commits since, but HEAD has moved." in after_summary(served, talk))
    assert "The last is newer than the live state" in after_summary(served, talk)
    served.verb("set", talk.id, "agent", section="Live state", text="- next: the view", cwd=str(served.project))
    assert "newer than the live state" not in after_summary(served, talk)
