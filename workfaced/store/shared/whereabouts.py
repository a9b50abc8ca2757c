"""The file in a tranche's folder that says which repos and branches it belongs to, and how they stood.

Without it we go by this machine's records and by dates, so one that cannot be read or written is passed over.
"""

import os
from contextlib import suppress
from functools import lru_cache

import msgspec
from msgspec import structs

from workfaced import files
from workfaced.notes.tranche import LiveStateRecord, Location, Tranche, Whereabouts
from workfaced.store.shared import notes_file

FILE_NAME = ".workface.repos.json"
_NONE = Whereabouts()
_MAX_BYTES = 1 << 20
_MOST_LOCATIONS = 200


def read(tranche: Tranche) -> Whereabouts:
    try:
        return _decode(files.read_at_most(f"{tranche.path.rpartition('/')[0]}/{FILE_NAME}", _MAX_BYTES))
    except OSError:
        return _NONE


def add_location(tranche: Tranche, location: Location, home: str) -> None:
    known = read(tranche)
    same = [it for it in known.locations if (it.worktree, it.branch) == (location.worktree, location.branch)]
    added = structs.replace(location, is_own=location.is_own or any(it.is_own for it in same))
    locations = (*(it for it in known.locations if it not in same), added)[-_MOST_LOCATIONS:]
    _write(tranche, known, structs.replace(known, home=known.home or home, locations=locations))


def save_live_state(tranche: Tranche, record: LiveStateRecord, home: str) -> None:
    known = read(tranche)
    _write(tranche, known, structs.replace(known, home=known.home or home, live_state=record))


def _write(tranche: Tranche, known: Whereabouts, wanted: Whereabouts) -> None:
    if wanted == known or known.format > _NONE.format:
        return
    data = msgspec.json.format(msgspec.json.encode(wanted)) + b"\n"
    # A link in the file's place is replaced and not followed.
    target = tranche.folder / FILE_NAME
    with suppress(OSError):
        os.replace(files.stage(target, data, os.urandom(8).hex(), notes_file.mode_of(tranche)), target)


@lru_cache(maxsize=2048)
def _decode(data: bytes) -> Whereabouts:
    try:
        return msgspec.json.decode(data.decode("utf-8-sig"), type=Whereabouts)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return _NONE
