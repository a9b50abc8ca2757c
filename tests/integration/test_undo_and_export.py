"""Whose write `undo` takes back, and what `export` gives to a pull request."""

import subprocess

import pytest

from support.lab import SESSION
from support.machines import sync
from support.notes import ORDERS


@pytest.fixture
def two(served):
    served.write(ORDERS)
    served.mark("other", str(served.notes()))
    for session in (SESSION, "other"):
        served.handover(session)
    return served


def test_an_agents_bare_undo_takes_back_its_own_write_and_keeps_later_ones(two):
    two.verb("set", actor="agent", section="Policies", text="- mine")
    two.verb("add", "other", actor="agent", section="Live state", text="- theirs")
    two.verb("log", "other", actor="agent", entry="their entry")
    said = two.verb("undo", actor="agent")["text"]
    notes = two.notes().read_text()
    assert "your own last write" in said and "another session" in said
    assert "- mine" not in notes and all(it in notes for it in ("dry run first", "- theirs", "their entry"))
    assert "by this session" in two.verb("undo", actor="agent")["text"] and "- mine" in two.notes().read_text()


def test_it_takes_back_nothing_of_anothers_and_the_owner_hears_whose_write_went(two):
    two.verb("set", "other", actor="agent", section="Policies", text="- theirs")
    assert "The last was by another session" in two.refusal("undo", actor="agent")
    two.verb("set", None, tranche="orders", section="Policies", text="- the owner's")
    assert "since been changed by the owner" in two.refusal("undo", "other", actor="agent")
    assert "was by the owner" in two.verb("undo")["text"] and "- theirs" in two.notes().read_text()


@pytest.mark.parametrize("branch", ["main", "cents"])
def test_export_has_paths_relative_to_their_repo_and_ends_with_the_works_commits(served, branch):
    served.project = served.home / "project"
    served.commit("before the work", ahead=-3600)
    served.commit("elsewhere", served.home / "api", ahead=-3600)
    served.git("checkout", "-qB", branch)
    served.run("start", "orders")
    project, home = served.project, served.home
    text = f"Repos: `{project}`, `~/api`\n`{project}/a.py:3`, ~/project/b.py, {home}/api/c.py, {project}-old/d, {home}."
    served.run("set", "-t", "orders", input=text)
    first, second = served.commit("Add cents"), served.commit("Drop \x1b[31mfloats")
    exported = served.run("export", "orders").stdout
    assert "Repos: `project`, `api`\n`a.py:3`, b.py, api/c.py, ~/project-old/d, ~.\n" in exported
    assert exported.endswith(f"\n\n## Commits\n- {first[:7]} Add cents\n- {second[:7]} Drop ␛[31mfloats\n")


@pytest.mark.parametrize("words", ["export orders", "show orders", "list --json", "log x -t orders", "--help"])
def test_a_full_disk_under_the_output_is_one_line(two, words):
    with open("/dev/full", "w") as full:
        done = subprocess.run([*two.workface, *words.split()], env=two.env, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"workface: The output was not written: No space left on device.\n")


def test_export_on_a_second_machine_has_no_path_of_the_first(laptop, desk):
    laptop.commit()
    text = f"- `{laptop.project}/a.py` and {laptop.home}/b"
    laptop.verb("set", section="Links", text=text, cwd=str(laptop.project))
    sync(laptop, desk)
    laptop.project.rename(laptop.folder / "gone")
    desk.project = desk.home
    assert "- `a.py` and ~/b\n" in desk.run("export", "orders").stdout
