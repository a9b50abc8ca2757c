"""Lets the hooks of one event, which are separate processes, share one reading of the notes."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from workfaced import files
from workfaced.errors import Retry
from workfaced.store.journal import remove_older
from workfaced.store.writer import Patience

_FRESH_SECONDS = 15


class _Shared(Struct):
    made_at: float
    replies: list[bytes]
    # The id of the request that has taken each reply.
    takers: list[str]


class Readings:
    def __init__(self, local: Path, patience: Patience) -> None:
        self._folder = local / "readings"
        self._patience = patience

    def take(self, event: str, part: int, request_id: str, make: Callable[[], list[bytes]]) -> bytes:
        """Reply number `part`, from 0, of those that `make` returns. The first hook to arrive calls it."""
        try:
            if not self._folder.is_dir():
                self._folder.mkdir(0o700, exist_ok=True)
            descriptor = os.open(self._folder / event, os.O_RDWR | os.O_CREAT, 0o600)
        except OSError:
            return make()[part]  # parts from separate readings are better than none
        with open(descriptor, "r+b", buffering=0) as file:
            # Whoever holds it may be waiting for git. If it is held for longer than that, we go on without it.
            if not files.acquire(descriptor, self._patience.git_seconds * 1.5) and not self._patience.end_frozen_daemon:
                raise Retry("Another hook is reading the notes.")
            shared = _decode(file.read())
            # Two compactions in one turn send identical payloads, so a part that is asked for again means a new event.
            if not shared or shared.takers[part] not in ("", request_id):
                replies = make()
                shared = _Shared(time.time(), replies, [""] * len(replies))
            shared.takers[part] = request_id
            with suppress(OSError):
                file.truncate(os.pwrite(descriptor, msgspec.msgpack.encode(shared), 0))
            return shared.replies[part]

    def prune(self) -> None:
        remove_older(self._folder, "*", 4 * _FRESH_SECONDS)

    def erase(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def _decode(data: bytes) -> _Shared | None:
    try:
        shared = msgspec.msgpack.decode(data, type=_Shared)
    except msgspec.DecodeError:
        return None
    return shared if abs(time.time() - shared.made_at) < _FRESH_SECONDS else None
