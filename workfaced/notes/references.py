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
_SHA = re.compile(SHA, re.IGNORECASE)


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
    for section in (notes.head, *notes.sections):
        for index in section.lines:
            for quoted in _BACKTICKED.findall(notes.lines[index]):
                if not quoted.startswith(("/", "~/")) or quoted.startswith("//") or len(quoted) > MAX_PATH_LENGTH:
                    continue
                path, is_current = _POSITION.sub("", quoted.rstrip()), section.key != LOG
                if pattern := _PLACEHOLDER_OR_GLOB.search(path):  # the folder before it may still be in a repo
                    path, is_current = path[: pattern.start() + 1].rpartition("/")[0], False
                if path:
                    absolute = posixpath.normpath(home + path[1:] if path[0] == "~" else path)
                    references.append(PathReference(index, path, absolute, is_current))
    return references


@lru_cache(maxsize=16)
def head_claims(notes: Notes) -> list[HeadClaim]:
    lines = (index for section in notes.sections if section.is_live_state for index in section.body)
    claims = (
        HeadClaim(index, tuple(sha.lower() for sha in _SHA.findall(notes.text_of(notes.item(index)))))
        for index in lines
        if _HEAD.search(notes.lines[index]) and index not in notes.fenced
    )
    return [claim for claim in claims if claim.shas]
