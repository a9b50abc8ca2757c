"""`sync`: a tranche follows its owner, and two sides' changes merge."""

import os
import pty
import random
import re
import shutil
from contextlib import closing

import pytest

from support.lab import STAGED_FILES, payload
from support.machines import bare_repository, sync
from support.notes import FACT, HINT_LINE, ORDERS
from workfaced.notes.mark import OWNER_MARK


def test_the_first_push_says_what_goes_and_asks_and_makes_no_branch(served, machine):
    served.commit(ahead=-100)
    served.git("remote", "add", "origin", remote := bare_repository(served))
    served.git("push", "-q", "origin", "main")
    served.verb("start", actor="agent", tranche="orders", cwd=str(served.project))
    served.verb("set", None, tranche="orders", section="Live state", text="- cut me", cwd=str(served.project))
    served.verb("omit", number=served.notes().read_text().split("\n").index("- cut me") + 1)
    asked = served.run("sync", "orders", "--remote", "origin", check=False)
    assert asked.returncode == 1 and "1 omitted line" in asked.stdout and "for good" in asked.stdout
    assert "No tranche has a remote" in served.refused("sync", "--all")
    served.run("sync", "--all", "--remote", "origin", "--yes")
    assert "workface" not in served.git("ls-remote", "origin")
    served.run("sync", "--remote", "origin", "--yes")
    assert re.findall(r"refs/\w+", served.git("ls-remote", "origin")) == ["refs/heads", "refs/workface"]
    assert "the same here" in served.run("sync").stdout
    served.commit("after the notes", ahead=-50)
    served.git("push", "-q", "origin", "main")

    other = machine("other")
    other.git("clone", "-q", remote, other.project)
    other.run("sync", "--all", "--remote", "origin")
    handover = other.verb("attach", actor="agent", cwd=str(other.project))["handover"]
    assert "cut me" not in handover and other.json("status")["commits_since"] == 1


def test_both_sides_changes_merge_and_a_running_agent_hears_where_they_came_from(laptop, desk):
    laptop.verb("resume", actor="agent")
    for lab, word in ((desk, "desk"), (laptop, "laptop")):
        lab.verb("log", None, tranche="orders", entry=f"from the {word}")
        lab.verb("set", None, tranche="orders", section="Policies", text=f"- the {word} rule")
    before = laptop.notes().read_text()
    assert "both versions stand" in sync(desk, laptop, desk)
    notes = laptop.notes().read_text()
    assert notes == desk.notes().read_text() and "<<<" not in notes and "from Dana on" in notes
    assert all(notes.count(text) == 1 for text in ("from the desk", "from the laptop", "desk rule", "laptop rule"))
    update = laptop.hook(payload("PostToolBatch"))
    assert f"a sync with {laptop.remote}" in update and "Changed in two places" in update
    assert "Two versions" in laptop.compact()[1]
    laptop.run("undo", "--tranche", "orders")
    assert laptop.notes().read_text() == before


def test_omissions_apply_at_once_and_a_note_is_unverified_until_the_owner_says_yes(laptop, desk):
    desk.verb("omit", number=HINT_LINE)
    desk.verb("note", text="keep the column")
    sync(desk)
    laptop.run("sync", "orders", "--yes")
    assert "marmalade" not in (sent := laptop.handover()) and "from: Dana" in sent and OWNER_MARK not in sent
    ours, theirs = pty.openpty()
    os.write(ours, b"y\n")
    assert "(from Dana" in laptop.run("sync", "orders", stdin=theirs).stdout
    os.close(ours)
    os.close(theirs)
    assert f"keep the column{OWNER_MARK}" in laptop.handover()


def test_what_was_not_sent_is_shown_and_an_old_sync_is_mentioned_at_attach(laptop):
    assert "not sent" not in laptop.run("list").stdout
    laptop.verb("log", entry="news")
    assert "not sent" in laptop.run("list").stdout and "not sent" in laptop.send("panel", {"name": "orders"})[1]
    sync(laptop)
    assert not laptop.json("list")[0]["unsent"] and not laptop.verb("attach", "a", tranche="orders")["warnings"]
    with closing(laptop.database()) as database:
        database.execute("UPDATE syncs SET time = time - 86400")
    assert "last synced on" in laptop.verb("attach", "b", tranche="orders")["warnings"][0]


