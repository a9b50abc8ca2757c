"""Edits the log and the owner notes. Each edit leaves every other line byte for byte."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from workfaced.errors import Refusal
from workfaced.notes.document import (
    DATE,
    LOG,
    OWNER,
    Notes,
)
from workfaced.notes.splicing import append, outside_omitted_headings, replace_lines

MAX_ENTRY_CHARACTERS = 4000

_TIME = r"\d\d?:\d\d(?::\d\d)?"
_STAMP = re.compile(
    rf"(?:[-*+] )?(\[)?(?P<stamp>{DATE}(?:[ T]{_TIME}Z?)?|{_TIME})(?(1)\])(?P<dash> ?[—–]| -(?!\S)|:)?(?: |$)"
)
_POINTER = re.compile(r"Archive: .* \(\d+ chunks? of older log entries")


def one_line(text: str, what: str) -> str:
    """Return `text` as one line. Raises Refusal, calling it `what`, if it is empty or over the limit."""
    line = " ".join(text.split())
    if not line:
        raise Refusal(f"The {what} is empty.")
    if len(line) > MAX_ENTRY_CHARACTERS:
        raise Refusal(f"The {what} has {len(line):,} characters; the limit is {MAX_ENTRY_CHARACTERS:,}.")
    return line


def log_line(entry: str, now: str) -> str:
    return f"- {now} — " + one_line(_without_stamp(" ".join(entry.split()), today=now[:10]), "log entry")


def _without_stamp(entry: str, today: str) -> str:
    """Drop a stamp that the caller put before an entry. In doubt it stays: a date may be the entry's subject."""
    found = _STAMP.match(entry)
    if not found:
        return entry
    rest = entry[found.end() :]
    if re.match(f"{DATE}|{_TIME}", rest):  # it starts a range
        return entry
    if re.match(DATE, found["stamp"]) and found["stamp"][:10] > today:
        return entry
    is_set_apart = found["dash"] or found[1] or found["stamp"].startswith((f"{today} ", f"{today}T"))
    return rest if is_set_apart else entry


def owner_line(text: str, now: str) -> str:
    return f"- owner {now}: " + one_line(text, "owner note")


def append_to_log(notes: Notes, entries: Sequence[str], omitted: Collection[int] = ()) -> Notes:
    """Add entries, given oldest first, at the log's newest end but never under an omitted heading."""
    log = notes.find(LOG)
    if not (log and notes.runs_newest_first and notes.entries):
        return append(notes, log, "Log", "\n".join(entries).split("\n"), before=None, omitted=omitted)
    first = notes.lines[notes.entries[0].start]
    indent = first[: len(first) - len(first.lstrip())]
    at = outside_omitted_headings(notes, log, notes.entries[0].start, omitted)
    return replace_lines(notes, at, at, [indent + line for line in "\n".join(reversed(entries)).split("\n")])


def append_owner_note(notes: Notes, line: str, omitted: Collection[int] = ()) -> Notes:
    return append(notes, notes.find(OWNER), "Owner notes", [line], before=notes.find(LOG), omitted=omitted)


def archive_entries(notes: Notes, moved: Sequence[str], pointer: str) -> Notes:
    """Take entries out of the log by their text, since the file may have changed, and point to where they went."""
    log = notes.find(LOG)
    if not log:
        return append_to_log(notes, [pointer])
    remaining = Counter(moved)
    dropped = set(pointers(notes))
    for entry in notes.entries:
        text = notes.text_of(entry)
        if remaining[text] > 0:
            remaining[text] -= 1
            dropped.update(entry)
    kept = [index for index in log.body if index not in dropped]
    # Only a bullet can follow a paragraph directly and still start a block of its own.
    gap = [""] if kept and not re.match(r"[-*+] +\S|\s*$", notes.lines[kept[0]]) else []
    return replace_lines(notes, log.body.start, log.end, [pointer, *gap, *kept])


def pointers(notes: Notes) -> list[int]:
    """Return the lines of the log that point to the archive."""
    log = notes.find(LOG)
    body = log.body if log else range(0)
    return [index for index in body if _POINTER.match(notes.lines[index]) and index not in notes.blocks.code]
