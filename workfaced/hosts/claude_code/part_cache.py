"""Lets the hooks of one event, which are separate processes, share one hand-over. They meet in a locked file."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from io import FileIO
from pathlib import Path

import msgspec
from msgspec import Struct

from workfaced import files
from workfaced.errors import Retry
from workfaced.hosts.claude_code.parts import PARTS
from workfaced.pipeline import Pipeline
from workfaced.session.effects import RemoveFile, pack, unpack
from workfaced.timeouts import Timeouts

_FRESH_SECONDS = 15
# A reply that is made this close to its client's deadline may come too late. The client then asks the fallback.
_LATE_SECONDS = 0.1


class _Shared(Struct):
    made_at: float
    replies: list[bytes]
    # What is true once the first part has been delivered, packed.
    on_delivery: bytes
    # The id of the request that has taken each reply.
    takers: dict[int, str]
    # The parts that may be asked for again, and must then still fit the others.
    late_parts: set[int] = set()


def take(pipeline: Pipeline, event_digest: str, part: int, render_all: Callable[[], list[bytes]]) -> bytes:
    """Return one part's reply. If no other hook of the event has been here yet, `render_all` makes them all."""
    path = pipeline.services.scratch / event_digest
    file = _open(path)
    if not file:
        return _reply(render_all(), part)  # parts from separate readings of the notes are better than none
    with file:
        _lock(file, pipeline.services.timeouts)
        shared = _decode(file.read())
        request_id = pipeline.request.id
        # Two compactions in one turn send identical payloads, so a part that is asked for again means a new event.
        if not shared or shared.takers.get(part, request_id) != request_id:
            shared = _Shared(time.time(), render_all(), pack(pipeline.on_delivery), {})
            pipeline.on_delivery.clear()
            _prune(path.parent)
        shared.takers[part] = request_id
        shared.late_parts.discard(part)
        deadline = pipeline.request.deadline
        if deadline is not None and deadline - time.time() < _LATE_SECONDS:
            shared.late_parts.add(part)
        with suppress(OSError):
            file.truncate(os.pwrite(file.fileno(), msgspec.msgpack.encode(shared), 0))
    if part == 0:
        pipeline.on_delivery += unpack(shared.on_delivery)
    if len(shared.takers) == PARTS and not shared.late_parts:
        pipeline.on_delivery.append(RemoveFile(str(path)))  # it may quote the owner
    return _reply(shared.replies, part)


def _reply(replies: list[bytes], part: int) -> bytes:
    return replies[part] if part < len(replies) else b""


def _open(path: Path) -> FileIO | None:
    try:
        if not path.parent.is_dir():
            path.parent.mkdir(0o700, exist_ok=True)
        return FileIO(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+")
    except OSError:
        return None


def _lock(file: FileIO, timeouts: Timeouts) -> None:
    if not timeouts.is_on_loop:
        # Whoever holds it may be waiting for git. If it is held for longer than that, we go on without it.
        files.acquire(file.fileno(), timeouts.git_seconds * 1.5)
    elif not files.acquire(file.fileno(), timeouts.lock_seconds):
        raise Retry("Another hook is reading the notes.")


def _prune(folder: Path) -> None:
    files.remove_older(folder, "[0-9a-f]" * 24, 4 * _FRESH_SECONDS)
    files.remove_older(folder, "*", 3600)


def _decode(data: bytes) -> _Shared | None:
    try:
        shared = msgspec.msgpack.decode(data, type=_Shared)
    except msgspec.DecodeError:
        return None
    return shared if abs(time.time() - shared.made_at) < _FRESH_SECONDS else None