def test_done_and_rename_travel_and_delete_does_not(laptop, desk):
    desk.run("rename", "orders", "sales")
    desk.run("done", "sales")
    sync(desk, laptop)
    assert [(it["tranche"], it["done"]) for it in laptop.json("list", "--all")] == [("sales", True)]
    assert FACT in laptop.handover()
    assert str(laptop.remote) in desk.run("delete", "sales", "--yes").stdout
    sync(laptop)
    desk.run("sync", "sales", "--remote", laptop.remote)
    assert desk.notes("sales").read_text() == laptop.notes("sales").read_text()


def test_two_tranches_with_one_name_are_never_merged(laptop, machine):
    other = machine("other")
    other.run("start", "orders")
    before = other.notes().read_text()
    for args in (["orders"], ["--all"]):
        assert "another tranche named" in other.refused("sync", *args, "--remote", laptop.remote, "--yes")
    assert other.notes().read_text() == before


@pytest.mark.parametrize("has_id", [True, False])
def test_a_copy_that_was_carried_over_by_hand_merges(laptop, machine, has_id):
    other = machine("other")
    shutil.copytree(
        laptop.notes().parent, other.notes().parent, ignore=STAGED_FILES if has_id else shutil.ignore_patterns(".*")
    )
    for lab, word in ((laptop, "here"), (other, "there")):
        lab.run("log", f"logged {word}", "--tranche", "orders")
        lab.run("sync", "orders", "--remote", laptop.remote)
    sync(laptop)
    notes = laptop.notes().read_text()
    assert notes == other.notes().read_text() and notes.startswith(ORDERS) and notes.count("logged") == 2


def test_a_branch_of_ours_works_and_any_other_is_refused(laptop, machine):
    laptop.commit()
    laptop.git("push", "-q", remote := bare_repository(laptop, "branches.git"), "main")
    assert "did not make" in laptop.refused("sync", "orders", "--remote", remote, "--branch", "main", "--yes")
    laptop.run("sync", "orders", "--remote", remote, "--branch", "notes/orders", "--yes")
    laptop.verb("log", entry="on the branch")
    laptop.run("sync", "orders")
    (other := machine("other")).run("sync", "orders", "--remote", remote, "--branch", "notes/orders")
    assert "on the branch" in other.notes().read_text() and "refs/workface" not in laptop.git("ls-remote", remote)


def test_all_asks_the_remote_once_for_what_is_unchanged(laptop):
    laptop.write(ORDERS, "second")
    laptop.run("sync", "second", "--remote", laptop.remote, "--yes")
    laptop.run("sync", "--all", env={"GIT_TRACE": str(trace := laptop.folder / "trace")})
    assert len(re.findall(r"built-in: git (?:upload|receive)-pack", trace.read_text())) == 1


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.matrix) for seed in range(2, 6))])
def test_three_machines_converge_with_nothing_lost_or_doubled(laptop, desk, machine, seed):
    third = machine("third")
    third.run("sync", "orders", "--remote", laptop.remote)
    labs, chance, written, omitted = [laptop, desk, third], random.Random(seed), [], []
    for step in range(60):
        lab, word = chance.choice(labs), f"word{step}x"
        match chance.choice(["log", "log", "add", "archive", "omit", "sync", "sync"]):
            case "log":
                lab.verb("log", None, tranche="orders", entry=word)
                written.append(word)
            case "add":
                lab.verb("add", None, tranche="orders", section=chance.choice(["Decisions", "Next"]), text=f"- {word}")
                written.append(word)
            case "archive":
                lab.verb("archive", None, tranche="orders", summary="older", keep=chance.randrange(3))
            case "omit":
                lines = [
                    (n, it[2:])
                    for n, it in enumerate(lab.notes().read_text().split("\n"), 1)
                    if it.startswith("- word")
                ]
                for number, text in chance.sample(lines, min(len(lines), 1)):
                    lab.verb("omit", None, tranche="orders", number=number)
                    omitted.append(text)
            case "sync":
                sync(lab)
    sync(*labs, *labs[:2])
    assert len({lab.notes().read_bytes() for lab in labs}) == 1
    for lab in labs:
        everything = "".join(path.read_text() for path in (lab.notes(), *lab.root.glob("orders/log/2*.md")))
        assert [word for word in (*written, "dry run on staging") if everything.count(word) != 1] == []
        handover = lab.verb("preview", None, tranche="orders")["text"]
        assert not any(word in handover for word in omitted) and "overwrite" not in handover
        index = lab.root / "orders/log/README.md"
        assert sorted(re.findall(r"- \[(.*?)\]", index.read_text())) == sorted(
            it.name for it in index.parent.glob("2*")
        )
