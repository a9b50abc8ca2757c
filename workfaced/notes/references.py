"""What the notes say about the world that can be checked: paths, and which commit is HEAD."""

import posixpath
import re
import zlib
from collections.abc import Iterator
from urllib.parse import unquote

from msgspec import Struct

from workfaced.notes.document import LOG, OWNER, Notes
from workfaced.notes.memo import derived

MAX_PATH_LENGTH = 600

_QUOTED = re.compile(r"`([^`]+)`|\]\(([^\s()]+)\)")
_PLACEHOLDER_OR_GLOB = re.compile(r"[*?<>{}$|…]|\.\.\.|://|/:|/path/to\b|YYYY|XXX|NNN")
_POSITION = re.compile(r"(?::\d+(?:[-–:,]\d+)*:?|#[\w-]+|::?[A-Za-z_][\w.:]*(?:\(\))?)$")
# A bare word, such as `build`, is too often something else.
_LIKE_A_PATH = re.compile(r"\w/|[./]\w|^[A-Z][a-z]+file$")
# ASCII boundaries, since many scripts put no space around a Latin word.
_HEAD = re.compile(r"(?<![\w/])HEAD(?![\w~^@]| [~^/])", re.ASCII)
_HEX = re.compile(r"(?<![\w#/=.-])(?<!\d:)(?:[0-9a-f]{64}|[0-9a-f]{7,40})(?![\w-]|[.,]\d)", re.ASCII | re.IGNORECASE)
_END_OF_CLAUSE = re.compile(r"[,;，；。、]|\. ")
_OF_SOMETHING_ELSE = re.compile(
    r"(?i)\b(requests?|etag|digest|hash|checksum|md5|run|ci|id|job|build|image|tree|was|of|from|to|not|behind|ahead"
    r"|before|after|since|vs|base|parent|reverts?|includes?|contains?|fix(es)?|has|lacks)\b"
)
_ANOTHERS = re.compile(r"(?i)(\b(upstream|origin|remote|their|old|previous)('s)?|#\d+'?s?)[ *`]+$")
_MOST_WORDS_AFTER = 3
_MOST_WORDS_BEFORE = 1
_LONGEST_GAP = 40


class PathReference(Struct, frozen=True):
    line: int
    written: str
    # Absolute or relative.
    path: str
    # The log tells of the past, so its paths name repos but are not expected to exist still.
    is_current: bool
    # The same for as long as its line is.
    key: str


class HeadMention(Struct, frozen=True):
    line: int
    shas: tuple[str, ...]
    # The one that the words give as HEAD, if they do.
    claimed: str


@derived
def path_references(notes: Notes, home: str) -> list[PathReference]:
    """Find the paths that the notes give in backticks or as links."""
    references: list[PathReference] = []
    for index, line in enumerate(notes.lines):
        if "`" in line or "](" in line:
            found = (_reference(notes, index, code or unquote(link), home) for code, link in _QUOTED.findall(line))
            references += filter(None, found)
    return references


def _reference(notes: Notes, index: int, quoted: str, home: str) -> PathReference | None:
    """Return what was quoted on a line as a reference, if it looks like a path."""
    if len(quoted) > MAX_PATH_LENGTH or quoted.startswith("//"):
        return None
    path = _POSITION.sub("", quoted.rstrip().replace("\\ ", " "))
    is_current = notes.part_at(index).key != LOG
    pattern = _PLACEHOLDER_OR_GLOB.search(path)
    if pattern:  # the folder before it may still be in a repo
        path = path[: pattern.start() + 1].rpartition("/")[0]
        is_current = False
    if not (path.startswith(("/", "~/")) or (is_current and _LIKE_A_PATH.search(path))):
        return None
    normal = posixpath.normpath(home + path[1:] if path.startswith("~/") else path)
    key = f"{zlib.crc32(f'{notes.folded[index]} {normal}'.encode(errors='replace')):x}"
    return PathReference(index, path, normal, is_current, key)


@derived
def head_mentions(notes: Notes) -> list[HeadMention]:
    """Find the lines that name HEAD and a sha: in the live state or, with no such heading, outside the log."""
    parts = [part for part in notes.sections if part.is_live_state]
    parts = parts or [part for part in notes.parts if part.key not in (LOG, OWNER)]
    lines = (i for part in parts for i in part.body if "HEAD" in notes.lines[i] and i not in notes.blocks.code)
    mentions = []
    for index in lines:
        text = notes.text_of(notes.item(index)[:5])[:2000]
        shas = tuple(sha.lower() for sha in _HEX.findall(text))
        if shas and _HEAD.search(notes.lines[index]) and not text.startswith("<<<<<<<"):
            mentions.append(HeadMention(index, shas, next(_claims(text), "").lower()))
    return mentions


def _claims(text: str) -> Iterator[str]:
    """Yield the shas that the text gives as HEAD. It goes by nearness, not by grammar, so it holds in any language."""
    for head in _HEAD.finditer(text):
        if _ANOTHERS.search(text, 0, head.start()):
            continue
        after = _HEX.search(text, head.end())
        if after:
            # One short sha in 27 has no letter, and only its place tells it from a run's number.
            most = 2 if after[0].isdigit() else _MOST_WORDS_AFTER
            if len(after[0]) != 32 and _joins(text[head.end() : after.start()], most):
                yield after[0]
        for before in list(_HEX.finditer(text, 0, head.start()))[-1:]:
            if not before[0].isdigit() and _joins(text[before.end() : head.start()], _MOST_WORDS_BEFORE):
                yield before[0]


def _joins(gap: str, most_words: int) -> bool:
    """Return whether the text between "HEAD" and a sha lets the one mean the other."""
    gap = re.sub(r"`[^`\s]+`|\([^()]*\)|\bof `?[\w/.-]+`?(?=:| is)|\b(moved|points|reset) to\b", "", gap)
    is_short = len(gap) <= _LONGEST_GAP and len(re.findall(r"\w[\w/.'-]*", gap)) <= most_words
    return is_short and not (_END_OF_CLAUSE.search(gap) or _OF_SOMETHING_ELSE.search(gap))
