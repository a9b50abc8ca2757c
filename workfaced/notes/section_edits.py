"""What `set` and `add` do to notes. Every line outside the section stays byte for byte."""

import re
from collections.abc import Collection
from itertools import dropwhile, groupby

from workfaced.errors import Refusal
from workfaced.notes.damage import masked_lines
from workfaced.notes.document import (
    AS_OF,
    LOG,
    OWNER,
    Notes,
    Section,
    heading_as_read,
    indent_of,
)
from workfaced.notes.finding_sections import find_section, heading_title
from workfaced.notes.secrets import MASK
from workfaced.notes.splicing import append, outside_omitted_headings, replace_lines
from workfaced.notes.text import fold

# A line of a new body: its text or, for one that stays byte for byte, its index in the file.
Line = str | int

_RULE = re.compile(r" {0,3}([-*_])(?:[ \t]*\1){2,}\s*")
_BLOCK_START = re.compile(r"\s*(?:[-*+] |\d+[.)] |#{1,6} |\||```|~~~)")


def set_section(notes: Notes, name: str, text: str, omitted: Collection[int], now: str) -> Notes:
    """Replace a body, add a section, or remove one whose `text` is empty. The lines in `omitted` stay."""
    section = find_section(notes, name)
    title = heading_title(name)
    given, lines = _parse_body(text, title, section)
    hidden = [s.start for s in notes.swallowed_sections if section and s.start in section.body]
    if hidden and hidden[0] in notes.blocks.code:
        raise Refusal(f"A code fence is left open, and hides the heading on line {hidden[0] + 1}. Close it first.")
    if section:
        body = _merged(notes, section, lines, omitted)
        body += _closing_rule(notes, section, body)
        return _replace_body(notes, section, body, now) if title else _replace_head(notes, given, body, omitted)
    if not lines:
        raise Refusal(f"There is no section '{title}' to remove.")
    below = min(filter(None, (notes.find(OWNER), notes.find(LOG))), key=lambda s: s.start, default=None)
    return append(notes, None, AS_OF.sub(f"(as of {now})", title), lines, before=below)


def split_into_sections(text: str) -> dict[str, str]:
    """Map the headings of a text to their bodies. Its head is under "", unless that is a title at most."""
    given = Notes(text.rstrip().lstrip("\r\n").encode())
    head, *parts = given.parts
    bodies = {"": given.text_of(head.lines)} if given.text_of(head.body).strip() else {}
    keys = set()
    for part in parts:
        if part.level == 1:
            raise Refusal(f"The text has a second title, {part.title[:60]!r}. Give its sections `## ` headings.")
        if part.key in keys:
            raise Refusal(f"The text has two sections {part.title[:60]!r}, so nothing was written.")
        keys.add(part.key)
        bodies[part.title] = given.text_of(part.body)
    return bodies if parts else {}


def add_to_section(notes: Notes, name: str, text: str, omitted: Collection[int], now: str) -> Notes:
    """Add lines at the end of a section, or as a new one. They never become part of an omitted line."""
    section = find_section(notes, name)
    if not text.strip():
        raise Refusal("There is no text to add.")
    if not (section and any(notes.folded[index] for index in section.body)):
        return set_section(notes, name, text, omitted, now)
    _, lines = _parse_body(text, heading_title(name) or "head", section)
    end = notes.end_of_text(section.lines)
    if _closing_rule(notes, section, [*lines]):
        end = notes.end_of_text(range(section.start, end - 1))
    at = outside_omitted_headings(notes, section, end, omitted)
    # Plain text would continue the paragraph or the list item above it.
    needs_gap = at - 1 in notes.blocks.html or (at > section.body_start and not _BLOCK_START.match(lines[0]))
    added = replace_lines(notes, at, at, ["", *lines] if needs_gap else lines)
    heading = AS_OF.sub(f"(as of {now})", notes.lines[section.start])
    is_stamped = section.level and heading != notes.lines[section.start]
    return added.splice(section.start, section.start + 1, [heading]) if is_stamped else added


