"""What a Codex transcript tells."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from workfaced.conversation.utterance import Utterance
from workfaced.files import open_unblocked
from workfaced.handover.compose import notes_tag
from workfaced.hosts.transcripts import rows_backwards
from workfaced.notes.mark import LABEL
from workfaced.session.delivery import UNDELIVERED
from workfaced.timeouts import Timeouts


class _Text(Struct):
    text: str = ""


class _Item(Struct):
    type: str = ""
    content: list[_Text] | None = None


class _Usage(Struct):
    total_tokens: int = 0


class _Counts(Struct):
    last_token_usage: _Usage
    model_context_window: int | None = None


class _Payload(Struct):
    role: str = ""
    message: Any = ""
    content: list[_Text] | None = None
    item: _Item | None = None
    info: _Counts | None = None
    forked_from_id: str | None = None


class _Row(Struct):
    timestamp: datetime
    type: str
    payload: _Payload


class Held(Struct, frozen=True):
    """What the conversation has had since its last compaction."""

    has_compacted: bool = False
    has_handover: bool = False
    tag: str = ""


def held(path: str, timeouts: Timeouts) -> Held:
    was_told_of_failure = False
    for row in rows_backwards(path, timeouts, _Row, b'"compacted"', b"[workface: "):
        if row.type == "compacted":
            return Held(has_compacted=True, has_handover=was_told_of_failure)
        text = _joined(row.payload.content)
        # A hook's output has this role; what the owner pasted has not.
        if row.type != "response_item" or row.payload.role != "developer" or not text.startswith(LABEL):
            continue
        tag = notes_tag(text)
        if tag:
            return Held(has_handover=True, tag=tag)
        was_told_of_failure |= f"<{UNDELIVERED}-" in text
    return Held()


def fill(path: str, timeouts: Timeouts) -> tuple[int, int] | None:
    """Return the tokens in use and the window, if they have been counted since the last compaction."""
    for row in rows_backwards(path, timeouts, _Row, b'"token_count"', b'"compacted"'):
        if row.type == "compacted":
            break
        counts = row.payload.info
        if counts and counts.model_context_window:
            return counts.last_token_usage.total_tokens, counts.model_context_window
    return None


def summary(path: str, timeouts: Timeouts) -> str:
    """Return the last summary. It is empty where the provider compacts."""
    rows = rows_backwards(path, timeouts, _Row, b'"compacted"')
    return next((str(row.payload.message) for row in rows if row.type == "compacted"), "")


def parent(path: str) -> str | None:
    with suppress(OSError, ValueError, msgspec.DecodeError), open_unblocked(path) as file:
        return msgspec.json.decode((file.read(1 << 20) or b"").partition(b"\n")[0], type=_Row).payload.forked_from_id
    return None


def conversation(path: str, timeouts: Timeouts) -> Iterator[Utterance]:
    for row in rows_backwards(path, timeouts, _Row, b'"item_completed"'):
        kind = row.payload.item.type if row.payload.item else ""
        time = row.timestamp.timestamp()
        if row.payload.item and kind in ("UserMessage", "AgentMessage"):
            yield Utterance("owner" if kind == "UserMessage" else "agent", _joined(row.payload.item.content), time)
        elif kind in ("CommandExecution", "FileChange"):
            yield Utterance("tool", "", time)


def _joined(content: list[_Text] | None) -> str:
    return "\n".join(piece.text for piece in content or ())
