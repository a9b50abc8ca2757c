"""Finds what an omitted line has become, once it no longer matches, and the lines that say much the same."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import pairwise

from workfaced.notes.choices import Item
from workfaced.notes.curated import Curated
from workfaced.notes.document import DATE, LOG, OWNER
from workfaced.notes.memo import derived
from workfaced.notes.paragraphs import key_of, paragraphs, paragraphs_by_key
from workfaced.notes.text import listed

_LEAST_SHARED_WORDS = 0.5
# Two lines are alike if this share of their words is in both, or if one holds nearly all of the omitted one's.
_ALIKE = 0.7
_CONTAINED = 0.9
_LEAST_WORDS = 3
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")


@derived
def unmatched(curated: Curated) -> list[Item]:
    """Return the omissions that name nothing in the notes."""
    return [omission for omission in curated.omissions if not curated.lines_of(omission)]


@derived
def resembling(curated: Curated) -> list[int]:
    """Return where each paragraph starts that is delivered, and is much like an omitted one."""
    if not curated.omissions:
        return []
    notes = curated.notes
    starts = {index: paragraph for index, paragraph in paragraphs(notes).items() if index == paragraph.start}
    texts = {omission.line for omission in curated.omissions}
    texts |= {notes.text_of(paragraph) for index, paragraph in starts.items() if index in curated.omitted}
    omitted = [words for words in set(map(_words, texts)) if len(words) >= _LEAST_WORDS]
    by_word = defaultdict[str, list[frozenset[str]]](list)
    for words in omitted:
        # A line that is like it has at least half of its words, and so one of the longer half.
        for word in sorted(words, key=len)[(len(words) - 1) // 2 :]:
            by_word[word].append(words)

    def is_like_one(words: frozenset[str]) -> bool:
        candidates = {other for word in words for other in by_word.get(word, ())}
        return any(_are_alike(other, words) for other in candidates)

    delivered = (index for index in starts if index not in curated.omitted and index not in curated.note_lines)
    return [index for index in delivered if is_like_one(_words(notes.text_of(starts[index])))]


def warning_for_writer(before: Curated, after: Curated) -> str:
    """Say which of the lines that a write has added are much like omitted ones, if any is."""
    old = set(before.notes.folded) if resembling(after) else set()
    numbers = [str(index + 1) for index in resembling(after) if after.notes.folded[index] not in old]
    if not numbers:
        return ""
    where = f"line {numbers[0]}" if len(numbers) == 1 else f"lines {listed(numbers)}"
    return (
        f"The owner has cut a line much like what is now {where} of the notes. "
        "Take it out again, unless it is a correction or you have new evidence."
    )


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


def _are_alike(omitted: frozenset[str], words: frozenset[str]) -> bool:
    shared = len(omitted & words)
    return 2 * shared >= _ALIKE * (len(omitted) + len(words)) or shared >= _CONTAINED * len(omitted)


@lru_cache(maxsize=2048)
def _words(text: str) -> frozenset[str]:
    """Return its words, less any date. In a script without spaces, each pair of characters counts as one."""
    text = re.sub(rf"{DATE}(?: \d\d:\d\d)?", "", text.casefold())
    pairs = ("".join(pair) for run in _UNSPACED.findall(text) for pair in pairwise(run))
    return frozenset((*re.findall(r"\w+", _UNSPACED.sub(" ", text)), *pairs))
