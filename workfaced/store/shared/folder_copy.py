"""The file in a tranche's folder that holds its id and a copy of the owner's choices.

Anyone who can write the notes can write this file, so nothing in it counts as the owner's word.
"""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from workfaced import files
from workfaced.notes.choices import Item
from workfaced.notes.document import digest_of

FILE_NAME = ".workface.json"
FORMAT = 1
MAX_REVISION = 1 << 53
_MAX_BYTES = 4 << 20

# An omission, or the line of an owner note.
Choice = Item | str
_Revision = Annotated[int, Meta(ge=1, le=MAX_REVISION)]


class Entry(Struct, frozen=True):
    """The state of one choice. Of two entries for the same choice, that with the higher revision is the later."""

    # None once it has been restored or withdrawn. Its text is then forgotten.
    choice: Choice | None
    revision: int


Entries = Mapping[str, Entry]


class FolderCopy(Struct, frozen=True):
    state: Literal["good", "missing", "damaged", "from a newer release"]
    id: str = ""
    entries: Entries = {}


class _Omission(Struct):
    section: str
    line: str
    revision: _Revision = 1


class _OwnerNote(Struct):
    line: str
    revision: _Revision = 1


class _Version(Struct):
    format: int


class _File(_Version):
    id: Annotated[str, Meta(max_length=64)] = ""
    omissions: list[_Omission] = []
    owner_notes: list[_OwnerNote] = []
    taken_back: dict[str, _Revision] = {}


def key_of(choice: Choice) -> str:
    text = f"omit\n{choice.section}\n{choice.line}" if isinstance(choice, Item) else f"note\n{choice}"
    return digest_of(text.encode())[:16]


def read(folder: Path | str) -> FolderCopy:
    try:
        return _decode(files.read_at_most(f"{folder}/{FILE_NAME}", _MAX_BYTES))
    except (FileNotFoundError, NotADirectoryError):
        return FolderCopy("missing")
    except OSError:
        return FolderCopy("damaged")


def write(folder: Path, folder_id: str, entries: Entries, mode: int) -> None:
    file = _File(FORMAT, folder_id)
    for key, entry in entries.items():
        if isinstance(entry.choice, Item):
            file.omissions.append(_Omission(entry.choice.section, entry.choice.line, entry.revision))
        elif entry.choice is not None:
            file.owner_notes.append(_OwnerNote(entry.choice, entry.revision))
        else:
            file.taken_back[key] = entry.revision
    data = msgspec.json.format(msgspec.json.encode(file)) + b"\n"
    # A link in the file's place is replaced and not followed: an agent could point it at any file of the owner's.
    target = folder / FILE_NAME
    files.commit(files.stage(target, data, os.urandom(8).hex(), mode), target)


def set_aside(folder: Path) -> None:
    """Keep a damaged file under another name, in case the owner can still read something in it."""
    os.replace(folder / FILE_NAME, folder / f"{FILE_NAME}.damaged")


@lru_cache(maxsize=16)
def _decode(data: bytes) -> FolderCopy:
    try:
        text = data.decode("utf-8-sig")
        is_newer = msgspec.json.decode(text, type=_Version).format > FORMAT
        file = msgspec.json.decode(text, type=_File)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return FolderCopy("damaged")

    entries = {key: Entry(None, revision) for key, revision in file.taken_back.items()}
    for omission in file.omissions:
        item = Item(omission.section, omission.line)
        entries[key_of(item)] = Entry(item, omission.revision)
    for note in file.owner_notes:
        line = " ".join(note.line.replace("\0", "").split())
        if line:
            entries[key_of(line)] = Entry(line, note.revision)
    return FolderCopy("from a newer release" if is_newer else "good", file.id, entries)
