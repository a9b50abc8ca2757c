"""Lets the hooks of one event, which are separate processes, share one reading of the notes."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from workfaced import files
from workfaced.errors import Retry
from workfaced.hosts.claude_code.parts import PARTS
from workfaced.store.local.applied_requests import remove_older
from workfaced.timeouts import Timeouts

_FRESH_SECONDS = 15


class _Shared(Struct):
    made_at: float
    replies: list[bytes]
    # The id of the request that has taken each reply.
    takers: dict[int, str]


class PartCache:
    def __init__(self, folder: Path, timeouts: Timeouts) -> None:
        self._folder = folder
        self._timeouts = timeouts

    @contextmanager
    def shared(
        self, event: str, part: int, request_id: str, afterwards: list[Callable[[], object]]
    ) -> Iterator[list[bytes]]:
        """The replies to an event's hooks. The first hook to arrive finds the list empty, and fills it in the block."""
        try:
            if not self._folder.is_dir():
                self._folder.mkdir(0o700, exist_ok=True)
            descriptor = os.open(self._folder / event, os.O_RDWR | os.O_CREAT, 0o600)
        except OSError:
            yield []  # parts from separate readings are better than none
            return
        with open(descriptor, "r+b", buffering=0) as file:
            # Whoever holds it may be waiting for git. If it is held for longer than that, we go on without it.
            seconds = self._timeouts.lock_seconds if self._timeouts.is_on_loop else self._timeouts.git_seconds * 1.5
            if not files.acquire(descriptor, seconds) and self._timeouts.is_on_loop:
                raise Retry("Another hook is reading the notes.")
            shared = _decode(file.read())
            # Two compactions in one turn send identical payloads, so a part that is asked for again means a new event.
            if not shared or shared.takers.get(part, request_id) != request_id:
                shared = _Shared(time.time(), [], {})
            yield shared.replies
            shared.takers[part] = request_id
            if len(shared.takers) == PARTS:  # it may quote the owner, so it goes once it has been delivered
                afterwards.append(partial((self._folder / event).unlink, missing_ok=True))
            with suppress(OSError):
                file.truncate(os.pwrite(descriptor, msgspec.msgpack.encode(shared), 0))

    def prune(self) -> None:
        remove_older(self._folder, "[0-9a-f]" * 24, 4 * _FRESH_SECONDS)
        remove_older(self._folder, "*", 3600)


def _decode(data: bytes) -> _Shared | None:
    try:
        shared = msgspec.msgpack.decode(data, type=_Shared)
    except msgspec.DecodeError:
        return None
    return shared if abs(time.time() - shared.made_at) < _FRESH_SECONDS else None
