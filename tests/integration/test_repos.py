"""Commits since, and the reality check, on real repos."""

import os
import shutil
import time

import pytest

from support.lab import is_alive, wait_for
from support.notes import ORDERS


def status(lab):
    """Once git has answered, which on a busy machine can take longer than the daemon waits."""

    def known():
        found = lab.verb("status", cwd=str(lab.project))["data"]
        return found["commits_since"] is not None and found

    return wait_for(known)


def count(lab):
    return status(lab)["commits_since"]


def findings(lab):
    status(lab)
    return [(found["kind"], found["line"]) for found in lab.verb("check", cwd=str(lab.project))["data"]["findings"]]


def backdate(path, seconds=600):
    os.utime(path, (time.time() - seconds,) * 2)


def test_the_repos_are_the_sessions_own_and_those_that_the_notes_name(served):
    spaced, unnamed = served.home / "my repo", served.home / "unnamed"
    for repo in (served.project, spaced, unnamed):
        served.commit(f"before, in {repo}", repo, ahead=-60)
        served.commit(f"after, in {repo}", repo)
    served.write(f"- `~/my repo/src/not yet.py` and `{spaced}`, but not {unnamed}\n")
    assert count(served) == 2


def test_dates_out_of_order_are_all_counted(served):
    served.write(ORDERS)
    for ahead in (60, -600, 61, -500, 62):
        served.commit(ahead=ahead)
    assert count(served) == 3


def test_worktrees_share_their_commits(served):
    served.write(f"- `{served.home}/tree`\n")
    served.commit("shared")
    served.git("worktree", "add", "-q", served.home / "tree")
    assert count(served) == 1
    served.commit("only there", served.home / "tree")
    assert count(served) == 2


def test_logging_does_not_reset_the_count_but_a_new_live_state_does(served):
    backdate(served.write(ORDERS))
    served.commit(ahead=-60)
    served.verb("log", entry="x")
    served.verb("note", text="x")
    served.verb("archive", summary="x", keep=0)
    served.run("daemon", "stop")
    assert count(served) == 1 and status(served)["age_seconds"] < 300
    served.verb("set", session=None, tranche="orders", section="Live state", text="- new")
    assert count(served) == 0


def test_every_way_that_head_moves_is_seen(served):
    served.write(ORDERS)
    served.git("init", "-q")
    assert count(served) == 0
    first = served.commit("one")
    served.commit("two")
    served.git("pack-refs", "--all")
    assert count(served) == 2
    served.git("reset", "-q", "--soft", first)
    served.git("pack-refs", "--all")
    assert count(served) == 1
    served.git("checkout", "-q", "--detach")
    served.commit("three")
    assert count(served) == 2 and "on a detached HEAD" in served.handover()


def test_a_sha256_repo_is_counted(served):
    served.write(ORDERS)
    served.git("init", "-q", "--object-format=sha256")
    served.commit()
    assert count(served) == 1


def test_git_runs_only_when_a_head_has_moved(served):
    served.write(ORDERS)
    served.commit()
    served.stand_in("git", f'echo >> "{served.folder}/calls"; exec "{shutil.which("git")}" "$@"')
    for _ in range(20):
        assert count(served) == 1
    assert (served.folder / "calls").read_text() == "\n"


@pytest.mark.parametrize(("commits", "shown"), [(1000, "1000 commits since"), (1001, "1000+ commits since")])
def test_the_count_stops_at_a_thousand(served, commits, shown):
    served.many_commits(commits, served.home / "big", start=time.time() + 60)
    served.write("- `~/big`\n")
    assert count(served) == 1000 and shown in served.verb("status")["text"]
    assert served.handover().count(" commit ") == 10


def test_repos_past_sixteen_are_named_as_not_counted(served):
    for number in range(17):
        served.commit(f"in {number}", served.home / f"r{number}")
    served.write("".join(f"- `~/r{number}`\n" for number in range(17)))
    assert count(served) == 16 and f"past the limit of 16 repos: {served.home}/r16." in served.handover()


def test_notes_that_are_true_get_no_remarks(served):
    head = served.commit(ahead=-60)
    (served.home / "real.py").touch()
    (served.home / "My Project").mkdir()
    served.write(f"""## Live state
- HEAD {head[:9]}, remote at 1a2b3c4
- `~/real.py:12` `~/real.py:3-9` `~/real.py#L4` `~/real.py::test_a` `~/real.py --flag`
- `~/real.py:L12-L30` `~/real.py:12, 40` `~/real.py:12: error` `~/My\\ Project` `~/My Project && make`
- `~/*.log` `~/<name>/x` `~/{{a,b}}` `~/$NAME` `/tmp/...` `~/no/such/folder`
- `/workface` `/compact now` `/api/users` `https://a.example/b`
## Log
- 2026-01-01 HEAD 1a2b3c4, removed `~/old`
""")
    assert findings(served) == [] and "Checked just now" not in served.handover()
    assert served.run("check", "--tranche", "orders").returncode == 0


