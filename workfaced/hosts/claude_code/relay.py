"""Gets a brief written under an organisation's managed settings, whose guard keeps compactions from our mod.

Only the mod can have the model write a brief, and only command hooks hear of the compaction. So PreCompact asks for
one, the mod hears of that and has it written, and SessionStart delivers it. They meet in a file, since a request may be
served by the daemon, its worker or a fallback.
"""

import time
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct, structs

from workfaced import files
from workfaced.handover.brief import Brief, BriefComing, BriefFailed
from workfaced.pipeline import Pipeline
from workfaced.protocol import encode
from workfaced.timeouts import RetryWhenReady

_PICK_UP_SECONDS = 3
_SLACK_SECONDS = 5


class _Slot(Struct, frozen=True):
    request: str = ""
    since: float = 0
    state: Literal["wanted", "taken", "before summary", "beside summary", "done"] = "done"
    brief: Brief | None = None


class Relay:
    def __init__(self, pipeline: Pipeline, session: str) -> None:
        self._pipeline = pipeline
        self._path = pipeline.services.scratch / f"brief-{session}"

    def ask(self) -> Brief | None:
        """Ask the mod for a brief. Return once its fork has begun or, if that is to go first, has ended."""
        request = self._pipeline.request
        if self._read().request != request.id:
            if not self._pipeline.services.timeouts.is_on_loop:  # only the daemon can tell the mod
                self.clear()
                return None
            self._write(_Slot(request.id, request.now, "wanted"))
        return BriefComing() if self._read().state == "beside summary" else self.collect()

    def collect(self) -> Brief | None:
        """Wait for the brief that was asked for, if one was."""
        slot = self._read()
        if slot.state == "done":
            return slot.brief
        request = self._pipeline.request
        has_begun = slot.state in ("before summary", "beside summary")
        allowed = request.settings.brief_timeout_seconds + _SLACK_SECONDS if has_begun else _PICK_UP_SECONDS
        left = allowed - abs(request.now - slot.since)
        if left > 0 and self._pipeline.services.timeouts.is_on_loop:
            raise RetryWhenReady(time.monotonic() + left, None)
        failure = BriefFailed("the mod did not answer")
        self.report_end(failure)
        return failure

    def claim_request(self) -> bool:
        """Return whether a brief is wanted of the session's mod. It is told once."""
        slot = self._read()
        if slot.state == "wanted":
            self._write(structs.replace(slot, state="taken"))
        return slot.state == "wanted"

    def report_start(self, is_beside_summary: bool) -> None:
        self._report(state="beside summary" if is_beside_summary else "before summary")

    def report_end(self, brief: Brief | None) -> None:
        self._report(state="done", brief=brief)

    def clear(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def _report(self, **progress: object) -> None:
        slot = self._read()
        if slot.state != "done":
            self._write(structs.replace(slot, **progress))
            self._pipeline.announces_change = True  # which also wakes the hook that waits

    def _read(self) -> _Slot:
        with suppress(msgspec.DecodeError, OSError):
            return msgspec.json.decode(files.read_or_empty(self._path), type=_Slot)
        return _Slot()

    def _write(self, slot: _Slot) -> None:
        with suppress(OSError):  # then there is no brief, and the summarizer is asked for its details
            self._path.parent.mkdir(0o700, exist_ok=True)
            files.write_atomically(self._path, encode(slot), 0o600)
