"""Merging two versions of the notes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workfaced.notes.document import Notes
from workfaced.notes.merge import merge

BASE = """# orders

## Live state (as of 2026-10-01 09:00)
- one
- two

## Decisions
- keep cents

## Log
- 2026-10-01 09:00 — began
"""


def merged(ours, theirs, base=BASE):
    notes = (Notes(text.encode()) if text is not None else None for text in (base, ours, theirs))
    return merge(*notes, ("laptop", "desk"))


def text_of(result):
    return result.notes.data.decode()


def test_additions_to_one_list_are_united_and_log_entries_go_in_date_order():
    ours = BASE.replace("cents\n", "cents\n- A\n") + "- 2026-10-01 10:00 — a\n- 2026-10-01 12:00 — c\n"
    theirs = BASE.replace("cents\n", "cents\n- B\n") + "- 2026-10-01 11:00 — b\n"
    result = merged(ours, theirs)
    assert "cents\n- A\n- B\n\n## Log" in text_of(result) and not result.overlaps
    assert [result.notes.text_of(entry)[-1] for entry in result.notes.entries] == list("nabc")


def test_two_rewrites_of_a_section_stand_under_one_heading_with_labels():
    ours = BASE.replace("09:00)\n- one", "10:00)\n- mine")
    theirs = BASE.replace("09:00)\n- one", "11:00)\n- yours")
    result = merged(ours, theirs)
    text = text_of(result)
    assert text.count("## Live state") == 1 and "11:00)" in text and "- one" not in text and text.count("- two") == 1
    assert text.index("from laptop") < text.index("- mine") < text.index("from desk") < text.index("- yours")
    assert "from laptop" in result.notes.lines[result.overlaps[0] - 1]


@pytest.mark.parametrize("swap", [False, True])
def test_a_change_outweighs_the_removal_of_its_section_and_a_new_section_keeps_its_place(swap):
    without = BASE.replace("## Decisions\n- keep cents\n\n", "")
    sides = [
        without,
        BASE.replace("keep cents", "keep mills").replace("## Decisions", "## Next\n- ship\n\n## Decisions"),
    ]
    assert text_of(merged(*sides[:: -1 if swap else 1])) == sides[1]
    assert "Decisions" not in text_of(merged(without, BASE + "- 2026-10-02 09:00 — more\n"))


def test_what_one_side_has_archived_stays_out_and_the_pointer_stays_on_top():
    pointer = "Archive: /x/log/README.md (1 chunk of older log entries through 2026-10-01, with summaries)\n"
    archived = BASE.replace("- 2026-10-01 09:00 — began\n", pointer)
    logged = BASE + "- 2026-10-02 09:00 — more\n"
    for ours, theirs in ((archived, logged), (logged, archived)):
        assert text_of(merged(ours, theirs)) == archived + "- 2026-10-02 09:00 — more\n"


def test_with_no_base_nothing_is_doubled_and_our_line_endings_stay():
    ours = (BASE + "- 2026-10-02 09:00 — a\n").replace("\n", "\r\n")
    text = text_of(merged(ours, BASE.replace("- two", "- two\n- three"), base=None))
    assert text == ours.replace("- two", "- two\r\n- three")


EDITS = st.lists(
    st.tuples(st.sampled_from([3, 4, 7]), st.sampled_from(["replace", "add", "drop"])),
    max_size=3,
    unique_by=lambda it: it[0],
)


@given(EDITS, EDITS)
def test_no_new_line_is_lost_or_doubled(our_edits, their_edits):
    def edited(edits, side):
        lines = BASE.split("\n")
        for index, how in sorted(edits, reverse=True):
            lines[index : index + (how != "add")] = [] if how == "drop" else [f"- {side} {index}"]
        return "\n".join(lines)

    sides = edited(our_edits, "ours"), edited(their_edits, "theirs")
    result = merged(*sides).notes
    new = {line for side in sides for line in side.split("\n")}.difference(BASE.split("\n"))
    assert all(result.lines.count(line) == 1 for line in new) and len(result.sections) == 3
