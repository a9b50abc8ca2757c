"""Finds the dated sections of notes that are kept as a diary."""

import re
from typing import NamedTuple

from workfaced.notes.document import AS_OF, LOG, OWNER, Notes

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"\b(?P<month>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_DAY = r"\b(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:,? (?P<year>\d{4}))?"
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)",
        r"\b(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})\b",
        rf"{_MONTH} {_DAY}\b{_YEAR}",
        rf"{_DAY} {_MONTH}{_YEAR}",
        r"^\W*(?:day|week|session) #?(?P<day>\d+)\b",
    )
]


class Day(NamedTuple):
    # As we write dates, or empty if the heading gives no year.
    date: str
    title: str
    lines: range


def days(notes: Notes) -> list[Day]:
    """Return the sections and subsections that have a date in their heading, the oldest first."""
    found = []
    end = 0
    for start, (_, below) in notes.blocks.headings.items():
        part = notes.part_at(start)
        title = AS_OF.sub("", notes.lines[start][:200]).strip("# \t")
        date = _date_in(title)
        is_special = part.key in (LOG, OWNER) or (part.start == start and part.is_live_state)
        if date and start >= end and below > notes.parts[0].body_start and not is_special:
            lines = part.lines if part.start == start else notes.item(start)
            found.append((date, Day("{:04}-{:02}-{:02}".format(*date) if date[0] else "", title, lines)))
            end = lines.stop
    # Sections of one day stand in the order in which the whole diary runs.
    if len(found) > 1 and found[0][0] > found[-1][0]:
        found.reverse()
    return [day for _, day in sorted(found, key=lambda pair: pair[0])]


def _date_in(title: str) -> tuple[int, int, int] | None:
    for pattern in _DATES:
        match = pattern.search(title)
        if match:
            fields = match.groupdict()
            month = (fields.get("month") or "0").lower()
            return (
                int(fields.get("year") or 0),
                _MONTHS.index(month) + 1 if month in _MONTHS else int(month),
                int(fields["day"]),
            )
    return None
