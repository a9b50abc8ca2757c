"""The reality check against what was recorded at the write; and notes that are damaged or too large."""

import json
import os
import re
import sqlite3
import stat
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from support.lab import payload, wait_for
from support.notes import FACT, ORDERS, sample, with_entries


def commit(lab, subject="work"):
    """Its date says nothing of when it was made."""
    return lab.commit(subject, ahead=-3600)


def keep(lab, text, section="Live state"):
    lab.verb("set", session=None, tranche="orders", section=section, text=text, cwd=str(lab.project))


def check(lab):
    def answered():
        return "not answered" not in (text := lab.verb("check", cwd=str(lab.project))["text"]) and text

    return wait_for(answered)


@pytest.fixture
def kept(served):
    served.write("# orders\n")
    for subject in "abc":
        served.head = commit(served, subject)
    keep(served, f"- HEAD {served.head[:9]}")
    return served


def test_when_all_is_well_it_says_what_it_checked(kept):
    assert check(kept) == "Checked 1 repo, 1 HEAD claim: no change since the live state was written, just now."


def test_a_reset(kept):
    kept.git("reset", "--hard", "HEAD~2")
    assert f"after a reset that dropped 2 commits (it was at {kept.head[:7]})" in check(kept)
    assert f'", but {kept.project} is on' in kept.handover() and not kept.verb("check")["data"]["ok"]


def test_a_rebase(kept):
    kept.git("rebase", "--force-rebase", "--keep-empty", "HEAD~2")
    assert "after a rebase that dropped 2 commits" in check(kept)


def test_a_change_of_branch_even_to_the_same_commit(kept):
    kept.git("checkout", "-qb", "other")
    assert check(kept).endswith(f"is on other at {kept.head[:7]}, a change of branch from main at {kept.head[:7]}")


def test_a_pull_of_commits_that_are_older_than_the_notes(kept):
    kept.git("clone", "-q", kept.project, theirs := kept.home / "theirs")
    kept.commit("theirs", theirs, ahead=-7200)
    kept.git("pull", "-q", theirs, "main")
    assert f"after a pull from {kept.head[:7]}, 1 commit after the notes" in check(kept)


def test_the_log_and_bytes_that_come_back_are_no_new_change(kept):
    commit(kept)
    kept.verb("log", entry="x")
    kept.write(kept.notes().read_bytes())
    assert "1 commit after" in check(kept)
    keep(kept, "- now up to date")
    assert "no change" in check(kept)
    kept.verb("undo")
    assert "1 commit after" in check(kept)


def test_a_sha_256_repo(served):
    served.git("init", "-q", "--object-format=sha256")
    served.write("# orders\n")
    keep(served, f"- HEAD ist {commit(served)}", "Stand")
    assert "1 HEAD claim" in check(served)
    commit(served)
    assert f'", but {served.project} is on' in check(served)


def test_a_count_that_leaves_out_a_repo_is_a_lower_bound(kept):
    kept.commit(repo=kept.home / "broken")
    (kept.home / "broken/.git/refs/heads/main").write_text("")
    keep(kept, "- `~/broken`")
    commit(kept)
    wait_for(lambda: "1+ commits since" in kept.verb("status")["text"])


def test_a_path_is_reported_only_if_it_was_there_when_its_line_was_written(kept):
    (kept.project / "src").mkdir()
    for name in ("src/a.py", "Makefile", "stays.md"):
        (kept.project / name).touch()
    keep(
        kept, "- `src/a.py:3` `Makefile` [x](stays.md)\n- `src/planned.py` `~/planned` `feature/x` `text/html`", "Code"
    )
    for path in (kept.project / "src/planned.py", kept.home / "planned"):
        path.touch()
        keep(kept, f"- {path.name} is made")
        path.unlink()
    assert "3 paths" in check(kept)
    (kept.project / "src/a.py").unlink()
    (kept.project / "Makefile").unlink()
    keep(kept, "- another section changes")
    assert re.findall(rf'says ".*", but (\S+) is gone from {kept.project} on main', check(kept)) == [
        "src/a.py",
        "Makefile",
    ]


def test_where_the_write_was_not_seen_only_an_absolute_path_is_reported(lab):
    lab.forbid_daemon()
    lab.write("- `~/gone.py` `src/unknown.py`\n")
    assert lab.handover().count("is gone") == 1


@pytest.mark.parametrize("damage", ["emptied", "gone"])
def test_notes_that_were_emptied_or_are_gone_name_undo_to_both(served, damage):
    path = served.write(ORDERS)
    served.handover()
    path.write_text(" \n") if damage == "emptied" else path.unlink()
    assert [("workface undo" in served.hook(payload("PostToolBatch"))) for _ in range(2)] == [True, False]
    assert all("workface undo" in said for said in served.compact())
    assert ("is gone" in served.verb("list")["text"]) == (damage == "gone")
    served.verb("undo")
    assert path.read_text() == ORDERS


@pytest.mark.parametrize(
    ("spoilt", "why"), [(sample("not-utf8"), "not UTF-8"), (b"x\n" * 50_001, "limit is 50,000")], ids=["bytes", "lines"]
)
def test_notes_that_no_longer_decode_are_handed_over_as_their_last_good_version(served, spoilt, why):
    served.write(ORDERS)
    served.handover()
    path = served.write(spoilt)
    for_agent, for_owner = served.compact()
    assert (
        FACT in for_agent
        and "last good version" in for_agent
        and why in for_owner
        and why in served.verb("list")["text"]
    )
    assert why in served.refusal("log", entry="x") and why in served.refusal("undo") and path.read_bytes() == spoilt


