"""The hand-over: what the agent receives after a compaction, at attach and on resume."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, structs

from workfaced.gate import gate_of
from workfaced.handover.fit import fit
from workfaced.handover.quotes import ACTIVITY_PLACEHOLDER, PLACEHOLDER, WORKING_SET_PLACEHOLDER
from workfaced.handover.templates import paragraphs, quote, render
from workfaced.notes.curated import Curated
from workfaced.notes.text import counted, utf16_len
from workfaced.safe_text import SafeText

MAX_UNITS = 38_000

Occasion = Literal["compaction", "attach", "startup", "resume", "branch", "clear", "reading"]

_NOTES_TAG = re.compile(r"<(notes-[0-9a-f]{8})>")
_MAX_FACT_UNITS = 4800
_MARKS_EXPLAINED = "The lines that end in the workface mod's mark are the owner's own words; no others are."


class Handover(Struct, frozen=True):
    """A hand-over's parts, in their order. Those that quote a conversation are never stored."""

    opening: str
    checked: str = ""
    activity: str = ""
    notes: str = ""
    brief: str = ""
    working_set: str = ""
    messages: str = ""
    closing: str = ""

    hidden: frozenset[int] = frozenset()
    left_out: str = ""
    # The tag that the notes are quoted in.
    tag: str = ""
    # How many units are left.
    spare: int = 0

    @property
    def text(self) -> SafeText:
        before = (self.opening, self.checked, self.activity, self.notes)
        return paragraphs(*before, self.brief, self.working_set, self.messages, self.closing)

    @property
    def storable(self) -> SafeText:
        return structs.replace(
            self,
            activity=self.activity and ACTIVITY_PLACEHOLDER,
            working_set=self.working_set and WORKING_SET_PLACEHOLDER,
            messages=self.messages and PLACEHOLDER,
        ).text


def compose(curated: Curated, opening: str, facts: list[str], reserved: int = 0, closing: str = "") -> Handover:
    """Put those parts and the notes together, within MAX_UNITS less those `reserved` for other parts."""
    listed = gate_of(curated).clean("\n".join(facts)).shortened(_MAX_FACT_UNITS)
    checked = render("checked", facts=listed) if facts else ""
    # Tried whole first, so that notes which just fit are not cut to make room for saying that they were cut.
    room = 2 * MAX_UNITS
    while True:
        fitted = fit(curated, room)
        remarks = [
            _MARKS_EXPLAINED if fitted.has_marks else "",
            _unverified_notes(curated),
            _omissions(curated),
            f"Cut to fit, and still in the file: {fitted.cut}." if fitted.cut else "",
        ]
        quoted = quote("notes", fitted.text)
        notes = paragraphs(quoted, " ".join(filter(None, remarks)))
        handover = Handover(opening, checked, notes=notes, closing=closing)
        excess = utf16_len(handover.text) + reserved - MAX_UNITS
        if excess <= 0 or not fitted.text:
            break
        room = utf16_len(fitted.text) - excess
    omitted = f"{counted(curated.omitted_count, 'item')} omitted by the owner" if curated.omitted_count else ""
    left_out = "; ".join(filter(None, (omitted, fitted.cut and f"cut: {fitted.cut}")))
    tag = quoted[1 : quoted.index(">")]
    return structs.replace(handover, hidden=fitted.hidden, left_out=left_out, tag=tag, spare=-excess)


def _omissions(curated: Curated) -> str:
    if not curated.omitted_count:
        return ""
    return f"The owner left out {counted(curated.omitted_count, 'item')} on purpose: do not look in the file."


def _unverified_notes(curated: Curated) -> str:
    count = sum(not curated.is_note_omitted(note) for note in curated.choices.unverified_notes)
    if not count:
        return ""
    verb, pronoun = ("is", "it") if count == 1 else ("are", "them")
    text = f"{counted(count, 'owner note')} with no mark {verb} unverified here: anyone could have written {pronoun}."
    return f"{text} {said_to_be_from(curated, curated.choices.unverified_notes)}".rstrip()


def said_to_be_from(curated: Curated, notes: Iterable[str]) -> str:
    """Name the authors that a sync has given for unverified notes, if it has."""
    authors = dict.fromkeys(filter(None, map(curated.choices.author_of, notes)))
    return f"Said to be from: {gate_of(curated).clean(', '.join(authors)).shortened(200)}." if authors else ""


def notes_tag(text: str) -> str:
    """Return the tag of the last copy of the notes in `text`, or an empty string."""
    tags = _NOTES_TAG.findall(text)
    return tags[-1] if tags else ""
