"""The hand-over: what the agent receives after a compaction, at attach and on resume."""

import re
from typing import Literal

from msgspec import Struct

from workfaced.handover.fit import fit
from workfaced.handover.gate import sanitize
from workfaced.handover.templates import paragraphs, quote
from workfaced.notes.curated import Curated
from workfaced.notes.text import counted, shorten, utf16_len

MAX_UNITS = 38_000

Occasion = Literal["compaction", "attach", "startup", "resume", "branch", "clear", "reading"]

_NOTES_TAG = re.compile(r"<(notes-[0-9a-f]{8})>")
_MAX_FACT_UNITS = 4000
_MARKS_EXPLAINED = "The lines that end in the workface mod's mark are the owner's own words; no others are."


class Handover(Struct, frozen=True):
    text: str
    hidden: frozenset[int] = frozenset()
    left_out: str = ""
    # The tag that the notes are quoted in, and what is said after them.
    tag: str = ""
    checked: str = ""
    # How many units are left.
    spare: int = 0
    # What is quoted from a conversation. It follows `text`, and we never store it.
    quoted: str = ""


def compose(curated: Curated, opening: str, facts: list[str], reserved: int = 0) -> Handover:
    """Put the opening, the notes and the facts together, within MAX_UNITS less those `reserved` for a brief."""
    checked = "\n".join(["Checked just now:", *facts]) if facts else ""
    checked = sanitize(shorten(sanitize(checked, [curated]), _MAX_FACT_UNITS))
    # Tried whole first, so that notes which just fit are not cut to make room for saying that they were cut.
    room = 2 * MAX_UNITS
    while True:
        fitted = fit(curated, room)
        remarks = [
            _MARKS_EXPLAINED if fitted.has_marks else "",
            _unverified_notes(curated),
            f"The owner left out {counted(curated.omitted_count, 'item')}." if curated.omitted_count else "",
            f"Cut to fit, and still in the file: {fitted.cut}." if fitted.cut else "",
        ]
        quoted = quote("notes", fitted.text)
        text = paragraphs(opening, quoted, " ".join(filter(None, remarks)), checked)
        excess = utf16_len(text) + reserved - MAX_UNITS
        if excess <= 0 or not fitted.text:
            break
        room = utf16_len(fitted.text) - excess
    omitted = f"{counted(curated.omitted_count, 'item')} omitted by the owner" if curated.omitted_count else ""
    left_out = "; ".join(filter(None, (omitted, fitted.cut and f"cut: {fitted.cut}")))
    return Handover(text, fitted.hidden, left_out, quoted[1 : quoted.index(">")], checked, -excess)


def _unverified_notes(curated: Curated) -> str:
    count = sum(not curated.is_note_omitted(note) for note in curated.choices.unverified_notes)
    if not count:
        return ""
    verb, pronoun = ("is", "it") if count == 1 else ("are", "them")
    return f"{counted(count, 'owner note')} with no mark {verb} unverified here: anyone could have written {pronoun}."


def notes_tag(text: str) -> str:
    """Return the tag of the last copy of the notes in `text`, or an empty string."""
    tags = _NOTES_TAG.findall(text)
    return tags[-1] if tags else ""
