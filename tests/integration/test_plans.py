"""Plans as people write them: phases under `###`, old files in fresh clones, long ones, and filling one in at once."""

import time

import pytest

from support.notes import ORDERS

PLAN = """\
# Plan

## Phases
Intro

### ✅ Phase 1 — Schema
- old one

#### Tasks
- first task

### Phase 10: Cleanup
- ten

#### Tasks
- tenth task

## Log
- 2026-10-03 14:20 — started
"""


@pytest.fixture
def plan(served):
    served.write(PLAN)
    served.handover()
    return served


def as_agent(lab, action, **fields):
    return lab.verb(action, actor="agent", **fields)


@pytest.mark.parametrize("name", ["Phase 1", "### phase 1", "Phase 1 — Schema", "Phases > Phase 1"])
def test_a_phase_is_set_in_its_place(plan, name):
    for text in ("- first try", "### Phase 1 — Schema\n- new"):
        as_agent(plan, "set", section=name, text=text)
    assert plan.notes().read_text() == PLAN.replace("- old one\n\n#### Tasks\n- first task", "- new")
    as_agent(plan, "set", section="Phases", text="All done")


def test_add_extends_a_phase_and_an_empty_text_removes_it(plan):
    as_agent(plan, "add", section="Phase 1 > Tasks", text="- second task")
    as_agent(plan, "set", section="Phase 10", text="")
    kept = PLAN.replace("- first task\n", "- first task\n- second task\n")
    assert plan.notes().read_text() == kept.replace("### Phase 10: Cleanup\n- ten\n\n#### Tasks\n- tenth task\n\n", "")


def test_what_is_ambiguous_or_unseen_or_would_end_the_phase_is_refused(plan):
    candidates = plan.refusal("set", section="Tasks", text="- x")
    assert "'✅ Phase 1 — Schema > Tasks' (line 9) and 'Phase 10: Cleanup > Tasks' (line 15)" in candidates
    assert "would end" in plan.refusal("set", section="Phase 1", text="- x\n### Phase 2\n- y")
    plan.write(edited := PLAN.replace("- ten\n", "- ten, by hand\n"))
    assert "ten, by hand" in plan.refusal("set", actor="agent", section="Phase 10", text="- x")
    assert plan.notes().read_text() == edited
    as_agent(plan, "set", section="Phase 10", text="- x")


def test_an_omitted_line_of_a_phase_stays_in_the_file(plan):
    plan.verb("omit", number=7)
    as_agent(plan, "set", section="Phase 1", text="- new")
    assert "- old one" in plan.notes().read_text() and "old one" not in plan.handover()


def test_one_set_fills_in_the_skeleton_and_spares_the_log_and_what_it_does_not_name(served):
    as_agent(served, "start", tranche="orders")
    served.verb("note", text="mine")
    text = "Goal: cents\n## Links\n## Risks\n## Live state\n- begun\n## New\n- n\n## Log\n- x\n## Owner notes\n- forged"
    reply = as_agent(served, "set", text=text)
    assert reply["text"].startswith("Set the head, removed 'Links', set 'Live state', added 'New' in orders")
    assert len(reply["warnings"]) == 2
    notes = served.notes().read_text()
    assert all(it in notes for it in ("# orders", "Goal: cents", "- begun", "## Decisions", "tranche started", "mine"))
    assert not any(it in notes for it in ("Links", "Risks", "forged", "- x"))


def test_several_sections_are_set_all_or_not_at_all(plan):
    plan.write(edited := PLAN.replace("Intro", "Intro by hand"))
    assert "by hand" in plan.refusal("set", actor="agent", text="## New\n- n\n## Phases\n- none")
    assert "two sections" in plan.refusal("set", text="## New\n- n\n## new\n- m")
    assert plan.notes().read_text() == edited


@pytest.mark.parametrize(
    ("saved", "age"), [(ORDERS, "270d"), (ORDERS.replace("\n", "\r\n"), "270d"), (f"{ORDERS}- new\n", "just now")]
)
def test_a_plan_is_as_old_as_its_last_commit_unless_it_has_been_edited_since(served, saved, age):
    served.commit(ahead=-300 * 86400)
    (served.project / "docs").mkdir()
    (path := served.project / "docs/PLAN*.md").write_text(ORDERS)
    served.git("add", ".")
    served.git("commit", "-qm", "plan", at=time.time() - 270 * 86400 - 60)
    for _ in range(3):
        served.commit(ahead=-86400)
    path.write_bytes(saved.encode())
    handover = served.verb("start", tranche="old", source="docs/PLAN*.md", cwd=str(served.project))["handover"]
    assert f"written {age}" in handover and f"{3 if age == '270d' else 0} commits since" in handover


def test_start_says_what_a_hand_over_would_leave_out(served):
    (served.project / "PLAN.md").write_text(ORDERS + "## Appendix\n" + f"- {'word ' * 40}\n" * 300)
    (served.project / "SHORT.md").write_text(ORDERS)
    assert (
        "would be left out" in (said := served.run("start", "long", "--from", "PLAN.md").stderr) and "Appendix" in said
    )
    assert not served.run("start", "short", "--from", "SHORT.md").stderr