def _parse_body(text: str, title: str, section: Section | None) -> tuple[Notes, list[str]]:
    """Return the parse of a section's new text, and its lines. Raises Refusal if it holds another section."""
    text = text.rstrip().lstrip("\r\n")
    if title:
        given = Notes(f"## \n{text}".encode())  # under a heading, nothing can pass for a title or front matter
        first, *others = given.parts[1:]
    else:
        given = Notes(text.encode())
        first, *others = given.parts
    if title and others and not given.text_of(first.body).strip():
        names = {heading_as_read(title), heading_as_read(section.title if section else title)}
        if heading_as_read(others[0].title) in names:  # the caller repeated the heading
            first, *others = others
    if others:
        raise Refusal(
            f"The text holds a heading that would end the section: {given.lines[others[0].start][:60]!r}. "
            "Set one section at a time, use `### ` inside it, and leave a blank line above `---`."
        )
    body_start = (
        _below_own_heading(given, first.body_start, section) if section and section.level > 2 else first.body_start
    )
    return given, list(dropwhile(lambda line: not line.strip(), given.lines[body_start:]))


def _below_own_heading(given: Notes, start: int, section: Section) -> int:
    """Return where a `###` part's new text starts. Raises Refusal if one of its headings would end that part."""
    for index, (level, below) in given.blocks.headings.items():
        if index < start or level > section.level:
            continue
        title = heading_as_read(given.lines[index].strip()[level:])
        if title != heading_as_read(section.title) or given.text_of(range(start, index)).strip():
            raise Refusal(
                f"The text holds a heading that would end '{section.title}': {given.lines[index][:60]!r}. "
                "Use deeper headings inside it, or set the section above it."
            )
        start = below
    return start


def _merged(notes: Notes, section: Section, lines: list[str], omitted: Collection[int]) -> list[Line]:
    """Return the new body: the given lines, with the `omitted` ones put back among them."""
    # Of lines with the same text, a visible one wins. The omitted ones are taken out and put back below.
    in_order = sorted(section.body, key=lambda index: index not in omitted)
    unchanged = {notes.lines[index].rstrip(): index for index in in_order}
    unmasked = _unmasked(notes, section, lines, omitted)
    body = [unchanged.get(line.rstrip(), line) if isinstance(line, str) else line for line in unmasked]
    repeated = set(map(fold, lines))
    runs = [list(run) for is_omitted, run in groupby(section.body, omitted.__contains__) if is_omitted]
    # An omitted heading goes last, or it would hide what came after it.
    for run in sorted(runs, key=lambda run: any(index in notes.blocks.headings for index in run)):
        if any(notes.folded[index] not in repeated for index in run if notes.folded[index]):
            # The caller's own copy of a line, such as a fence, stays unless it would give the omitted text away.
            body = [
                notes.lines[line] if isinstance(line, int) and line in run and _is_markup(notes, line) else line
                for line in body
            ]
            body = [line for line in body if line not in run]
            at = _old_place(notes, run, [notes.lines[line] if isinstance(line, int) else line for line in body])
            body[at:at] = _set_apart(notes, run, body[:at], body[at:])
    return body


def _closing_rule(notes: Notes, section: Section, body: list[Line]) -> list[Line]:
    """Return the rule that parts this section from the next, unless the new body ends in its own."""
    last = notes.end_of_text(section.body) - 1
    if not body or section.end == len(notes.lines) or last not in section.body or last in notes.blocks.code:
        return []
    new_last = notes.lines[body[-1]] if isinstance(body[-1], int) else body[-1]
    is_underline = any(start < last < below for start, (_, below) in notes.blocks.headings.items())
    if is_underline or not _RULE.fullmatch(notes.lines[last]) or _RULE.fullmatch(new_last):
        return []
    return ["", last] if new_last.strip() else [last]


