"""`.workface.json`, which says in which format a tranche's folder holds the owner's choices.

In format 2 it says nothing else, and is the same on every machine. In format 1 it held the id and the choices too. Such
a file stays as it is, and counts as another machine's, until a choice changes.
"""

import os
import re
from functools import lru_cache
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from workfaced import files
from workfaced.notes.choices import Entries, Entry, Item, choice_from, key_of, latest_entries
from workfaced.notes.document import digest_of
from workfaced.notes.tranche import Tranche
from workfaced.tranche import notes_file

NAME = ".workface.json"
FORMAT = 2
CONTENT = b'{"format": 2}\n'
Revision = Annotated[int, Meta(ge=1, le=1 << 53)]
_MAX_BYTES = 4 << 20
_CONFLICT = re.compile(r"^<{7}[^\n]*\n(.*?)(?:^\|{7}.*?)?^={7}\s*\n(.*?)^>{7}[^\n]*\n?", re.MULTILINE | re.DOTALL)


class FormatFile(Struct, frozen=True):
    state: Literal["current", "earlier", "newer", "missing", "damaged"]
    id: str = ""
    entries: Entries = {}
    # Of a damaged one.
    digest: str = ""


class _Choice(Struct):
    line: str
    section: str = ""
    revision: Revision = 1


class _Version(Struct):
    format: int


class _Format1(Struct):
    id: str = ""
    omissions: list[_Choice] = []
    owner_notes: list[_Choice] = []
    taken_back: dict[str, Revision] = {}


def read(tranche: Tranche) -> FormatFile:
    try:
        return _decode(files.read_at_most(f"{tranche.folder_as_text}/{NAME}", _MAX_BYTES))
    except (FileNotFoundError, NotADirectoryError):
        return FormatFile("missing")
    except OSError:
        return FormatFile("damaged", digest=NAME)


def write(tranche: Tranche, before: FormatFile) -> None:
    """Replace the file. A damaged one is kept under another name, in case the owner can still read something in it."""
    target = tranche.folder / NAME
    if before.state == "damaged":
        os.replace(target, f"{target}.damaged")
    files.commit(files.stage(target, CONTENT, os.urandom(8).hex(), notes_file.mode_of(tranche)), target)


@lru_cache(maxsize=16)
def _decode(data: bytes) -> FormatFile:
    try:
        text = data.decode("utf-8-sig")
        # After a `git pull` that conflicted, both sides count.
        sides = list(dict.fromkeys(_CONFLICT.sub(side, text) for side in (r"\1", r"\2")))
        formats = {msgspec.json.decode(side, type=_Version).format for side in sides}
        if min(formats) >= FORMAT:
            return FormatFile("current" if formats == {FORMAT} else "newer")
        decoded = [msgspec.json.decode(side, type=_Format1) for side in sides]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return FormatFile("damaged", digest=digest_of(data))
    found: list[tuple[str, Entry]] = []
    for file in decoded:
        found += ((key, Entry(None, revision)) for key, revision in file.taken_back.items())
        made = [Entry(Item(it.section, it.line), it.revision) for it in file.omissions]
        made += (Entry(choice_from(None, it.line), it.revision) for it in file.owner_notes)
        found += ((key_of(entry.choice), entry) for entry in made if entry.choice)
    return FormatFile("earlier", max(file.id for file in decoded), latest_entries(found))