def test_notes_that_are_behind_are_told_so_and_stay_verbatim(served):
    old = served.commit("old", ahead=-60)
    (served.home / "gone.py").touch()
    served.write(notes := f"## Live state\n- HEAD {old[:7]}\n- see `~/gone.py:12`\n")
    assert findings(served) == []
    (served.home / "gone.py").unlink()
    new = served.commit("the \x1b[31mnewest work")
    assert findings(served) == [("head", 2), ("path", 3), ("behind", None)]
    facts = served.handover().partition(notes)[0]
    assert facts.count(f"is on main at {new[:7]}") == 1 and f'Line 2 says "HEAD {old[:7]}", but' in facts
    assert f"is on main at {new[:7]}, 1 commit after the notes:\n    {new[:7]} the ␛[31mnewest work" in facts
    checked = served.run("check", "--tranche", "orders", check=False)
    assert checked.returncode == 1 and checked.stdout.strip() in facts


def test_a_short_sha_may_have_no_letter(served):
    while not (head := served.commit(os.urandom(4).hex(), ahead=-60))[:7].isdigit():
        pass
    served.write(
        f"## Live state\n- HEAD {head[:7]}, remote at 1a2b3c4\n- HEAD is at 9764915\n- HEAD: see run 8841207\n"
    )
    assert findings(served) == [("clone behind", 3)]


@pytest.mark.parametrize("ref", ["", "1" * 40])
def test_a_broken_head_is_unknown_and_not_zero(served, ref):
    served.write(ORDERS)
    served.commit()
    (served.project / ".git/refs/heads/main").write_text(ref)
    wait_for(lambda: "leads to no commit" in served.handover())


def test_an_omitted_line_is_not_quoted_by_the_reality_check(served):
    served.commit("x", served.home / "private")
    served.write("## Live state\n- HEAD 1a2b3c4 in `~/private`, see `~/private-notes`\n")
    served.verb("omit", number=2)
    status(served)
    assert "private" not in served.handover().partition("<notes")[2] and "1a2b3c4" not in served.handover()


@pytest.mark.parametrize(
    ("script", "reason"),
    [("exit 127", "git is not on PATH"), ("echo 'fatal: dubious ownership' >&2; exit 128", "dubious ownership")],
)
def test_when_git_cannot_say_the_count_is_unknown(served, script, reason):
    served.write(ORDERS)
    served.commit()
    served.stand_in("git", script)
    wait_for(lambda: reason in served.handover())
    assert "commits since unknown" in served.handover() and "Unchecked: the HEAD on file line 4" in served.handover()
    assert served.json("status", "--tranche", "orders")["commits_since"] is None


def test_with_no_git_on_path_the_daemon_still_serves(lab):
    lab.write(ORDERS)
    lab.commit()
    lab.start_daemon(env={"PATH": str(lab.stand_ins)})
    wait_for(lambda: "git is not on PATH" in lab.handover())


def test_a_repo_cannot_make_us_run_its_programs(served):
    served.write(ORDERS)
    served.commit()
    served.stand_in("trap", f'touch "{served.folder}/ran"')
    for key, value in (("core.fsmonitor", "trap"), ("gpg.program", "trap"), ("log.showSignature", "true")):
        served.git("config", key, str(served.stand_ins / value) if value == "trap" else value)
    assert count(served) == 1 and not (served.folder / "ran").exists()


@pytest.mark.parametrize("ending", ["deadline", "daemon-killed"])
def test_a_hanging_git_is_bounded_and_does_not_outlive_its_deadline_or_the_daemon(served, ending):
    repos = [served.home / f"r{number}" for number in range(4 if ending == "deadline" else 8)]
    for repo in repos:
        served.commit(repo=repo)
    served.stand_in("git", "sleep 600")
    served.write("".join(f"- `{repo}`\n" for repo in repos))
    for _ in range(5):
        assert "commits since unknown" in served.verb("preview")["text"]
    daemon = served.daemon()
    sleepers = wait_for(lambda: len(found := [p for p in daemon.children(True) if p.name() == "sleep"]) >= 4 and found)
    assert len(sleepers) == 4
    if ending == "daemon-killed":
        daemon.kill()
    wait_for(lambda: not any(map(is_alive, sleepers)))
    if ending == "deadline":
        wait_for(lambda: not daemon.children() and "did not answer in 5 s" in served.verb("preview")["text"])


@pytest.mark.parametrize("locked", ["", "repo", "repo/.git"])
def test_a_repo_that_we_may_not_read_is_unknown_and_not_zero(lab, locked):
    lab.commit(repo=lab.home / "Documents/repo")
    lab.write("- `~/Documents/repo/src`\n")
    lab.forbid_daemon()
    lab.obey_file_modes()
    (folder := lab.home / "Documents" / locked).chmod(0)
    handover = lab.handover()
    folder.chmod(0o755)
    assert "commits since unknown" in handover and f"Unchecked: {lab.home}/Documents" in handover
