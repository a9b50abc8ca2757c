"""A branch's tranche attaches by itself, for as long as the branch goes on."""

import json
import shutil
from contextlib import closing

import pytest

from support.lab import STAGED_FILES, Lab, payload, wait_for
from support.reading import copies

AT_A_PROMPT = {"CLAUDE_CODE_SESSION_ATTENDED": "1"}


@pytest.fixture
def branch(served):
    served.commit()
    served.git("checkout", "-qb", "cents")
    served.run("start")
    # The daemon records the branch after its reply, and a test may kill it at once.
    wait_for(lambda: any(served.root.glob("cents/.workface/*.repos.json")))
    served.run("list")
    return served


def begin(lab, session, env=AT_A_PROMPT):
    """Returns whether it got notes, and what the owner was told."""
    reply = json.loads(
        lab.hook(payload("SessionStart-startup", session_id=session, cwd=str(lab.project)), env=lab.env | env) or "{}"
    )
    return bool(copies(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))), reply.get(
        "systemMessage", ""
    )


def test_an_interactive_session_attaches_and_a_headless_one_is_offered(branch):
    has_notes, told = begin(branch, "person")
    assert has_notes and "/workface detach" in told
    has_notes, told = begin(branch, "script", env={})
    assert not has_notes and "Notes are kept here" in told


def test_the_default_branch_is_the_one_that_origin_names(branch):
    branch.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/cents")
    assert not begin(branch, "person")[0]


def test_a_bare_start_joins_the_branchs_tranche_whatever_its_name(branch):
    branch.run("rename", "cents", "money")
    assert "Attached to money" in branch.verb("start", "second", cwd=str(branch.project))["text"]


def test_a_tranche_from_another_machine_waits_for_the_owners_first_attach(branch):
    branch.verb("status", None, tranche="cents")
    with closing(Lab(branch.folder / "other", forks=True)) as other:
        other.start_daemon()
        other.git("clone", "-q", branch.project, other.project)
        other.git("remote", "set-head", "origin", "main")
        shutil.copytree(branch.root / "cents", other.root / "cents", ignore=STAGED_FILES)
        other.verb("attach", "its-agent", "agent", tranche="cents", cwd=str(other.project))
        assert not begin(other, "first")[0]
        other.verb("attach", "first", tranche="cents")
        assert begin(other, "second")[0]


@pytest.mark.parametrize("how", ["merged", "deleted", "only begun"])
def test_once_the_branch_has_ended_nothing_attaches_and_done_is_suggested_once(branch, how):
    branch.forbid_daemon()
    if how != "only begun":
        branch.commit("its own")
    branch.git("checkout", "-q", "main")
    branch.git(*(("branch", "-qD", "cents") if how == "deleted" else ("merge", "-q", "cents")))
    told = []
    for number in range(3):
        told.append("workface done cents" in begin(branch, f"on-main-{number}")[1])
        branch.wait_until_still()
    branch.git("checkout", "-qB", "cents")
    has_ended = how != "only begun"
    assert told == [False, has_ended, False] and begin(branch, "back")[0] != has_ended
