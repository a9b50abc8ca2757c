"""What the notes say about the world that can be checked: paths, and which commit is HEAD."""

import posixpath
import re
from functools import lru_cache

from msgspec import Struct

from workfaced.notes.document import LOG, Notes
from workfaced.notes.highlight import SHA

MAX_PATH_LENGTH = 600

_BACKTICKED = re.compile(r"`([^`]+)`")
_PLACEHOLDER_OR_GLOB = re.compile(r"[*?<>{}\[\]$|…]|\.\.\.|://|/:|/path/to\b|YYYY|XXX|NNN")
_POSITION = re.compile(r"(?::\d+(?:[-–:,]\d+)*:?|#[\w-]+|::?[A-Za-z_][\w.:]*(?:\(\))?)$")
_HEAD = re.compile(r"\bHEAD\b")
_HEX = re.compile(r"\b[0-9a-f]{7,40}\b", re.IGNORECASE)
# One short sha in 27 has no letter. It may be HEAD anywhere in a line, but only its place tells it from a run's number.
_SURELY_A_SHA = re.compile(rf"{SHA}|\bHEAD\W+(?:(?:is|at)\W+)*\d{{7,40}}\b", re.IGNORECASE)


class PathReference(Struct, frozen=True):
    line: int
    written: str
    path: str
    # The log tells of the past, so its paths name repos but are not expected to exist still.
    is_current: bool


class HeadClaim(Struct, frozen=True):
    line: int
    shas: tuple[str, ...]


@lru_cache(maxsize=16)
def path_references(notes: Notes, home: str) -> list[PathReference]:
    references = []
    for section in notes.parts:
        for index in section.lines:
            for quoted in _BACKTICKED.findall(notes.lines[index]):
                if not quoted.startswith(("/", "~/")) or quoted.startswith("//") or len(quoted) > MAX_PATH_LENGTH:
                    continue
                path, is_current = _POSITION.sub("", quoted.rstrip().replace("\\ ", " ")), section.key != LOG
                if pattern := _PLACEHOLDER_OR_GLOB.search(path):  # the folder before it may still be in a repo
                    path, is_current = path[: pattern.start() + 1].rpartition("/")[0], False
                if path:
                    absolute = posixpath.normpath(home + path[1:] if path[0] == "~" else path)
                    references.append(PathReference(index, path, absolute, is_current))
    return references


@lru_cache(maxsize=16)
def head_claims(notes: Notes) -> list[HeadClaim]:
    lines = (index for section in notes.sections if section.is_live_state for index in section.body)
    texts = {i: notes.text_of(notes.item(i)) for i in lines if _HEAD.search(notes.lines[i]) and i not in notes.fenced}
    return [HeadClaim(i, tuple(_HEX.findall(text.lower()))) for i, text in texts.items() if _SURELY_A_SHA.search(text)]
