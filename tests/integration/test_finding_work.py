"""Work is found by its project and branch, wherever the repo is."""

import shutil

import pytest

from support.lab import STAGED_FILES, Lab, wait_for


@pytest.fixture
def started(served):
    """A tranche `main`, begun in the project."""
    (served.project / "src").mkdir()
    (served.project / "src/a.py").touch()
    served.git("init", "-q")
    served.git("add", ".")
    served.commit("the first of this project", ahead=-60)
    command(served, "start", served.project, "first")
    return served


def command(lab, words, folder, session="next"):
    return lab.mod("slash", session, arguments=words, origin="composer", cwd=str(folder))["text"]


def begin(lab, folder, session="new"):
    return "\n".join(lab.mod("begin", session, source="startup", cwd=str(folder))["log"])


@pytest.mark.parametrize("how", ["moved", "cloned", "cloned from the remote", "subfolder", "submodule"])
def test_a_bare_attach_finds_it(started, how):
    lab, there = started, started.home / "there"
    if how == "moved":
        shutil.move(lab.project, there)
        lab.project.mkdir()
    elif how == "subfolder":
        there = lab.project / "src"
    elif how == "submodule":
        lab.commit("a library", lab.home / "library")
        lab.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", lab.home / "library", "library")
        there = lab.project / "library"
    else:
        lab.git("clone", "-q", "--depth=1", f"file://{lab.project}", there)
    if how == "cloned from the remote":
        lab.git("remote", "add", "origin", "https://someone:s3cr3t@example.com/team/shop.git")
        lab.git("remote", "set-url", "origin", "git@example.com:team/shop", repo=there)
        lab.verb("set", "first", section="Live state", text="- pushed")
        assert lab.traces("s3cr3t", lab.root) == []
    assert "Attached to main" in command(lab, "attach", there)


def test_a_second_repo_gets_its_own_main_even_if_it_was_made_from_the_same_template(started):
    shutil.copytree(started.project, second := started.home / "second")
    assert "Started second-main" in command(started, "start", second)
    assert "Attached to second-main" in command(started, "start", second, "another")
    assert "Attached to main" in command(started, "start", started.project, "another")


@pytest.mark.parametrize("where", ["a sibling worktree", "a rebase"])
def test_a_write_in_passing_does_not_take_it_from_its_branch(started, where):
    lab = started
    lab.git("checkout", "-qb", "feature")
    command(lab, "start", lab.project, "second")
    if where == "a rebase":
        lab.commit("to be edited", ahead=0)
        lab.git("-c", "sequence.editor=sed -i s/^pick/edit/", "rebase", "-q", "-i", "--keep-empty", "HEAD~")
        lab.verb("set", None, "user", tranche="feature", section="Live state", text="- rebasing", cwd=str(lab.project))
        lab.git("rebase", "--continue")
    else:
        lab.git("worktree", "add", "-q", tree := lab.home / "tree", "main")
        lab.verb("log", None, "user", tranche="feature", entry="in passing", cwd=str(tree))
        assert "Attached to main" in command(lab, "attach", tree, "in-the-tree")
    assert "Attached to feature" in command(lab, "attach", lab.project)


def test_follow_branch_attaches_only_on_the_same_branch(started):
    started.configure("follow_branch = true")
    assert "Attached to main" in begin(started, started.project, "same")
    started.git("checkout", "-qb", "unrelated")
    assert "main (just now, from the branch main)" in begin(started, started.project)
    assert not (started.root / "sessions/new").exists()


@pytest.mark.parametrize("how", ["moved", "cloned"])
def test_in_another_folder_on_this_machine_the_count_starts_from_the_recorded_head(started, how):
    lab, elsewhere = started, started.home / "elsewhere"
    lab.verb("set", "first", "agent", section="Live state", text=f"- the work is in `{lab.project}`")
    wait_for(
        lambda: any(
            lab.git("rev-parse", "HEAD") in it.read_text() for it in lab.root.glob("main/.workface/*.repos.json")
        )
    )
    if how == "moved":
        lab.project.rename(elsewhere)
    else:
        lab.git("clone", "-q", lab.project, elsewhere)
    lab.project = elsewhere
    for number in range(2):
        lab.commit(f"dated before the notes {number}", ahead=-40)
    text = wait_for(lambda: "answered yet" not in (text := lab.mod("summarized", "first")["context"]) and text)
    assert "2 commits since" in text


@pytest.mark.parametrize("clone", ["ahead", "behind"])
def test_on_another_machine_the_count_and_the_paths_are_this_clones(started, tmp_path, clone):
    lab, other = started, Lab(tmp_path / "other")
    lab.git("clone", "-q", lab.project, other.project)
    written_at = lab.commit("not pushed", ahead=-50)
    notes = f"- HEAD {written_at[:7]}\n- `{lab.project}` has `{lab.project}/src/a.py`"
    lab.verb("set", "first", "agent", section="Live state", text=notes)
    for number in range(5):
        lab.commit(f"later {number}", ahead=-40)
    if clone == "ahead":
        lab.git("pull", "-q", repo=other.project)
    lab.verb("status", "first")
    shutil.copytree(lab.root / "main", other.root / "main", ignore=STAGED_FILES, copy_function=shutil.copy)
    shutil.rmtree(lab.project)
    try:
        text = wait_for(lambda: "answered yet" not in (text := other.run("check", check=False).stdout) and text)
        assert "is gone" not in text
        if clone == "ahead":
            assert "5 commits after the notes" in text
        else:
            assert f"this clone lacks the commit {written_at[:7]}" in text
            assert other.json("status")["commits_since"] is None
    finally:
        other.close()
