"""The skeleton's prompts, which a hand-over must not pass off as facts."""

import re
from functools import cache

from workfaced.handover.templates import render
from workfaced.notes.document import LOG, OWNER, Notes
from workfaced.notes.memo import derived

# Notes that were begun with release 0.1.0 may still hold these.
_EARLIER = (
    "<the goal in a line, or a link>",
    "<links only: specs, designs, measurements>",
    "<file or symbol: why it matters here>",
    "<sha, pushed or not, CI run and its result>",
    "<agent or workflow id, its task, launch time, what to check when it returns>",
    "<the tracker's query; or open decisions, what is parked, what is next in order>",
)


def blanked(text: str, filler: str = "(not filled in)") -> str:
    return _pattern().sub(filler, text) if "<" in text else text


@derived
def is_skeleton(notes: Notes) -> bool:
    """Return whether nothing has been filled in yet, outside the log and the owner's notes."""
    if b"<" not in notes.data:
        return False
    parts = (part for part in notes.parts if part.key not in (LOG, OWNER))
    lines = [notes.lines[index] for part in parts for index in part.body if notes.folded[index]]
    return bool(lines) and all(map(_pattern().search, lines))


@cache
def _pattern() -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, (*re.findall("<.+>", render("skeleton", name="", now="")), *_EARLIER))))
