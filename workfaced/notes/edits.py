"""The changes that we make to notes. Each leaves every other line byte for byte."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from workfaced.errors import Refusal
from workfaced.notes.document import AS_OF, DATE, HEAD, LOG, OWNER, Notes, Section, section_key, split_lines
from workfaced.notes.text import fold

MAX_ENTRY_CHARACTERS = 4000

_TIME = r"\d\d?:\d\d(?::\d\d)?"
_STAMP = re.compile(
    rf"(?:[-*+] )?(\[)?(?P<stamp>{DATE}(?:[ T]{_TIME}Z?)?|{_TIME})(?(1)\])(?P<dash> ?[—–]| -(?!\S)|:)?(?: |$)"
)
_POINTER = re.compile(r"Archive: .* \(\d+ chunks? of older log entries")


def one_line(text: str, what: str) -> str:
    """Raises Refusal if `text` is empty or over the limit."""
    line = " ".join(text.split())
    if not line:
        raise Refusal(f"The {what} is empty.")
    if len(line) > MAX_ENTRY_CHARACTERS:
        raise Refusal(f"The {what} has {len(line):,} characters; the limit is {MAX_ENTRY_CHARACTERS:,}.")
    return line


def log_line(entry: str, now: str) -> str:
    return f"- {now} — " + one_line(_without_stamp(" ".join(entry.split()), today=now[:10]), "log entry")


def _without_stamp(entry: str, today: str) -> str:
    """A date or a time may also be the entry's subject, or start a range. In doubt it stays."""
    if not (found := _STAMP.match(entry)) or re.match(f"{DATE}|{_TIME}", rest := entry[found.end() :]):
        return entry
    is_set_apart = found["dash"] or found[1] or found["stamp"].startswith((f"{today} ", f"{today}T"))
    return rest if is_set_apart else entry


def owner_line(text: str, now: str) -> str:
    return f"- owner {now}: " + one_line(text, "owner note")


def append_to_log(notes: Notes, lines: Sequence[str]) -> Notes:
    return _append(notes, notes.find(LOG), "Log", lines, before=None)


def append_owner_note(notes: Notes, line: str) -> Notes:
    return _append(notes, notes.find(OWNER), "Owner notes", [line], before=notes.find(LOG))


def archive_entries(notes: Notes, moved: Sequence[str], pointer: str) -> Notes:
    """Takes the entries out by their text, since the file may have changed, and points to where they went."""
    if not (log := notes.find(LOG)):
        return append_to_log(notes, [pointer])
    remaining = Counter(moved)
    dropped = {index for index in log.body if index not in notes.fenced and _POINTER.match(notes.lines[index])}
    for entry in notes.entries:
        if remaining[text := notes.text_of(entry)] > 0:
            remaining[text] -= 1
            dropped.update(entry)
    kept = [index for index in log.body if index not in dropped]
    return notes.splice(log.body.start, log.end, [pointer, *kept])


def find_section(notes: Notes, name: str) -> Section | None:
    """The section that `set` means by `name`; with no name, the head."""
    if not (title := heading_title(name)):
        return notes.parts[0]
    key = section_key(title)
    if key in (LOG, OWNER):
        raise Refusal("The log takes entries through `log`." if key == LOG else "The owner notes are the owner's.")
    matches = [section for section in notes.sections if section.key == key] or [
        section for section in notes.sections if section.key.startswith(f"{key} (")
    ]
    if len(matches) > 1:
        lines = " and ".join(str(section.start + 1) for section in matches[:2])
        raise Refusal(f"The headings on lines {lines} both match '{title}'. Rename one in the file.")
    return matches[0] if matches else None


def heading_title(name: str) -> str:
    return " ".join(name.split()).removeprefix("## ")


def set_section(notes: Notes, name: str, text: str, kept: Collection[int], now: str) -> Notes:
    """Replaces a body, adds a section, or removes one whose `text` is empty. The lines in `kept` stay."""
    section, title = find_section(notes, name), heading_title(name)
    lines = split_lines(text.rstrip())
    if title and lines and lines[0].startswith("## ") and section_key(lines[0][3:]) == section_key(title):
        del lines[0]  # the caller repeated the heading
    while lines and not lines[0].strip():
        del lines[0]
    if Notes("\n".join(lines).encode()).sections:
        raise Refusal("The text holds a `## ` heading. Set one section at a time, and use `### ` inside it.")
    if section and (hidden := [s for s in notes.swallowed_sections() if s.start in section.body]):
        raise Refusal(
            f"A code fence is left open, and hides the heading on line {hidden[0].start + 1}. Close it first."
        )
    if section:
        edited = _replace_body(notes, section, lines, kept, now)
    elif lines:
        below = min(filter(None, (notes.find(OWNER), notes.find(LOG))), key=lambda s: s.start, default=None)
        edited = _append(notes, None, AS_OF.sub(f"(as of {now})", title), lines, before=below)
    else:
        raise Refusal(f"There is no section '{title}' to remove.")
    meant = section.key if section else section_key(title)
    if [s.key for s in notes.sections if s.key != meant] != [s.key for s in edited.sections if s.key != meant]:
        raise Refusal("An unclosed code fence would swallow other sections. Close it and try again.")
    return edited


def _replace_body(notes: Notes, section: Section, lines: list[str], kept: Collection[int], now: str) -> Notes:
    # Lines that stay are written by number, so they keep their bytes.
    unchanged = {notes.lines[index].rstrip(): index for index in section.body}
    body: list[str | int] = [unchanged.get(line.rstrip(), line) for line in lines]
    repeated = set(map(fold, lines))
    for index in section.body:
        if index in kept and index - 1 not in kept:
            run = range(index, next((i for i in range(index, section.end) if i not in kept), section.end))
            if any(notes.folded[i] not in repeated for i in run if notes.folded[i]):
                body = [line for line in body if line not in run] + list(run)
    if section.key == HEAD:
        if section.end and notes.lines[0].startswith("# ") and 0 not in body and not (lines and lines[0][:2] == "# "):
            body[:0] = [0, ""] if body else [0]
        return notes.splice(0, notes.end_of_text(section.body), body)
    if not body:
        return notes.splice(section.start, section.end, [])
    heading = AS_OF.sub(f"(as of {now})", notes.lines[section.start])
    first = section.start if heading == notes.lines[section.start] else heading
    return notes.splice(section.start, notes.end_of_text(section.lines), [first, *body])


def _append(notes: Notes, section: Section | None, title: str, lines: Sequence[str], before: Section | None) -> Notes:
    if section:
        end = notes.end_of_text(section.lines)
        return notes.splice(end, end, lines)
    at = before.start if before else notes.line_count
    gap = [""] if at and notes.lines[at - 1].strip() else []
    return notes.splice(at, at, [*gap, f"## {title}", *lines, *([""] if before else [])])
