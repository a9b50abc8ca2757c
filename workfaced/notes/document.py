"""A notes file, parsed so that it can be written back byte for byte."""

import codecs
import hashlib
import re
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

from msgspec import Struct

from workfaced.notes import chronology
from workfaced.notes.blocks import Blocks, blocks_of
from workfaced.notes.text import as_read, fold

LINE_BUDGET = 120
ENTRY_BUDGET = 25

# The keys of the sections that we treat specially. The head is what stands before the first `## `.
HEAD = ""
LOG = "log"
OWNER = "owner notes"
DATE = r"\d{4}-\d\d-\d\d"
AS_OF = re.compile(r"\(\s*as\s+of\b(?:[^()]|\([^()]*\))*\)(?=[\s:#*_]*$)", re.IGNORECASE)

_ENTRY = re.compile(
    r" *(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\] )?[^\w\n]{0,6}_{0,2}(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ T](\d\d?:\d\d))?"
)
_SPECIAL = re.compile(r"(log|owner notes) ?:? ?(\(.*\))?")
_EMOJI = r"(?::[a-z]+:|[^\w().:#+]|[\u20e3\u2139])"
_DECORATION = re.compile(rf"^{_EMOJI}*(?:(?:\d+(?:\.\d+)*(?:[.):]|(?=\W))|[ivx]+[.)]){_EMOJI}+)?|(?<!\W){_EMOJI}+$")
_LONGEST_NAME = 200


class NotText(ValueError):
    """The bytes are not UTF-8 text."""


class Section(Struct, frozen=True, gc=False):
    """Lines `start` to `end`, the heading included. The head is one, and so is what follows a later `# ` heading."""

    title: str
    key: str
    start: int
    body_start: int
    end: int
    level: int = 2

    @property
    def lines(self) -> range:
        return range(self.start, self.end)

    @property
    def body(self) -> range:
        return range(self.body_start, self.end)

    @property
    def name(self) -> str:
        return "the head" if self.key == HEAD else self.title

    @property
    def is_live_state(self) -> bool:
        return heading_as_read(self.title).startswith("live state")


@lru_cache(maxsize=256)
def _as_read(title: str) -> str:
    return _DECORATION.sub("", fold(as_read(AS_OF.sub("", title)))).rstrip(" :#")


def heading_as_read(title: str) -> str:
    """Return a heading without emphasis, emoji or numbering."""
    return _as_read(title[:_LONGEST_NAME])


def section_key(title: str) -> str:
    """Return a section's key, which is the same however its heading is cased, spaced or stamped."""
    key = fold(AS_OF.sub("", title) if "(" in title else title).casefold().rstrip(" :#")
    special = ("log" in key or "owner" in key) and (_SPECIAL.fullmatch(key) or _SPECIAL.fullmatch(heading_as_read(key)))
    return special[1] if special else key or "(untitled)"


