"""Merges two sets of changes to the same notes, section by section, losing neither."""

import heapq
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from msgspec import Struct

from workfaced.notes import edits
from workfaced.notes.document import LOG, Notes, Section
from workfaced.notes.paragraphs import key_of

# A section's key, and how many before it have the same.
_Name = tuple[str, int]
TWO_VERSIONS = "Changed in two places at once; keep what is true."
_NO_NOTES = Notes(b"")


class Merged(Struct, frozen=True):
    notes: Notes
    # The numbers of the lines where both sides changed the same text, and both versions now stand.
    overlaps: list[int]


class _Line(Struct, frozen=True):
    text: str
    # Its index in our notes, if it is one of ours. Those keep their bytes.
    ours: int | None = None
    starts_overlap: bool = False


class _Change(Struct, frozen=True):
    """Lines `start` to `stop` of the base became `lines`."""

    start: int
    stop: int
    is_theirs: bool
    lines: list[_Line]


def merge(base: Notes | None, ours: Notes, theirs: Notes, authors: tuple[str, str] | None = None) -> Merged:
    """Return `ours` with the changes that `theirs` has made to `base`, or with all that it has if there is no base.

    Where both changed the same lines, both versions stand: under labels, if we know their two `authors`.
    """
    if theirs.data == ours.data or (base and theirs.data == base.data):
        return Merged(ours, [])
    if base and ours.data == base.data:
        return Merged(theirs, [])
    lines = _Merger(base, ours, theirs, authors).lines()
    notes = ours.splice(0, len(ours.lines), [line.text if line.ours is None else line.ours for line in lines])
    return Merged(notes, [number for number, line in enumerate(lines, 1) if line.starts_overlap])


class _Merger:
    def __init__(self, base: Notes | None, ours: Notes, theirs: Notes, authors: tuple[str, str] | None) -> None:
        self._has_base = base is not None
        self._base = base or _NO_NOTES
        self._ours = ours
        self._theirs = theirs
        self._authors = authors

    def lines(self) -> list[_Line]:
        base, ours, theirs = map(_sections, (self._base, self._ours, self._theirs))
        merged: list[_Line] = []
        is_after_ours = True
        for name in _order(list(ours), list(theirs)):
            section = self._section(base.get(name) if self._has_base else None, ours.get(name), theirs.get(name))
            if section and merged and merged[-1].text.strip() and not (is_after_ours and name in ours):
                merged.append(_Line(""))
            merged += section
            is_after_ours = name in ours
        return merged

    def _section(self, base: Section | None, ours: Section | None, theirs: Section | None) -> list[_Line]:
        old = self._text(self._base, base.lines if base else range(0))
        if not (ours and theirs):
            # One side has added it, or has removed it. A change to it outweighs the removal.
            kept = (
                self._lines(self._ours, ours.lines)
                if ours
                else self._lines(self._theirs, theirs.lines if theirs else ())
            )
            return [] if _texts(_trimmed(kept)) == _texts(old) else kept
        sides = ((self._base, base), (self._ours, ours), (self._theirs, theirs))
        headings = [self._lines(notes, range(it.start, it.body_start) if it else ()) for notes, it in sides]
        if ours.key == LOG:
            body = self._log(base, ours, theirs)
        else:
            old, mine, other = (self._text(notes, it.body if it else range(0)) for notes, it in sides)
            body = self._three_ways(old, mine, other) if self._has_base else self._two_ways(mine, other)
        gap = self._lines(self._ours, range(self._ours.end_of_text(ours.body), ours.end))
        return [*self._heading(bool(ours.level), *headings), *body, *gap]

    def _heading(self, is_stamped: bool, base: list[_Line], ours: list[_Line], theirs: list[_Line]) -> list[_Line]:
        if not is_stamped:  # the title, with any front matter
            return self._three_ways(base, ours, theirs) if self._has_base else self._two_ways(ours, theirs)
        if _texts(ours) == _texts(base):
            return theirs
        # Two headings of one section differ by little but their "as of", and the later is true of the whole.
        return ours if _texts(theirs) == _texts(base) else max(ours, theirs, key=_texts)

    def _three_ways(self, base: list[_Line], ours: list[_Line], theirs: list[_Line]) -> list[_Line]:
        changes = sorted(
            (*_changes(base, ours, False), *_changes(base, theirs, True)), key=lambda it: (it.start, it.stop)
        )
        # The base's lines that we have kept are given as ours, for their bytes.
        kept = list(base)
        for block in _matcher(base, ours).get_matching_blocks():
            kept[block.a : block.a + block.size] = ours[block.b : block.b + block.size]
        merged: list[_Line] = []
        position = 0
        for group in _overlapping(changes):
            start = group[0].start
            stop = max(change.stop for change in group)
            mine, other = (
                [line for it in group if it.is_theirs == side for line in it.lines] for side in (False, True)
            )
            merged += kept[position:start] + self._both(mine, other, is_overlap=stop > start)
            position = stop
        return merged + kept[position:]

    def _two_ways(self, ours: list[_Line], theirs: list[_Line]) -> list[_Line]:
        merged = []
        for _, start, stop, their_start, their_stop in _matcher(ours, theirs).get_opcodes():
            merged += self._both(ours[start:stop], theirs[their_start:their_stop], is_overlap=True)
        return merged

    def _both(self, ours: list[_Line], theirs: list[_Line], is_overlap: bool) -> list[_Line]:
        """Return what both sides have put in one place. Mere additions are no overlap, and need no label."""
        shared = set(_texts(ours)).intersection(_texts(theirs))
        only_theirs = [line for line in theirs if line.text not in shared]
        only_ours = [line for line in ours if line.text not in shared]
        if not ours or (only_theirs and not only_ours):
            return theirs
        if not _trimmed(only_theirs):
            return ours
        if not (is_overlap and _trimmed(only_ours)):
            return ours + [line for line in theirs if line.text not in shared or not any(map(str.isalnum, line.text))]
        if not self._authors:
            return [*ours, _Line(theirs[0].text, starts_overlap=True), *theirs[1:]]
        # A label is a paragraph of its own, or it would become part of the line above.
        blank = _Line("")
        first = _Line(f"{TWO_VERSIONS} The version from {self._authors[0]}:", None, True)
        second = _Line(f"The version from {self._authors[1]}:")
        return [
            blank,
            first,
            blank,
            *ours,
            blank,
            second,
            blank,
            *theirs,
            blank,
            _Line("End of the two versions."),
            blank,
        ]

    def _log(self, base: Section | None, ours: Section, theirs: Section) -> list[_Line]:
        """Unite the entries in date order. What one side has taken out, as by archiving it, stays out."""
        sides = ((self._base, base), (self._ours, ours), (self._theirs, theirs))
        old, mine, other = (list(_blocks(notes, it)) if it else [] for notes, it in sides)
        in_base, in_ours, in_theirs = (Counter(block.key for block in blocks) for blocks in (old, mine, other))
        dropped = in_base - in_theirs - (in_base - in_ours)
        added = in_theirs - in_base - (in_ours - in_base)
        kept = [block for block in mine if not use_up(dropped, block.key)]
        new = [block for block in other if use_up(added, block.key)]
        if any(block.is_pointer for block in kept):
            new = [block for block in new if not block.is_pointer]
        is_newest_first = self._ours.runs_newest_first
        if self._theirs.runs_newest_first != is_newest_first:
            new.reverse()

        def place(block: _Block) -> tuple[bool, str]:
            return block.is_pointer == is_newest_first, block.stamp

        blocks = heapq.merge(kept, new, key=place, reverse=is_newest_first)
        return [line for block in blocks for line in self._lines(block.notes, block.lines)]

    def _lines(self, notes: Notes, indexes: Sequence[int]) -> list[_Line]:
        return [_Line(notes.lines[index], index if notes is self._ours else None) for index in indexes]

    def _text(self, notes: Notes, indexes: range) -> list[_Line]:
        return _trimmed(self._lines(notes, indexes))


