"""The changes that we make to notes. Each leaves every other line byte for byte."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import dropwhile, groupby

from workfaced.errors import Refusal
from workfaced.notes.damage import masked_lines
from workfaced.notes.document import (
    AS_OF,
    DATE,
    LOG,
    OWNER,
    Notes,
    Section,
    heading_as_read,
    indent_of,
    section_key,
)
from workfaced.notes.secrets import MASK
from workfaced.notes.text import fold

MAX_ENTRY_CHARACTERS = 4000

_TIME = r"\d\d?:\d\d(?::\d\d)?"
_STAMP = re.compile(
    rf"(?:[-*+] )?(\[)?(?P<stamp>{DATE}(?:[ T]{_TIME}Z?)?|{_TIME})(?(1)\])(?P<dash> ?[—–]| -(?!\S)|:)?(?: |$)"
)
_TAILS = (" and ", " & ", " (", ":")
_BLOCK_START = re.compile(r"\s*(?:[-*+] |\d+[.)] |#{1,6} |\||```|~~~)")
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
        return _append(notes, log, "Log", "\n".join(entries).split("\n"), before=None, omitted=omitted)
    first = notes.lines[notes.entries[0].start]
    indent = first[: len(first) - len(first.lstrip())]
    at = _outside_omitted_headings(notes, log, notes.entries[0].start, omitted)
    return _replace(notes, at, at, [indent + line for line in "\n".join(reversed(entries)).split("\n")])


def append_owner_note(notes: Notes, line: str, omitted: Collection[int] = ()) -> Notes:
    return _append(notes, notes.find(OWNER), "Owner notes", [line], before=notes.find(LOG), omitted=omitted)


def _outside_omitted_headings(notes: Notes, section: Section, at: int, omitted: Collection[int]) -> int:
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


def archive_entries(notes: Notes, moved: Sequence[str], pointer: str) -> Notes:
    """Takes the entries out by their text, since the file may have changed, and points to where they went."""
    if not (log := notes.find(LOG)):
        return append_to_log(notes, [pointer])
    remaining, dropped = Counter(moved), set(pointers(notes))
    for entry in notes.entries:
        if remaining[text := notes.text_of(entry)] > 0:
            remaining[text] -= 1
            dropped.update(entry)
    kept = [index for index in log.body if index not in dropped]
    # Only a bullet can follow a paragraph directly and still start a block of its own.
    gap = [""] if kept and not re.match(r"[-*+] +\S|\s*$", notes.lines[kept[0]]) else []
    return _replace(notes, log.body.start, log.end, [pointer, *gap, *kept])


def pointers(notes: Notes) -> list[int]:
    body = log.body if (log := notes.find(LOG)) else range(0)
    return [index for index in body if _POINTER.match(notes.lines[index]) and index not in notes.blocks.code]


def find_section(notes: Notes, name: str) -> Section | None:
    """The section that `set` means by `name`; with no name, the head."""
    if not (title := heading_title(name)):
        return notes.parts[0]
    key, read = section_key(title), heading_as_read(title)
    if key in (LOG, OWNER):
        raise Refusal("The log takes entries through `log`." if key == LOG else "The owner notes are the owner's.")
    named = [(heading_as_read(s.title), s) for s in notes.sections if read and s.key not in (LOG, OWNER)]
    matches = (
        [section for section in notes.sections if section.key == key]
        or [section for its, section in named if its == read]
        or [section for its, section in named if its.startswith(tuple(read + tail for tail in _TAILS))]
    )
    if len(matches) > 1:
        lines = " and ".join(f"'{section.title}' (line {section.start + 1})" for section in matches[:2])
        raise Refusal(f"The headings {lines} both match '{title}'. Give one in full, or rename one in the file.")
    return matches[0] if matches else None


def heading_title(name: str) -> str:
    return " ".join(name.split()).removeprefix("## ")


def set_section(notes: Notes, name: str, text: str, kept: Collection[int], now: str) -> Notes:
    """Replaces a body, adds a section, or removes one whose `text` is empty. The lines in `kept` stay."""
    section, title = find_section(notes, name), heading_title(name)
    # Under a heading, nothing can pass for a title or front matter.
    given = Notes(("## \n" * bool(title) + text.rstrip().lstrip("\r\n")).encode())
    parts = given.parts[bool(title) :]
    if title and parts[1:] and not given.text_of(parts[0].body).strip():
        names = {heading_as_read(title), heading_as_read(section.title if section else title)}
        parts = parts[heading_as_read(parts[1].title) in names :]  # the caller repeated the heading
    if parts[1:]:
        raise Refusal(
            f"The text holds a heading that would end the section: {given.lines[parts[1].start][:60]!r}. "
            "Set one section at a time, use `### ` inside it, and leave a blank line above `---`."
        )
    lines = list(dropwhile(lambda line: not line.strip(), given.lines[parts[0].body_start :]))
    hidden = [s.start for s in notes.swallowed_sections if section and s.start in section.body]
    if hidden and hidden[0] in notes.blocks.code:
        raise Refusal(f"A code fence is left open, and hides the heading on line {hidden[0] + 1}. Close it first.")
    if section:
        body = _merged(notes, section, lines, kept)
        return _replace_body(notes, section, body, now) if title else _replace_head(notes, given, body, kept)
    if not lines:
        raise Refusal(f"There is no section '{title}' to remove.")
    below = min(filter(None, (notes.find(OWNER), notes.find(LOG))), key=lambda s: s.start, default=None)
    return _append(notes, None, AS_OF.sub(f"(as of {now})", title), lines, before=below)


def _merged(notes: Notes, section: Section, lines: list[str], kept: Collection[int]) -> list[str | int]:
    # Lines that stay are written by number, so they keep their bytes.
    unchanged = {notes.lines[index].rstrip(): index for index in section.body}
    unmasked = _unmasked(notes, section, lines, kept)
    body = [unchanged.get(line.rstrip(), line) if isinstance(line, str) else line for line in unmasked]
    repeated = set(map(fold, lines))
    runs = [list(run) for is_kept, run in groupby(section.body, kept.__contains__) if is_kept]
    # An omitted heading goes last, or it would hide what came after it.
    for run in sorted(runs, key=lambda run: any(index in notes.blocks.headings for index in run)):
        if any(notes.folded[index] not in repeated for index in run if notes.folded[index]):
            body = [line for line in body if line not in run]
            at = _old_place(notes, run, [notes.lines[line] if isinstance(line, int) else line for line in body])
            body[at:at] = _set_apart(notes, run, body[:at], body[at:])
    return body


def _unmasked(notes: Notes, section: Section, lines: list[str], kept: Collection[int]) -> list[str | int]:
    """Return `lines` with the file's own lines, by number, in place of those that the caller was shown masked.

    Raises Refusal if the caller changed such a line, since the mask would then replace the credential.
    """
    shown = masked_lines(notes)
    hidden: list[list[int]] = []
    for index in section.body:
        if shown[index] == notes.lines[index] or index in kept:
            continue
        if MASK in shown[index] or not hidden:
            hidden.append([])
        hidden[-1].append(index)  # a private key goes on over lines that have no mask of their own

    result: list[str | int] = []
    unused = list(hidden)
    # The rest of a key that has been put back, as the caller saw it.
    expected: list[str] = []
    for line in lines:
        if expected and fold(line) == expected[0]:
            del expected[0]
        elif run := next((run for run in unused if fold(shown[run[0]]) == fold(line)), None):
            unused.remove(run)
            result += range(run[0], run[-1] + 1)
            expected = [fold(shown[index]) for index in range(run[0] + 1, run[-1] + 1)]
        else:
            result.append(line)
            expected = []

    literal = {notes.folded[index] for index in section.body}
    if unused and any(isinstance(line, str) and MASK in line and fold(line) not in literal for line in result):
        raise Refusal(
            f"Nothing was written: {MASK} would replace the credential on file line {unused[0][0] + 1}. "
            "Give that line exactly as you were shown it, and it is kept; or leave it out, and it is removed."
        )
    return result


def _set_apart(notes: Notes, run: list[int], above: list[str | int], below: list[str | int]) -> list[str | int]:
    """Return omitted lines with the blank lines that keep their new neighbours out of their paragraph."""

    def is_text(line: str | int) -> bool:
        return bool((notes.lines[line] if isinstance(line, int) else line).strip())

    def starts_block(line: str | int) -> bool:
        return bool(_BLOCK_START.match(notes.lines[line] if isinstance(line, int) else line))

    if run[0] in notes.blocks.code or run[0] in notes.blocks.html:
        return [*run]
    joins_above = above and is_text(above[-1]) and not starts_block(run[0])
    joins_below = below and is_text(below[0]) and not starts_block(below[0])
    return [*([""] if joins_above else []), *run, *([""] if joins_below else [])]


def _old_place(notes: Notes, run: list[int], body: list[str]) -> int:
    """After the line that it followed, if that is still there and it would take in nothing more. Else the end."""
    texts, before = [line.rstrip() for line in body], notes.lines[run[0] - 1].rstrip()
    if not before or before not in texts or any(index in notes.blocks.headings for index in run):
        return len(body)
    at = texts.index(before) + 1
    return len(body) if at < len(body) and indent_of(body[at]) > indent_of(notes.lines[run[0]]) else at


def _replace_head(notes: Notes, given: Notes, body: list[str | int], kept: Collection[int]) -> Notes:
    """Front matter and the title stay, unless the text brings its own."""

    def front_and_title(of: Notes) -> tuple[range, range]:
        return range(of.blocks.start), range(of.blocks.start, of.parts[0].body_start)

    top: list[str | int] = []
    for ours, theirs in zip(front_and_title(notes), front_and_title(given), strict=True):
        is_new = theirs and given.text_of(theirs).strip() != notes.text_of(ours).strip()
        new = [given.lines[index] for index in theirs]
        top += [*new[:-1], *(index for index in ours[1:-1] if index in kept), *new[-1:]] if is_new else ours
    head = notes.parts[0]
    gap = [head.body_start if head.body and not notes.folded[head.body_start] else ""] if top and body else []
    return _replace(notes, 0, notes.end_of_text(head.lines), [*top, *gap, *body])


def _replace_body(notes: Notes, section: Section, body: list[str | int], now: str) -> Notes:
    if not body:
        return _replace(notes, section.start, section.end, [])
    heading = AS_OF.sub(f"(as of {now})", notes.lines[section.start])
    first = section.start if heading == notes.lines[section.start] else heading
    underline = range(section.start + 1, section.body_start)
    return _replace(notes, section.start, notes.end_of_text(section.lines), [first, *underline, *body])


def _append(
    notes: Notes,
    section: Section | None,
    title: str,
    lines: Sequence[str],
    before: Section | None,
    omitted: Collection[int] = (),
) -> Notes:
    if section:
        end = _outside_omitted_headings(notes, section, notes.end_of_text(section.lines), omitted)
        gap = [""] if end - 1 in notes.blocks.html else []
        return _replace(notes, end, end, [*gap, *lines])
    at = before.start if before else notes.line_count
    gap = [""] if at and notes.lines[at - 1].strip() else []
    return _replace(notes, at, at, [*gap, f"## {title}", *lines, *([""] if before else [])])


def _replace(notes: Notes, start: int, stop: int, lines: Sequence[str | int]) -> Notes:
    """A splice that leaves every heading around it a heading, and makes none of what was not."""

    def around(of: Notes, end: int) -> list[tuple[str, int]]:
        outside = (part for part in of.parts[1:] if not start <= part.start < part.body_start <= end)
        return [(part.key, part.level) for part in outside]

    for padded in (lines, [*lines, ""]):
        edited = notes.splice(start, stop, padded)
        if around(edited, start + len(padded)) == around(notes, stop):
            return edited
    raise Refusal("An unclosed code fence or comment would swallow other sections. Close it and try again.")
