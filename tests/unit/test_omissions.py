"""An omission holds whatever a formatter does, and takes no more than its paragraph."""

import pytest

from workfaced.handover.fit import fit
from workfaced.notes.choices import Choices, Item
from workfaced.notes.curated import Curated
from workfaced.notes.document import Notes
from workfaced.notes.mark import OWNER_MARK

NOTE = "- owner 2026-10-03 14:22: keep the *old* column until Friday"


def delivered(text, *omissions, notes=()):
    return fit(Curated(Notes(text.encode()), Choices(omissions, notes)), 100_000).text


def omission(text, word="marmalade"):
    notes = Notes(text.encode())
    return Curated(notes).omission_for(next(index for index, line in enumerate(notes.lines) if word in line))


@pytest.mark.parametrize(
    ("typed", "formatted"),
    [
        ("- the hint is marmalade", "* the hint is marmalade"),
        ("- the hint is marmalade", "+   The hint is marmalade."),
        ("- marmalade", "* marmalade."),
        ("1. the hint is marmalade", "3) the hint is marmalade"),
        ("- [X] the hint is marmalade", "* [x] the hint is marmalade"),
        ("- *the* __hint__ is marmalade", "- _the_ **hint** is marmalade"),
        ("- a_b * [c] & marmalade < 3", r"- a\_b \* \[c\] &amp; marmalade \< 3"),
        ('- "marmalade" -- it\'s so...', "- “marmalade” — it’s so…"),
        ("- marmalade at https://a.test/b", "- marmalade at <https://a.test/b>"),
        ("- marmalade at <https://a.test/b>", "- marmalade at [https://a.test/b](https://a.test/b)"),
        ("- the hint is marmalade and it changes", "- the hint is\n  marmalade and it\n  changes"),
        ("- the hint\n  is marmalade and\n  it changes", "- the hint is marmalade and it changes"),
        ("the hint  \nis marmalade", "the hint\\\nis marmalade"),
        (">the hint is marmalade and more", "> the hint is\n> marmalade and more"),
        ("|k|v|\n|-|-|\n|hint|marmalade|", "| k    | v         |\n| ---- | --------- |\n| hint | marmalade |"),
        ("k | v\n--|--\nhint | marmalade", "| k | v |\n| - | - |\n| hint | marmalade |"),
        ("### The *marmalade* ###\n- quince", "### The _marmalade_\n\n* quince"),
        ("## The *marmalade*\n- quince", "The _marmalade_\n---\n\n* quince"),
        ("- 提示是marmalade，每周五更换", "- 提示是 marmalade，\n  每周五更换。"),
    ],
)
def test_an_omission_survives_a_formatter(typed, formatted):
    made = omission(f"## A\n- stays\n\n{typed}\n")
    text = delivered(f"## A\n\n* stays\n\n{formatted}\n\n## B\n\n* too\n", made)
    assert "marmalade" not in text and "quince" not in text and "changes" not in text
    assert "stays" in text and "too" in text


@pytest.mark.parametrize("word", ["first", "second", "third"])
@pytest.mark.parametrize("paragraph", ["first\nsecond\nthird", "- first\n  second\nthird", "> first\n> second\nthird"])
def test_any_line_of_a_wrapped_paragraph_omits_all_of_it(paragraph, word):
    text = f"## A\nabove\n\n{paragraph}\n\nbelow\n"
    assert delivered(text, omission(text, word)).split() == ["##", "A", "above", "below"]


def test_a_stored_omission_of_one_line_now_takes_its_paragraph():
    assert delivered("## A\nthe hint is\nmarmalade, and\nit changes\n", Item("a", "marmalade, and")) == "## A"


def test_a_paragraph_stays_out_when_one_of_its_lines_is_reworded():
    made = omission("## A\nthe staging hint is marmalade\nand it changes on Fridays\n")
    assert delivered("## A\nthe staging hint was marmalade\nand it changes on Fridays\n", made) == "## A"


@pytest.mark.parametrize(
    "text",
    [
        "- stays\n- marmalade\n- stays too",
        "- stays\n  - marmalade\n  - stays too",
        "> - stays\n> - marmalade\n> - stays too",
        "> stays\n>\n> marmalade\n>\n> stays too",
        "| stays |\n|---|\n| marmalade |\n| stays too |",
        "a | stays\n-|-\nb | marmalade\nc | stays too",
        "```\nstays\nmarmalade\nstays too\n```",
        "### stays\nmarmalade\n***\nstays too",
        "- p99 > 40 ms marmalade\n- p99 < 40 ms stays\n- p99 > 40 ms Marmalade stays too",
    ],
)
def test_its_neighbours_are_still_delivered(text):
    sent = delivered(f"## A\n{text}\n", omission(f"## A\n{text}\n"))
    assert "marmalade" not in sent and sent.count("stays") == 2


@pytest.mark.parametrize(
    "formatted",
    [
        "* owner 2026-10-03 14:22: keep the _old_ column until Friday.",
        "- owner 2026-10-03 14:22: keep the *old*\n  column until Friday",
        "- owner 2026-10-03 14:22: ~~keep the *old* column~~ until Friday",
    ],
)
def test_an_owner_note_survives_a_formatter_and_the_mark_is_on_the_owners_own_words(formatted):
    assert delivered(f"## Owner notes\n{formatted}\n", notes=(NOTE,)) == f"## Owner notes\n{NOTE}{OWNER_MARK}"


def test_a_line_added_below_an_owner_note_does_not_share_its_mark():
    sent = delivered(f"## Owner notes\n{NOTE}\n  or drop it\n", notes=(NOTE,))
    assert sent == f"## Owner notes\n{NOTE}{OWNER_MARK}\n  or drop it"
