"""Finds what an omitted line has become, once it no longer matches."""

import re

from workfaced.notes.choices import Item
from workfaced.notes.curated import Curated
from workfaced.notes.document import DATE, LOG, OWNER
from workfaced.notes.memo import derived
from workfaced.notes.paragraphs import key_of, paragraphs, paragraphs_by_key

_LEAST_SHARED_WORDS = 0.5


@derived
def unmatched(curated: Curated) -> list[Item]:
    """Return the omissions that name nothing in the notes."""
    return [omission for omission in curated.omissions if not curated.lines_of(omission)]


def successor(omission: Item, before: Curated | None, now: Curated) -> int | None:
    """Return the delivered line that has probably taken an omitted one's place, or None if it was only removed.

    `before` is the last version in which the omission matched, if that is known.
    """
    notes = now.notes
    if not omission.line:
        known = {section.key for section in before.notes.parts} if before else set()
        new_sections = (it.start for it in notes.sections if before and it.key not in (*known, LOG, OWNER))
        return next((start for start in new_sections if start not in now.omitted), None)

    old_keys = paragraphs_by_key(before.notes) if before else {}
    candidates = [
        paragraph
        for index, paragraph in paragraphs(notes).items()
        if index == paragraph.start and index not in now.omitted and key_of(notes, paragraph) not in old_keys
    ]
    words = _words(omission.line)
    shared = {it.start: len(words & _words(notes.text_of(it))) for it in candidates}
    likest = max(shared, key=shared.__getitem__, default=None)
    if likest is not None and shared[likest] >= max(_LEAST_SHARED_WORDS * len(words), 1):
        return likest
    # The log gains lines all the time, and loses them to the archive.
    if not before or omission.section in (LOG, OWNER):
        return None
    return next((it.start for it in candidates if notes.part_at(it.start).key == omission.section), None)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", re.sub(rf"{DATE}(?: \d\d:\d\d)?", "", text.casefold())))
