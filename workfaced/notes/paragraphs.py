"""Finds paragraphs, and recognises one again after a Markdown formatter has been over it."""

import html
import re
from collections.abc import Sequence

from workfaced.notes.document import Notes
from workfaced.notes.memo import derived
from workfaced.notes.text import as_read

_QUOTE_MARKERS = re.compile(r"(?:> ?)*")
_BLOCK_MARKERS = re.compile(r"(?:> ?|[-*+] |\d+[.)] )*(?:\[[ xX]\] )?")
_LIST_MARKER = re.compile(r"[-*+] |\d+[.)] ")
# A heading, a table's row or a rule.
_ONE_LINE_BLOCK = re.compile(r"#{1,6}(?: |$)|\||(?:[-*_] ?){3,}$")
_TABLE_DELIMITER = re.compile(r"\|? ?:?-+:? ?(?:\| ?:?-+:? ?)+\|?")
_HEADING = re.compile(r"#+ (.*?)(?: #+)?")
_AUTOLINK = re.compile(r"<([^\s<>]*(?:://|@)[^\s<>]*)>|\[([^\[\]]+)\]\(\2\)")
_DASHES = re.compile("[-–—]+")
_QUOTES_AND_SPACES = re.compile("[\\s\"'“”‘]+")


def match_key(folded_lines: Sequence[str]) -> str:
    """Return a form of a paragraph that no formatter changes.

    It ignores list markers, wrapping, emphasis, escapes, the style of quotes and dashes, case and final punctuation.
    """
    first = _without(_BLOCK_MARKERS, folded_lines[0])
    heading = _HEADING.fullmatch(first)
    rest = [_without(_QUOTE_MARKERS, line) for line in folded_lines[1:]]
    text = " ".join([f"#{heading[1]}" if heading else first, *rest])
    text = _AUTOLINK.sub(r"\1\2", html.unescape(text))
    text = _DASHES.sub("-", _QUOTES_AND_SPACES.sub("", as_read(text)))
    return text.strip("|").rstrip(".,;:!。") or folded_lines[0]


@derived
def paragraphs(notes: Notes) -> dict[int, range]:
    """Map each line that is not blank to its paragraph. A heading, a table's row or a line of code stands alone."""
    blocks = notes.blocks
    literal = {*range(blocks.start), *blocks.code, *blocks.html}
    for first, (_, end) in blocks.headings.items():
        literal.update(range(first, end))
    item_ends = set(blocks.items.values())

    starts: dict[int, int] = {}
    is_open = False
    is_in_table = False
    for index, line in enumerate(notes.folded):
        content = _without(_QUOTE_MARKERS, line)
        if "|" in content and _TABLE_DELIMITER.fullmatch(content):
            is_in_table = True
        if not content or index in blocks.items:
            is_in_table = False
        stands_alone = not content or is_in_table or index in literal or bool(_ONE_LINE_BLOCK.match(content))
        starts_block = index in blocks.items or index in item_ends or _starts_in_quote(notes.folded, index)
        if line:
            starts[index] = starts[index - 1] if is_open and not (stands_alone or starts_block) else index
        is_open = not stands_alone

    ends = {start: index + 1 for index, start in starts.items()}
    return {index: range(start, ends[start]) for index, start in starts.items()}


@derived
def paragraphs_by_key(notes: Notes) -> dict[str, list[range]]:
    """Index the paragraphs by the match key of each one whole, and of each of its lines."""
    found: dict[str, list[range]] = {}
    for index, paragraph in paragraphs(notes).items():
        keys = {match_key([notes.folded[index]])}
        if index == paragraph.start and len(paragraph) > 1:
            keys.add(key_of(notes, paragraph))
        if index in notes.blocks.headings and notes.blocks.headings[index][0] == 1:
            # A title is the same title whether it is underlined or has a `#`.
            title = min(keys).removeprefix("#")
            keys = {title, f"#{title}"}
        for key in keys:
            found.setdefault(key, []).append(paragraph)
    return found


def key_of(notes: Notes, paragraph: range) -> str:
    return match_key(notes.folded[paragraph.start : paragraph.stop])


def _starts_in_quote(folded: list[str], index: int) -> bool:
    """Return whether a quote, or a list item inside one, starts on that line."""
    if not folded[index].startswith(">"):
        return False
    return not folded[index - 1].startswith(">") or bool(_LIST_MARKER.match(_without(_QUOTE_MARKERS, folded[index])))


def _without(markers: re.Pattern[str], line: str) -> str:
    found = markers.match(line)
    return line[found.end() :] if found else line
