"""Adds and replaces lines without changing what the lines around them mean."""

from collections.abc import Collection, Sequence

from workfaced.errors import Refusal
from workfaced.notes.document import (
    Notes,
    Section,
)


def outside_omitted_headings(notes: Notes, section: Section, at: int, omitted: Collection[int]) -> int:
    """Return `at` or, if a line added there would be under an omitted heading, the nearest place above that is not."""
    if section.start in omitted:
        return at
    for heading in reversed(range(section.body_start, at)):
        if heading not in notes.blocks.headings:
            continue
        if heading not in omitted:
            break
        at = notes.end_of_text(range(section.start, heading))
    return at


def append(
    notes: Notes,
    section: Section | None,
    title: str,
    lines: Sequence[str],
    before: Section | None,
    omitted: Collection[int] = (),
) -> Notes:
    """Add lines at the end of `section` or, if that is None, as a new section `title` in front of `before`."""
    if section:
        end = outside_omitted_headings(notes, section, notes.end_of_text(section.lines), omitted)
        gap = [""] if end - 1 in notes.blocks.html else []
        return replace_lines(notes, end, end, [*gap, *lines])
    at = before.start if before else notes.line_count
    gap = [""] if at and notes.lines[at - 1].strip() else []
    return replace_lines(notes, at, at, [*gap, f"## {title}", *lines, *([""] if before else [])])


def replace_lines(notes: Notes, start: int, stop: int, lines: Sequence[str | int]) -> Notes:
    """Replace lines, and refuse if that would turn any other heading into text, or text into a heading."""

    def other_headings(of: Notes, end: int) -> list[tuple[str, int]]:
        outside = (part for part in of.parts[1:] if not start <= part.start < part.body_start <= end)
        return [(part.key, part.level) for part in outside]

    for padded in (lines, [*lines, ""]):
        edited = notes.splice(start, stop, padded)
        if other_headings(edited, start + len(padded)) == other_headings(notes, stop):
            return edited
    raise Refusal("An unclosed code fence or comment would swallow other sections. Close it and try again.")
