"""What a list says of each tranche. Of a thousand, few have changed since the last time."""

import os
import re
import time

from msgspec import Struct

from workfaced.errors import Refusal
from workfaced.notes.document import Notes, NotText
from workfaced.notes.text import fold, shorten
from workfaced.notes.tranche import Tranche
from workfaced.store.shared import notes_file
from workfaced.store.shared.notes_file import count_lines

_MOST = 5000
_HEAD_LINES = 60
_HEAD_CHARACTERS = 8000
_GOAL_UNITS = 120
# A file's time is too coarse to show a second write within this.
_SETTLED_SECONDS = 2
_GOAL = re.compile(r"(?i)(?<![\w-])(?:goal|brief)[*_]*\s*[:：][*_]*\s*(.+)", re.DOTALL)
# A line that starts something of its own, where another would only be the rest of a wrapped one.
_OWN_START = re.compile(r"\s*($|[-*+>#|]|\d+\.|[\w*_ -]{1,24}[:：])")


class Summary(Struct, frozen=True, gc=False):
    lines: int | None = None
    written_at: float = 0
    goal: str = ""
    goal_lines: range = range(0)
    problem: str = ""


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
        top = data.decode("utf-8-sig")[:_HEAD_CHARACTERS].encode().splitlines(keepends=True)[:_HEAD_LINES]
        return Summary(count_lines(data), written_at, *_goal(Notes(b"".join(top))))
    except (UnicodeDecodeError, NotText):
        return Summary(problem=f"{tranche.path} is not UTF-8.")
    except Refusal as refusal:
        return Summary(problem=str(refusal))


def _goal(notes: Notes) -> tuple[str, range]:
    """Return the goal and its lines: what follows "Goal:" or "Brief:" in the head, or else its first sentence."""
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
        found = _GOAL.search(notes.text_of(lines))
        if found:
            goal = fold(found[1])
            is_placeholder = re.fullmatch(r"<.*>", goal)
            return "" if is_placeholder else shorten(goal, _GOAL_UNITS), lines
    first = passages[0] if passages else range(0)
    return shorten(re.split(r"(?<=[.!?])\s|(?<=。)", fold(notes.text_of(first)))[0], _GOAL_UNITS), first
