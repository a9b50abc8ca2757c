"""Runs the commands in docs/recipes.md as they are written."""

import os
import pty
import re
import subprocess

import pytest

from support.lab import REPO, Lab
from support.machines import bare_repository
from support.notes import FACT, HINT_LINE, ORDERS
from support.routes import on

RECIPES = (REPO / "docs/recipes.md").read_text("utf-8")


def blocks(title):
    section = RECIPES.partition(f"\n## {title}\n")[2].partition("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def run(lab, script, answer=None):
    """With an answer, its input is a terminal in which that has been typed."""
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    options = {"stdin": theirs if answer else subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 180}
    done = subprocess.run(["sh", "-ec", script], env=lab.env, cwd=lab.project, **options)
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def elsewhere(lab):
    """Another home, with the same project. The first has cut a line and added a note."""
    lab.commit(ahead=-60)
    lab.write(ORDERS, session=None)
    lab.in_terminal("omit", HINT_LINE, "-t", "orders")
    lab.in_terminal("note", "keep the old column", "-t", "orders")
    other = Lab(lab.folder, home="second")
    yield other
    other.close()


def test_ci(host):
    (host.lab.project / "PLAN.md").write_text("# Plan\n\n1. Round half to even\n")
    run(host.lab, *blocks("In CI, or a loop"))
    assert ["Round half to even" in request.text for request in host.api.of("main")] == [True, True]
    assert (host.lab.project / "progress.md").read_text() == "# Plan\n\n1. Round half to even\n"


def test_worktrees(lab):
    lab.commit(ahead=-60)
    assert "project (worktree shop-refunds) on refunds" in run(lab, *blocks("Worktrees"))


def test_a_devcontainer(lab, elsewhere):
    elsewhere.root.symlink_to(lab.root)  # for the mount
    shown = run(elsewhere, *blocks("A devcontainer"))
    assert re.search("⊘.*marmalade", shown) and re.search("keep the old column.*unverified", shown)


def with_origin(*labs):
    """Gives each machine but the first a project folder of its own, and all the same remote."""
    remote = bare_repository(labs[0])
    for lab in labs[1:]:
        lab.project = lab.home / "shop"
    for lab in labs:
        lab.commit(ahead=-60)
        lab.git("remote", "add", "origin", remote)


def test_a_second_machine_and_a_teammate(lab, elsewhere, machine):
    with_origin(lab, elsewhere, teammate := machine("teammate"))
    send, fetch = blocks("A second machine")
    run(lab, send, answer="y")
    assert "orders · " in run(elsewhere, fetch, answer="y")
    handover = elsewhere.run("preview", "-t", "orders").stdout
    assert "keep the old column ⟨owner" in handover and "marmalade" not in handover
    run(teammate, *blocks("A teammate"))
    run(lab, "workface sync orders")
    assert "— Took over the backfill" in lab.notes().read_text()


def test_a_cloud_job(host, machine):
    with_origin(host.lab, owners := machine("owner"))
    owners.write(ORDERS, session=None)
    run(owners, "workface sync orders --remote origin --yes")
    *before, last = blocks("A cloud or CI job")[0].splitlines()
    run(host.lab, "\n".join([*before, "workface log the step is done -t orders", last]))
    run(owners, "workface sync orders")
    assert FACT in host.api.of("main")[0].text and "— the step is done" in owners.notes().read_text()


@on("codex")
def test_changing_hosts(driver):
    driver.lab.commit(ahead=-60)
    run(driver.lab, "".join(blocks("Changing hosts")))
    assert FACT in driver.sent and "carry on" in driver.sent
    assert "settings" not in driver.lab.unwell() and "all" in (driver.lab.root / "config.toml").read_text()
