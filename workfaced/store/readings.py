"""Lets the hooks of one event, which are separate processes, share one reading of the notes."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from workfaced import files
from workfaced.errors import Retry
from workfaced.store.journal import remove_older
from workfaced.store.writer import Patience

READINGS = "readings"
_FRESH_SECONDS = 15


class _Shared(Struct):
    made_at: float
    replies: list[str]
    # The id of the request that has taken each reply.
    takers: list[str]


def share(
    local: Path, patience: Patience, event: str, part: int, request_id: str, make: Callable[[], list[str]]
) -> str:
    """Reply number `part`, from 0, of those that `make` returns. The first of the event's hooks to arrive calls it."""
    folder = local / READINGS
    with ExitStack() as stack:
        try:
            folder.mkdir(0o700, exist_ok=True)
            path = folder / event
            is_locked = files.acquire(stack.enter_context(files.open_lock(path)), patience.git_seconds * 1.5)
        except OSError:
            return make()[part]  # parts from separate readings are better than none
        if not is_locked and not patience.end_frozen_daemon:
            raise Retry("Another hook is reading the notes.")
        shared = _read(path)
        # Two compactions in one turn send identical payloads, so a part that is asked for again starts a new reading.
        if (
            not shared
            or shared.takers[part] not in ("", request_id)
            or abs(time.time() - shared.made_at) > _FRESH_SECONDS
        ):
            replies = make()
            shared = _Shared(time.time(), replies, [""] * len(replies))
            remove_older(folder, "*", 4 * _FRESH_SECONDS)
        shared.takers[part] = request_id
        with suppress(OSError):
            path.chmod(0o600)
            path.write_bytes(msgspec.json.encode(shared))
        return shared.replies[part]


def _read(path: Path) -> _Shared | None:
    try:
        return msgspec.json.decode(files.read_or_empty(path), type=_Shared)
    except msgspec.DecodeError:
        return None