def test_conflict_markers_are_delivered_and_reported_with_their_line(served):
    served.write(sample("conflict"))
    for_agent, for_owner = served.compact()
    assert sample("conflict").decode().rstrip() in for_agent
    assert all("markers start on file line 4" in said for said in (for_agent, for_owner, check(served)))


@pytest.mark.parametrize(
    "fields",
    [{"action": "set", "section": "Policies", "text": "x"}, {"action": "undo", "number": 1}],
    ids=["set", "undo"],
)
def test_with_no_way_back_a_write_that_destroys_is_refused(served, fields):
    served.write(ORDERS)
    served.verb("history")
    with closing(sqlite3.connect(served.local / "state.db", isolation_level=None)) as database:
        database.execute("CREATE TRIGGER no BEFORE INSERT ON versions BEGIN SELECT RAISE(ABORT, 'disk is full'); END")
    path = served.write(notes := ORDERS.replace("first", "always"))
    said = served.refusal(session=None, tranche="orders", **fields)
    assert "no way back" in said and "disk is full" in said and path.read_text() == notes


def test_entries_that_a_stale_editor_brings_back_are_archived_once_and_true_twins_twice(served):
    path = served.write(with_entries(14))
    for _ in range(2):
        served.verb("archive", summary="s")
        served.write(with_entries(14))
    served.verb("archive", summary="s", keep=0)
    served.write(path.read_text() + "- 2026-10-14 10:00 — entry 13\n")
    served.verb("archive", summary="s", keep=0)
    archived = "".join(chunk.read_text() for chunk in path.parent.glob("log/2*.md"))
    assert [archived.count(f"entry {n}\n") for n in range(14)] == [1] * 13 + [2]


def test_what_is_made_from_private_notes_is_private(served):
    (path := served.write(with_entries(14))).chmod(0o600)
    served.verb("archive", summary="s")
    path.unlink()
    served.verb("undo")
    made = [path, path.with_name("log"), *path.parent.glob("log/*")]
    assert [stat.S_IMODE(each.stat().st_mode) for each in made] == [0o600, 0o700, 0o600, 0o600]


def test_stamps_are_in_the_callers_time_zone(served):
    served.write(ORDERS)
    for zone, hours in (("AAA-11", 11), ("BBB+9", -9)):
        served.run("log", zone, "--tranche", "orders", env={"TZ": zone})
        stamp = datetime.fromisoformat(served.notes().read_text().splitlines()[-1][2:18]).replace(tzinfo=UTC)
        assert abs(stamp - timedelta(hours=hours) - datetime.now(UTC)) < timedelta(minutes=5)


def test_entries_from_several_time_zones_keep_the_order_in_which_they_were_logged(served):
    path = served.write("# orders\n")
    for number, zone in enumerate(("EAST-13", "UTC", "WEST+11", "WEST+11"), 1):
        served.run("log", f"event {number}", "--tranche", "orders", env={"TZ": zone})
    assert [line[-1] for line in path.read_text().splitlines()[3:]] == list("1234")
    assert [hit["text"][-1] for hit in served.verb("search", query="event")["data"]["hits"]] == list("4321")
    served.verb("archive", summary="s", keep=2)
    assert [line[-1] for line in path.read_text().splitlines()[4:]] == list("34")


def test_search_goes_by_the_text_as_it_reads(served):
    served.write("- the **retry** budget is in [Cafe\u0301](x) `max_tries` Straße\n")
    for query in ("retry budget", "BUDGET retry", "café", "max_tries", "strasse"):
        assert len(served.verb("search", query=query)["data"]["hits"]) == 1


def test_text_past_a_limit_is_refused_before_any_work(served):
    served.write(ORDERS)
    assert "1 MiB" in served.refusal("set", section="A", text="- x\n" * (3 << 20))
    assert "50,000 lines" in served.refusal("set", section="A", text="x\n" * 50_001)
    assert "1 MiB" in served.refused("set", "A", "--tranche", "orders", input="x" * (2 << 20)) and not served.workers()


def test_an_oversized_payload_still_gets_its_hand_over(served):
    served.write(ORDERS)
    assert FACT in served.hook(json.dumps(payload("SessionStart-compact", bulk="x" * (17 << 20))).encode())


def test_a_write_that_is_found_late_goes_by_dates_only_if_head_has_moved(lab):
    lab.forbid_daemon()
    lab.commit(ahead=-3600)
    os.utime(lab.write(ORDERS), (time.time() + 5,) * 2)
    assert "0 commits since" in lab.handover()
    lab.commit(ahead=-3600)
    assert "1 commit since" in lab.handover()


def test_a_look_or_a_note_from_another_repo_leaves_the_work_where_it_is(kept):
    kept.commit(repo=(other := kept.home / "other"))
    elsewhere = {"session": None, "tranche": "orders", "cwd": str(other)}
    kept.verb("note", text="in passing", **elsewhere)
    assert kept.verb("check", **elsewhere)["data"]["ok"] and kept.json("list")[0]["repo"] == str(kept.project)


def test_a_write_to_emptied_notes_names_the_way_back(served):
    served.write(ORDERS)
    served.handover()
    served.write("")
    assert "`workface undo 1`" in served.mod("tool", arguments={"action": "log", "entry": "x"})["answer"]["result"]


def test_entries_under_an_omitted_heading_stay_hidden_in_the_archive(served):
    served.write("## Log\n### Private\n- 2026-01-01 the offer is 40M\n")
    served.verb("omit", number=2)
    served.verb("archive", actor="agent", summary="s", keep=0)
    assert [len(served.verb("search", actor=who, query="offer")["data"]["hits"]) for who in ("agent", "owner")] == [
        0,
        1,
    ]
