"""What a list says of each tranche. Of a thousand, few have changed since the last time."""

import os
import re
import time

from msgspec import Struct

from workfaced.errors import Refusal
from workfaced.notes.document import Notes, NotText
from workfaced.notes.text import fold
from workfaced.notes.tranche import Tranche
from workfaced.tranche import notes_file
from workfaced.tranche.notes_file import count_lines

_MOST = 5000
_HEAD_LINES = 60
_HEAD_CHARACTERS = 8000
# A file's time is too coarse to show a second write within this.
_SETTLED_SECONDS = 2
_GOAL = re.compile(r"(?i)(?<![\w-])(?:goal|brief)[*_]*\s*[:：][*_]*\s*(.+)", re.DOTALL)
# A line that starts something of its own, where another would only be the rest of a wrapped one.
_OWN_START = re.compile(r"\s*($|[-*+>#|]|\d+\.|[\w*_ -]{1,24}[:：])")


class Summary(Struct, frozen=True, gc=False):
    lines: int | None = None
    written_at: float = 0
    # The goal is a stretch of a passage. A hidden text may straddle its edge, so a model's copy is cut by the gate.
    passage: str = ""
    goal_stretch: tuple[int, int] = (0, 0)
    goal_lines: range = range(0)
    problem: str = ""

    @property
    def goal(self) -> str:
        return self.passage[slice(*self.goal_stretch)]


class SummaryCache:
    def __init__(self) -> None:
        self._known: dict[str, tuple[object, Summary]] = {}

    def __len__(self) -> int:
        return len(self._known)

    def at(self, tranche: Tranche) -> Summary:
        try:
            status = os.stat(tranche.path)
        except OSError:
            return _read(tranche)
        signature = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        known = self._known.get(tranche.path)
        if known and known[0] == signature:
            return known[1]
        if len(self._known) >= _MOST:
            self._known.clear()
        is_settled = time.time() - status.st_mtime > _SETTLED_SECONDS
        summary = _read(tranche)
        self._known[tranche.path] = (signature if is_settled else None, summary)
        return summary


def _read(tranche: Tranche) -> Summary:
    try:
        data, written_at = notes_file.read_bytes(tranche)
        top = _top_lines(data.decode("utf-8-sig"))
        return Summary(count_lines(data), written_at, *_goal(Notes(b"".join(top))))
    except (UnicodeDecodeError, NotText):
        return Summary(problem=f"{tranche.path} is not UTF-8.")
    except Refusal as refusal:
        return Summary(problem=str(refusal))


def _top_lines(text: str) -> list[bytes]:
    """Return the first lines, none of them cut in the middle of a word."""
    if len(text) > _HEAD_CHARACTERS:
        text = re.sub(r"(?<!\S)\S*\Z", "", text[:_HEAD_CHARACTERS])
    return text.encode().splitlines(keepends=True)[:_HEAD_LINES]


def _goal(notes: Notes) -> tuple[str, tuple[int, int], range]:
    """Return the passage, stretch and lines of what follows "Goal:" or "Brief:", or else of the first sentence."""
    body = notes.parts[0].body
    passages = []
    for index in body:
        if (
            notes.lines[index].strip()
            and index not in notes.blocks.html
            and not notes.lines[index].startswith(("![", "[!["))
        ):
            ends = (later for later in range(index + 1, body.stop) if _OWN_START.match(notes.lines[later]))
            passages.append(range(index, next(ends, body.stop)))
    for lines in passages:
        passage = fold(notes.text_of(lines))
        found = _GOAL.search(passage)
        if found:
            is_placeholder = re.fullmatch(r"<.*>", found[1])
            return passage, (0, 0) if is_placeholder else found.span(1), lines
    first = passages[0] if passages else range(0)
    passage = fold(notes.text_of(first))
    return passage, (0, len(re.split(r"(?<=[.!?])\s|(?<=。)", passage)[0])), first
