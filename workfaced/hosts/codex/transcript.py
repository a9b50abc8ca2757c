"""What a Codex transcript tells, apart from its conversation."""

from typing import Any

from msgspec import Struct

from workfaced.hosts.transcripts.lines import first_row, recent_rows
from workfaced.timeouts import Timeouts


class _Usage(Struct):
    total_tokens: int = 0


class _Counts(Struct):
    last_token_usage: _Usage
    model_context_window: int | None = None


class _Payload(Struct):
    message: Any = ""
    info: _Counts | None = None
    forked_from_id: str | None = None


class _Row(Struct):
    type: str
    payload: _Payload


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


def parent(path: str, timeouts: Timeouts) -> str | None:
    header = first_row(path, timeouts, _Row)
    return header.payload.forked_from_id if header else None
