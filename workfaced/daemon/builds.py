"""Which installed copy of workfaced should serve. Old clients live on in open sessions, and must not win."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

import workface_client
from workface_client.places import Places
from workfaced import files

RUNNING = workface_client.build()


class _Copy(Struct, frozen=True):
    build: str
    python: str
    stamp_file: str

    def is_installed(self) -> bool:
        with suppress(OSError):
            return os.access(self.python, os.X_OK) and self.build.endswith(f"+{os.stat(self.stamp_file).st_mtime_ns}")
        return False


_OURS = _Copy(RUNNING, sys.executable, workface_client.__file__)


def rank(build: str) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(int(number) for number in re.findall(r"\d{1,20}", part)) for part in build.split("+"))


def is_outdated(build: str) -> bool:
    return rank(build) < rank(RUNNING)


def is_replaced_on_disk() -> bool:
    return os.path.exists(_OURS.stamp_file) and not _OURS.is_installed()


def newer_python(places: Places) -> str | None:
    """The interpreter of a newer copy that has served here and is still installed. If none has, we go on record."""
    with suppress(msgspec.DecodeError):
        newest = msgspec.json.decode(files.read_or_empty(Path(places.local, "newest.json")), type=_Copy)
        if rank(newest.build) > rank(RUNNING) and newest.python != _OURS.python and newest.is_installed():
            return newest.python
    prefer_this_copy(places)
    return None


def prefer_this_copy(places: Places) -> None:
    record, data = Path(places.local, "newest.json"), msgspec.json.encode(_OURS)
    if files.read_or_empty(record) != data:
        files.write_atomically(record, data)