def split_lines(text: str) -> list[str]:
    """Split text into lines. Unlike with str.splitlines, only CR and LF end one."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return lines if lines[-1] else lines[:-1]


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


class Notes:
    """Immutable. Lines are addressed by index, from 0."""

    def __init__(self, data: bytes) -> None:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise NotText(f"byte {data[error.start : error.end].hex()} at offset {error.start}") from None
        if "\0" in text:
            raise NotText("it holds NUL bytes, as UTF-16 does")
        self.data = data
        self.memo: dict[object, dict[Hashable, Any]] = {}
        self.lines = split_lines(text)
        self.line_count = self.end_of_text(range(len(self.lines)))

    @cached_property
    def blocks(self) -> Blocks:
        return blocks_of(self.lines)

    @cached_property
    def parts(self) -> list[Section]:
        """Return the head, and then every section."""
        headings = {line: heading for line, heading in self.blocks.headings.items() if heading[0] <= 2}
        body_start = self.blocks.start
        first = next(
            (i for i in range(body_start, self.line_count) if self.lines[i].strip() and i not in self.blocks.html), 0
        )
        if headings.get(first, (0,))[0] == 1:  # the title
            body_start = headings.pop(first)[1]
        starts = [*headings, len(self.lines)]
        parts = [Section("", HEAD, 0, body_start, starts[0], 0)]
        for (start, (level, below)), end in zip(headings.items(), starts[1:], strict=True):
            is_underlined = below > start + 1
            title = (
                fold(self.text_of(range(start, below - 1)))
                if is_underlined
                else self.lines[start].strip()[level:].strip()
            )
            key = f"# {section_key(title)}" if level == 1 else section_key(title)
            parts.append(Section(title, key, start, below, end, level))
        return parts

    @cached_property
    def sections(self) -> list[Section]:
        return [part for part in self.parts if part.level == 2]

    @cached_property
    def digest(self) -> str:
        return digest_of(self.data)

    @cached_property
    def folded(self) -> list[str]:
        return [fold(line) for line in self.lines]

    @cached_property
    def entries(self) -> list[range]:
        """Return the log's entries, each with all the lines that belong to it."""
        log = self.find(LOG)
        return self.entries_in(log.body) if log else []

    @cached_property
    def runs_newest_first(self) -> bool:
        by_stamps = chronology.runs_newest_first([self.entry_stamp(entry) for entry in self.entries])
        if by_stamps is not None:
            return by_stamps
        log = self.find(LOG)
        return bool(log and re.search(r"(newest|latest|recent) (first|on top)", log.title, re.IGNORECASE))

    @cached_property
    def oldest_first(self) -> list[range]:
        entries = self.entries[::-1] if self.runs_newest_first else self.entries
        return [entries[index] for index in chronology.oldest_first([self.entry_stamp(entry) for entry in entries])]

    @cached_property
    def substance(self) -> str:
        """Return a digest of all but the log and the owner notes."""
        sections = (section for section in self.parts if section.key not in (LOG, OWNER))
        return digest_of("\n".join(filter(None, (self.folded[i] for s in sections for i in s.lines))).encode())

    @cached_property
    def live_state(self) -> str:
        """Return a digest of the section that says what is true now. With no such heading, that is the substance."""
        sections = [section for section in self.sections if section.is_live_state]
        lines = (self.folded[index] for section in sections for index in section.lines)
        return digest_of("\n".join(filter(None, lines)).encode()) if sections else self.substance

    def find(self, key: str) -> Section | None:
        """Find a section. Of several, as with `Log (week 1)` and `Log`, take the first plain one, else the last."""
        matches = [section for section in self.sections if section.key == key]
        return next((section for section in matches if "(" not in section.title), matches[-1] if matches else None)

    def part_at(self, index: int) -> Section:
        return self.parts[bisect_right(self.parts, index, key=lambda part: part.start) - 1]

    @cached_property
    def swallowed_sections(self) -> list[Section]:
        """Return the `## ` lines that may be meant as sections, but stand in HTML or in a fence left open."""
        literal = self.blocks.html | (self.blocks.code if self.blocks.has_unclosed else set())
        starts = [index for index in sorted(literal) if self.lines[index].startswith("## ")]
        sections = []
        for start, following in pairwise([*starts, len(self.lines)]):
            title = self.lines[start][3:]
            sections.append(
                Section(title, section_key(title), start, start + 1, min(following, self.part_at(start).end))
            )
        return sections

    def entries_in(self, lines: range) -> list[range]:
        outermost = self.blocks.outermost
        within = outermost[bisect_left(outermost, lines.start) : bisect_left(outermost, lines.stop)]
        return [self.item(index) for index in within if _ENTRY.match(self.lines[index])]

    def entry_stamp(self, entry: range) -> str:
        return stamp_of(self.lines[entry.start])

    def text_of(self, indexes: Iterable[int]) -> str:
        return "\n".join(self.lines[index] for index in indexes)

    def item(self, index: int) -> range:
        """Return a line with what belongs to it: what is under a heading, in a list item, or indented further."""
        headings = self.blocks.headings
        end = self.blocks.items.get(index, index + 1)
        if end in self.blocks.items and self.lines[end][0] > " " and index not in headings:
            return range(index, end)  # as most are
        level = max(headings[index][0], 2) if index in headings else 0
        depth = indent_of(self.lines[index])
        for later in range(end, len(self.lines)):
            if later in headings and headings[later][0] <= (level or 6):
                break
            if self.lines[later].strip():
                if not level and indent_of(self.lines[later]) <= depth:
                    break
                end = later + 1
        return range(index, end)

    def end_of_text(self, lines: range) -> int:
        """Return the index after the last of `lines` that is not blank."""
        return next((index + 1 for index in reversed(lines) if self.lines[index].strip()), lines.start)

    def splice(self, start: int, stop: int, lines: Sequence[str | int]) -> "Notes":
        """Return notes with lines `start` to `stop` replaced. A number stands for an existing line, byte for byte."""
        old = self.data.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
        endings = (line[len(line.rstrip(b"\r\n")) :] for line in reversed(old[: max(start, 1)]))
        newline = next(filter(None, endings), b"\n")
        new = (old[line] if isinstance(line, int) else line.encode() + newline for line in lines)
        raw = [*old[:start], *new, *old[stop:]]
        ended = [line if line.endswith((b"\r", b"\n")) else line + newline for line in raw[:-1]]
        bom = codecs.BOM_UTF8 if self.data.startswith(codecs.BOM_UTF8) else b""
        return Notes(bom + b"".join(ended + raw[-1:]))

    def without(self, dropped: Iterable[int]) -> "Notes":
        gone = set(dropped)
        return self.splice(0, len(self.lines), [index for index in range(len(self.lines)) if index not in gone])


def stamp_of(line: str) -> str:
    """Return the date that starts a log entry, with its time if it has one, as we write them; or nothing."""
    found = _ENTRY.match(line)
    if not found:
        return ""
    return f"{found[1]}-{found[2]:0>2}-{found[3]:0>2}" + (f" {found[4]:0>5}" if found[4] else "")


def indent_of(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))