class _Block(Struct, frozen=True):
    """An entry of the log or, with the stamp of the entry after it, any other line there."""

    notes: Notes
    lines: range
    key: object
    stamp: str
    is_pointer: bool


def _blocks(notes: Notes, log: Section) -> Iterator[_Block]:
    entries = {entry.start: entry for entry in notes.entries_in(log.body)}
    starts = list(entries)
    pointers = edits.pointers(notes)
    index = log.body_start
    stamp = ""
    while index < notes.end_of_text(log.body):
        lines = entries.get(index, range(index, index + 1))
        following = bisect_left(starts, index)
        if following < len(starts):
            stamp = notes.entry_stamp(entries[starts[following]])
        key = key_of(notes, lines) if index in entries else notes.folded[index]
        yield _Block(notes, lines, key, stamp, index in pointers)
        index = lines.stop


def use_up(counts: Counter[Any], key: object) -> bool:
    """Use up one of a key, and return whether there was one."""
    counts[key] -= 1
    return counts[key] >= 0


def _sections(notes: Notes) -> dict[_Name, Section]:
    seen = Counter[str]()
    named = {}
    for part in notes.parts:
        named[part.key, seen[part.key]] = part
        seen[part.key] += 1
    return named


def _order(ours: list[_Name], theirs: list[_Name]) -> list[_Name]:
    """Return our sections, with each of their others after the one that it follows there."""
    order = list(ours)
    for position, name in enumerate(theirs):
        if name not in order:
            order.insert(order.index(theirs[position - 1]) + 1, name)
    return order


def _changes(base: list[_Line], changed: list[_Line], is_theirs: bool) -> Iterator[_Change]:
    for kind, start, stop, new_start, new_stop in _matcher(base, changed).get_opcodes():
        if kind != "equal":
            yield _Change(start, stop, is_theirs, changed[new_start:new_stop])


def _overlapping(changes: list[_Change]) -> list[list[_Change]]:
    """Group sorted changes that touch the same lines of the base, or add to it at the same place."""
    groups: list[list[_Change]] = []
    for change in changes:
        last = groups[-1] if groups else []
        if any(change.start < it.stop or (change.start, change.stop) == (it.start, it.stop) for it in last):
            last.append(change)
        else:
            groups.append([change])
    return groups


def _matcher(first: list[_Line], second: list[_Line]) -> "SequenceMatcher[str]":
    return SequenceMatcher(None, _texts(first), _texts(second))


def _texts(lines: list[_Line]) -> list[str]:
    return [line.text for line in lines]


def _trimmed(lines: list[_Line]) -> list[_Line]:
    """Return the lines without the blank ones at their end."""
    end = max((index + 1 for index, line in enumerate(lines) if line.text.strip()), default=0)
    return lines[:end]