def _is_markup(notes: Notes, index: int) -> bool:
    """Return whether a line says nothing, as a fence, a blank line or a table's rule does not."""
    text = notes.folded[index]
    return text.startswith(("```", "~~~")) or not any(map(str.isalnum, text))


def _unmasked(notes: Notes, section: Section, lines: list[str], omitted: Collection[int]) -> list[Line]:
    """Return `lines` with the file's own lines, by number, in place of those that the caller was shown masked.

    Raises Refusal if the caller changed such a line, since the mask would then replace the credential.
    """
    shown = masked_lines(notes)
    hidden: list[list[int]] = []
    for index in section.body:
        if shown[index] == notes.lines[index] or index in omitted:
            continue
        if MASK in shown[index] or not hidden:
            hidden.append([])
        hidden[-1].append(index)  # a private key goes on over lines that have no mask of their own

    result: list[Line] = []
    unused = list(hidden)
    # The rest of a key that has been put back, as the caller saw it.
    expected: list[str] = []
    for line in lines:
        if expected and fold(line) == expected[0]:
            del expected[0]
            continue
        run = next((run for run in unused if fold(shown[run[0]]) == fold(line)), None)
        if run:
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


def _set_apart(notes: Notes, run: list[int], above: list[Line], below: list[Line]) -> list[Line]:
    """Return omitted lines with the blank lines that keep their new neighbours out of their paragraph."""

    def is_text(line: Line) -> bool:
        return bool((notes.lines[line] if isinstance(line, int) else line).strip())

    def starts_block(line: Line) -> bool:
        return bool(_BLOCK_START.match(notes.lines[line] if isinstance(line, int) else line))

    if run[0] in notes.blocks.code or run[0] in notes.blocks.html:
        return [*run]
    joins_above = above and is_text(above[-1]) and not starts_block(run[0])
    joins_below = below and is_text(below[0]) and not starts_block(below[0])
    return [*([""] if joins_above else []), *run, *([""] if joins_below else [])]


def _old_place(notes: Notes, run: list[int], body: list[str]) -> int:
    """Return where omitted lines go in a new body: after the line that they followed, or else at the end."""
    texts = [line.rstrip() for line in body]
    before = notes.lines[run[0] - 1].rstrip()
    if not before or before not in texts or any(index in notes.blocks.headings for index in run):
        return len(body)
    at = texts.index(before) + 1
    return len(body) if at < len(body) and indent_of(body[at]) > indent_of(notes.lines[run[0]]) else at


def _replace_head(notes: Notes, given: Notes, body: list[Line], omitted: Collection[int]) -> Notes:
    """Replace the head. Front matter and the title stay, unless the text brings its own."""

    def front_and_title(of: Notes) -> tuple[range, range]:
        return range(of.blocks.start), range(of.blocks.start, of.parts[0].body_start)

    top: list[Line] = []
    for ours, theirs in zip(front_and_title(notes), front_and_title(given), strict=True):
        is_new = theirs and given.text_of(theirs).strip() != notes.text_of(ours).strip()
        new = [given.lines[index] for index in theirs]
        if is_new:  # omitted lines of the front matter go in before its closing line
            top += [*new[:-1], *(index for index in ours[1:-1] if index in omitted), *new[-1:]]
        else:
            top += ours
    head = notes.parts[0]
    gap = [head.body_start if head.body and not notes.folded[head.body_start] else ""] if top and body else []
    return replace_lines(notes, 0, notes.end_of_text(head.lines), [*top, *gap, *body])


def _replace_body(notes: Notes, section: Section, body: list[Line], now: str) -> Notes:
    if not body:
        return replace_lines(notes, section.start, section.end, [])
    heading = AS_OF.sub(f"(as of {now})", notes.lines[section.start])
    first = section.start if heading == notes.lines[section.start] else heading
    underline = range(section.start + 1, section.body_start)
    return replace_lines(notes, section.start, notes.end_of_text(section.lines), [first, *underline, *body])
