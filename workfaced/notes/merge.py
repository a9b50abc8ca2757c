"""Merges two sets of changes to the same notes, losing neither."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from msgspec import Struct

from workfaced.notes.document import Notes


class Merged(Struct, frozen=True):
    notes: Notes
    # The numbers of the lines where both sides changed the same text, and both versions now stand.
    overlaps: list[int]


class _Change(Struct, frozen=True):
    """Lines `start` to `stop` of the base became `lines`."""

    start: int
    stop: int
    is_theirs: bool
    lines: list[str | int]


def merge(base: Notes, ours: Notes, theirs: Notes) -> Merged:
    """Return `ours` with the changes that `theirs` has made to `base`. Our lines keep their bytes."""
    if theirs.data == base.data:
        return Merged(ours, [])
    our_changes = list(_changes(base, ours, is_theirs=False))
    made_by_us = {(it.start, it.stop, ours.text_of(map(int, it.lines))) for it in our_changes}
    their_changes = [
        it
        for it in _changes(base, theirs, is_theirs=True)
        if (it.start, it.stop, "\n".join(map(str, it.lines))) not in made_by_us
    ]
    in_ours = {
        block.a + offset: block.b + offset
        for block in _matcher(base, ours).get_matching_blocks()
        for offset in range(block.size)
    }

    lines: list[str | int] = []
    overlaps = []
    position = 0
    for change in sorted(our_changes + their_changes, key=lambda it: (it.start, it.stop, it.is_theirs)):
        lines += (in_ours[index] for index in range(position, change.start))
        if change.start < position and change.lines:
            overlaps.append(len(lines) + 1)
        lines += change.lines
        position = max(position, change.stop)
    lines += (in_ours[index] for index in range(position, len(base.lines)))
    return Merged(ours.splice(0, len(ours.lines), lines), overlaps)


def _changes(base: Notes, changed: Notes, is_theirs: bool) -> Iterator[_Change]:
    for kind, start, stop, new_start, new_stop in _matcher(base, changed).get_opcodes():
        if kind != "equal":
            lines = changed.lines[new_start:new_stop] if is_theirs else range(new_start, new_stop)
            yield _Change(start, stop, is_theirs, list(lines))


def _matcher(base: Notes, changed: Notes) -> "SequenceMatcher[str]":
    return SequenceMatcher(None, base.lines, changed.lines)
