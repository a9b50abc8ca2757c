"""A tranche's folder that git, a sync tool or `tar` carries between machines."""

import json
import os
import shutil
import time
from contextlib import closing

import pytest

from support.lab import STAGED_FILES, wait_for
from support.notes import FACT, HINT_LINE, ORDERS
from workfaced.notes.choices import Item
from workfaced.notes.mark import OWNER_MARK

DECISION = "- Round half to even"


@pytest.fixture
def here(served):
    served.write(ORDERS)
    return served


@pytest.fixture
def there(here, machine):
    other = machine("there")
    other.mark("session-1", str(other.notes()))
    return other


def settle(lab):
    """The daemon writes some files after its reply, and before the next."""
    lab.verb("status")


def carry(source, target, copy=shutil.copy2):
    settle(source)
    shutil.copytree(
        source.notes().parent, target.notes().parent, ignore=STAGED_FILES, copy_function=copy, dirs_exist_ok=True
    )


def kinds(lab):
    return [
        finding["kind"] for finding in lab.verb("check")["data"]["findings"] if "the HEAD on" not in finding["text"]
    ]


def test_two_machines_each_omit_a_line_and_git_merges_them(here, there):
    here.git("init", "-q", repo=(folder := here.notes().parent))
    here.git("add", "-A", repo=folder)
    here.git("commit", "-qm", "notes", repo=folder)
    there.git("clone", "-q", folder, there.notes().parent)
    for lab, line in ((here, HINT_LINE), (there, 5)):
        lab.verb("omit", number=line)
        settle(lab)
        lab.git("add", "-A", repo=lab.notes().parent)
        lab.git("commit", "-qm", "omit", repo=lab.notes().parent)
    there.git("pull", "-q", "--no-rebase", "--no-edit", repo=there.notes().parent)
    here.git("pull", "-q", "--no-rebase", there.notes().parent, repo=folder)
    for lab in (here, there):
        for _ in range(2):
            assert "not pushed" in (sent := lab.handover()) and "marmalade" not in sent and FACT not in sent
        assert len(lab.verb("history")["data"]) == 1


def test_a_damaged_line_costs_only_itself_and_both_sides_hear_of_it(here, there):
    here.verb("omit", number=HINT_LINE)
    here.verb("omit", number=5)
    carry(here, there)
    (path,) = there.root.glob("orders/.workface/*.jsonl")
    path.write_text(path.read_text().replace('"omit":"- Backfill', '"omit":- Backfill'))
    for_agent, for_owner = there.compact()
    assert "marmalade" not in for_agent and "were not applied" in for_agent and "went without them" in for_owner


def test_looking_writes_nothing_into_the_folder(here):
    here.commit()
    for verb in ("status", "show", "check", "preview", "list", "history", "export", "resume"):
        here.verb(verb, cwd=str(here.project))
    here.verb("search", query="backfill")
    here.handover()
    settle(here)
    assert os.listdir(here.notes().parent) == ["workface.md"]


