"""The brief under an organisation's guard, where compactions reach the owner's command hooks and not the mod.

PreCompact asks for one, the mod hears of that and forks, and SessionStart delivers what it wrote. They meet in a file,
since a request may be served by the daemon, its worker or a fallback.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, structs

from workfaced import files
from workfaced.handover.brief import Brief, BriefComing, BriefFailed
from workfaced.protocol import encode
from workfaced.session.context import Context
from workfaced.timeouts import RetryWhenReady

_PICK_UP_SECONDS, _SLACK_SECONDS = 3, 5


class _Slot(Struct, frozen=True):
    request: str = ""
    since: float = 0
    # "first" and "beside" say where the fork stands to the summary.
    state: Literal["wanted", "taken", "first", "beside", "done"] = "done"
    brief: Brief | None = None


def ask(context: Context) -> Brief | None:
    """Returns once the fork has begun or, if it is to go first, ended."""
    if _read(context).request != context.envelope.id:
        if not context.services.timeouts.is_on_loop:  # only the daemon can tell the mod
            clear(context)
            return None
        _write(context, _Slot(context.envelope.id, context.now, "wanted"))
    return BriefComing() if _read(context).state == "beside" else collect(context)


def collect(context: Context) -> Brief | None:
    slot = _read(context)
    if slot.state == "done":
        return slot.brief
    has_begun = slot.state in ("first", "beside")
    allowed = context.settings.brief_timeout_seconds + _SLACK_SECONDS if has_begun else _PICK_UP_SECONDS
    if context.services.timeouts.is_on_loop and (left := slot.since + allowed - context.now) > 0:
        raise RetryWhenReady(time.monotonic() + left, None)
    report(context, failure := BriefFailed("the mod did not answer"))
    return failure


def take(context: Context) -> bool:
    """Whether a brief is wanted of this session's mod. It is told once."""
    if is_wanted := (slot := _read(context)).state == "wanted":
        _write(context, structs.replace(slot, state="taken"))
    return is_wanted


def report(context: Context, progress: Literal["first", "beside"] | Brief | None) -> None:
    if (slot := _read(context)).state != "done":
        is_over = not isinstance(progress, str)
        _write(
            context, structs.replace(slot, **{"state": "done", "brief": progress} if is_over else {"state": progress})
        )
        context.has_changed_state = True


def clear(context: Context) -> None:
    with suppress(OSError):
        _path(context).unlink()


def _path(context: Context) -> Path:
    return context.services.scratch / f"brief-{context.session}"


def _read(context: Context) -> _Slot:
    with suppress(msgspec.DecodeError, OSError):
        return msgspec.json.decode(files.read_or_empty(_path(context)), type=_Slot)
    return _Slot()


def _write(context: Context, slot: _Slot) -> None:
    with suppress(OSError):  # then there is no brief, and the summarizer is asked for its details
        context.services.scratch.mkdir(0o700, exist_ok=True)
        _path(context).write_bytes(encode(slot))
