"""What a Codex transcript tells, apart from its conversation."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from workfaced.hosts.transcripts.lines import first_row, recent_rows
from workfaced.processes import has_child_since
from workfaced.timeouts import Timeouts
from workfaced.view.overview import Status

_QUESTIONS = ("request_user_input", "request_permissions")
# Codex may start this for a session's first call, before it asks the owner anything.
_HELPER = "codex-code-mode-host"


class _Usage(Struct):
    total_tokens: int = 0


class _Counts(Struct):
    last_token_usage: _Usage
    model_context_window: int | None = None


class _Payload(Struct):
    type: str = ""
    name: str = ""
    # A tool call has one of these two.
    arguments: Any = ""
    input: Any = ""
    message: Any = ""
    info: _Counts | None = None
    forked_from_id: str | None = None


class _Row(Struct):
    type: str
    payload: _Payload
    timestamp: datetime | None = None


def fill(path: str, timeouts: Timeouts) -> tuple[int, int] | None:
    """Return the tokens in use and the window, if they have been counted since the last compaction."""
    for row in recent_rows(path, timeouts, _Row, b'"token_count"', b'"compacted"'):
        if row.type == "compacted":
            break
        counts = row.payload.info
        if counts and counts.model_context_window:
            return counts.last_token_usage.total_tokens, counts.model_context_window
    return None


def summary(path: str, timeouts: Timeouts) -> str:
    """Return the last summary. It is empty where the provider compacts."""
    rows = recent_rows(path, timeouts, _Row, b'"compacted"')
    return next((str(row.payload.message) for row in rows if row.type == "compacted"), "")


def status(path: str, pid: int, timeouts: Timeouts) -> Status:
    """Return what the session is doing, by its last step."""
    for row in recent_rows(path, timeouts, _Row, b'"task_', b'"turn_aborted"', b'_call"', b'_call_output"'):
        step = row.payload
        if step.type in ("task_complete", "turn_aborted"):
            return "idle"
        if step.type in ("function_call", "custom_tool_call"):
            return "waiting" if _waits_for_owner(row, pid) else "working"
        if step.type in ("task_started", "function_call_output", "custom_tool_call_output"):
            return "working"
    return "unknown"


def _waits_for_owner(call: _Row, pid: int) -> bool:
    """Judge a call that has no result yet. Codex writes down neither its question to the owner nor their answer."""
    if call.payload.name in _QUESTIONS:
        return True
    if "require_escalated" not in f"{call.payload.arguments}{call.payload.input}":
        return False
    has_started = call.timestamp and has_child_since(pid, call.timestamp.timestamp(), other_than=_HELPER)
    return not has_started


def parent(path: str, timeouts: Timeouts) -> str | None:
    header = first_row(path, timeouts, _Row)
    return header.payload.forked_from_id if header else None