def test_a_long_silent_machines_file_is_taken_over_unverified(here):
    (ours := here.root / "orders/.workface").mkdir()
    for name, age in (("gone", 100), ("recent", 10)):
        lines = [{"time": time.time() - age * 86400}, {"note": f"- from {name}"}]
        (ours / f"{name}.choices.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    here.verb("omit", number=HINT_LINE)
    assert not (ours / "gone.choices.jsonl").exists() and (ours / "recent.choices.jsonl").exists()
    assert "from gone" in (sent := here.handover()) and OWNER_MARK not in sent


def test_both_sides_of_a_conflict_in_the_earlier_format_apply_and_are_kept(here):
    omissions = (Item("live state", f"- {FACT}"), Item("policies"))
    sides = [json.dumps([{"section": it.section, "line": it.line}]) for it in omissions]
    conflict = f'<<<<<<< HEAD\n"omissions": {sides[0]}\n=======\n"omissions": {sides[1]}\n>>>>>>> abc\n'
    here.notes().with_name(".workface.json").write_text(f'{{"format": 1,\n{conflict}}}')
    here.verb("omit", number=HINT_LINE)
    assert json.loads(here.notes().with_name(".workface.json").read_text()) == {"format": 2}
    assert here.verb("show")["data"]["omitted"] == 3


@pytest.mark.parametrize("sign", ["time", "lineage", "log"])
def test_an_older_copy_that_replaces_the_notes_is_reported_and_merged_back(here, there, sign):
    here.verb("log", entry="shared")
    carry(here, there)
    here.verb("add", section="Decisions", text=DECISION)
    if sign == "lineage":
        there.verb("add", section="Decisions", text="- Ship on Friday")
    elif sign == "log":
        there.verb("log", entry="elsewhere")
    arrived = there.notes().read_text()
    carry(there, here, shutil.copy2 if sign == "time" else shutil.copy)
    for_agent, for_owner = here.compact()
    assert "An older copy" in for_owner and DECISION in for_agent and kinds(here) == ["overwritten"]
    here.verb("log", entry="work goes on")
    assert "overwritten" in [it["kind"] for it in here.verb("show")["data"]["findings"]]
    here.verb("recover", actor="agent")
    lines = here.notes().read_text().splitlines()
    assert all(lines.count(line) == 1 for line in (DECISION, *filter(None, arrived.splitlines()))) and not kinds(here)


def test_a_loss_can_be_accepted(here):
    here.verb("status")
    written_at = here.notes().stat().st_mtime
    here.verb("add", section="Decisions", text=DECISION)
    os.utime(here.write(ORDERS), (written_at, written_at))
    assert kinds(here) == ["overwritten"]
    here.verb("recover", discard=True)
    assert not kinds(here) and DECISION not in here.notes().read_text()


@pytest.mark.parametrize("new", ["", "- Round half up\n"])
def test_a_deletion_in_an_editor_is_no_loss_even_of_the_newest_line(here, new):
    here.verb("add", section="Policies", text=DECISION)
    here.write(here.notes().read_text().replace(f"{DECISION}\n", new))
    assert not kinds(here)


def test_what_another_machine_removed_on_purpose_is_no_loss_whatever_its_clock_says(here, there):
    here.verb("add", section="Policies", text=DECISION)
    carry(here, there)
    there.verb("set", None, tranche="orders", section="Policies", text="- none")
    settle(there)
    os.utime(there.notes(), (1e9, 1e9))
    carry(there, here)
    assert not kinds(here)


@pytest.mark.parametrize(
    "name",
    ["workface.sync-conflict-20261001-101500-ABCDEFG.md", "workface (conflicted copy 2026-10-01).md", "workface 2.md"],
)
def test_a_conflict_copy_is_named(here, name):
    here.notes().with_name(name).write_text("- other")
    assert name in here.compact()[1] and kinds(here) == ["conflict"]


def test_archived_notes_that_arrive_before_their_chunk_have_lost_nothing(here, there):
    here.verb("log", entry="one")
    here.verb("log", entry="two")
    carry(here, there)
    there.verb("archive", summary="early days", keep=0)
    shutil.copy2(there.notes(), here.notes())
    assert kinds(here) == ["unchecked"] and "recover" not in here.handover()
    assert "No log line is missing" in here.verb("recover")["text"]
    carry(there, here)
    assert not kinds(here)


def test_the_folder_is_written_although_state_db_is_unusable(here):
    here.commit()
    with closing(here.database()) as database:
        database.execute("PRAGMA user_version = 99")
    here.verb("log", entry="still here", cwd=str(here.project))
    wait_for(lambda: any(str(here.project) in it.read_text() for it in here.root.glob("orders/.workface/*.repos.json")))


def test_the_panel_has_all_that_check_finds(here):
    here.commit()
    (here.project / "new.py").touch()
    here.verb("log", entry="soon lost", cwd=str(here.project))
    here.write(ORDERS)
    content = json.loads(here.send("panel", {"name": "orders", "cwd": str(here.project)})[1])
    assert {it["kind"] for it in content["tranche"]["view"]["findings"]} >= {"uncommitted", "lost"}
