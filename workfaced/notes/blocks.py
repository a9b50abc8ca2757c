"""Which lines are headings, list items and literal text, as a CommonMark parser sees them."""

import re
from bisect import bisect_left
from itertools import accumulate
from operator import itemgetter
from typing import Any

import pyromark
from msgspec import Struct

_FRONT_MATTER = re.compile(
    r"(?:---[ \t]*\n(?=[^\s#]|# .*\n\w+:)(?:.*\n)*?(?:---|\.\.\.)|\+\+\+\n(?:.*\n)*?\+\+\+)[ \t]*$", re.M
)
# Inline markup and markers within markers decide nothing that we ask, and a file full of them costs a million events.
_INLINE = re.compile(r"[*_`\]](?<=[^\s*_`].)[^\n<>-]+")
_INLINE_TAG = re.compile(r"<(?<=\S<)(?!/(?i:pre|script|style|textarea))")
_INNER_MARKERS = re.compile(
    r"(\n *(?:>|[-*+] |\d+[.)] ))(?=[-*+>\d ])(?![-* ]*(?:\n|$))(?: {0,3}(?:>|[-*+] |\d+[.)] ))++"
)
_OPENER = re.compile(r" {0,3}(`{3,}|~{3,}|<!--|<\?|<!\[CDATA\[|<![A-Za-z]|<(?i:pre|script|style|textarea)(?![\w-]))")
_CLOSERS = {"<!--": "-->", "<?": "?>", "<![CDATA[": "]]>"}
_MOST_REPAIRS = 4


class Blocks(Struct):
    # Outside lists and quotes: each one's first line, with its level and the line after its last.
    headings: dict[int, tuple[int, int]] = {}
    # Each list item's first line, with the line after its last; and those of the outermost lists.
    items: dict[int, int] = {}
    outermost: list[int] = []
    code: set[int] = set()
    html: set[int] = set()
    # The line after the front matter.
    start: int = 0
    has_unclosed: bool = False


def blocks_of(lines: list[str]) -> Blocks:
    """Find the blocks in the lines. Unlike in CommonMark, a fence or other block that never closes hides nothing."""
    text = "\n".join(lines).replace("\xa0", " ")
    front_matter = _FRONT_MATTER.match(text)
    start = front_matter[0].count("\n") + 1 if front_matter else 0
    text = _INNER_MARKERS.sub(itemgetter(1), _INLINE_TAG.sub("", _INLINE.sub("`", f"\n{text}")))
    plain = [""] * start + list(map(str.rstrip, text.split("\n")[start + 1 :]))
    for repairs in range(_MOST_REPAIRS + 1):
        blocks, unclosed = _parse(plain)
        if not unclosed:
            break
        for index in unclosed:
            plain[index] = ""
        if repairs == _MOST_REPAIRS - 1 or len(lines) > 10_000:  # a parse for each would take quadratic time
            plain[unclosed[0] :] = ["" if _OPENER.match(line) else line for line in plain[unclosed[0] :]]
    blocks.start = start
    blocks.has_unclosed = bool(repairs)
    return blocks


def _parse(lines: list[str]) -> tuple[Blocks, list[int]]:
    """Return the blocks, and the first line of each that never closes."""
    blocks = Blocks()
    unclosed = []
    outer_end = 0
    text = "\n".join(lines)
    ends = list(accumulate([len(line) + 1 for line in text.encode().split(b"\n")]))
    events: Any = pyromark.events_with_range(text)
    for event, span in events:
        if "Start" not in event:
            continue
        kind = event["Start"]
        if kind != "Item" and not _is_block(kind):
            continue
        # A span may begin at the end of the line before, and take in blank lines after.
        first = bisect_left(ends, span["start"] + 2)
        end = bisect_left(ends, span["end"], first) + 1
        while end > first + 1 and not lines[end - 1]:
            end -= 1
        is_outermost = first >= outer_end
        if is_outermost:
            outer_end = end
        if kind == "Item":
            blocks.items.setdefault(first, end)
            if is_outermost:
                blocks.outermost.append(first)
        elif "Heading" in kind:
            if is_outermost:
                blocks.headings[first] = int(kind["Heading"]["level"][1]), end
        elif "BlockQuote" not in kind:
            (blocks.html if kind == "HtmlBlock" else blocks.code).update(range(first, end))
            if is_outermost and _is_unclosed(lines[first:end]):
                unclosed.append(first)
    return blocks, unclosed


def _is_block(kind: Any) -> bool:
    return kind == "HtmlBlock" or "Heading" in kind or "CodeBlock" in kind or "BlockQuote" in kind


def _is_unclosed(lines: list[str]) -> bool:
    found = _OPENER.match(lines[0])
    if not found:
        return False
    opener = found[1]
    if opener.startswith("<"):
        return _CLOSERS.get(opener, ">" if "!" in opener else "</") not in lines[-1]
    # A label on what would otherwise close a fence shows that it was left open, and that a new one starts there.
    again = [line.strip() for line in lines[1:] if line.startswith(opener, min(len(line) - len(line.lstrip(" ")), 3))]
    return not again or bool(again[0].strip(opener[0]))
