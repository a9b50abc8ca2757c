"""What a session's transcript tells, apart from its conversation."""

from itertools import islice

import msgspec
from msgspec import Struct

from workfaced.hosts.claude_code.hook_payload import Payload
from workfaced.hosts.transcripts.lines import recent_rows
from workfaced.timeouts import Timeouts

_MOST_ROWS = 2000
_MOST_INPUTS = 8


class _Usage(Struct):
    input_tokens: int = 0
    cache_creation_input_tokens: int | None = 0
    cache_read_input_tokens: int | None = 0
    output_tokens: int = 0


class _Message(Struct):
    model: str = ""
    usage: _Usage | None = None


class _Parent(Struct, rename="camel"):
    session_id: str


class _Row(Struct, rename="camel"):
    type: str = ""
    subtype: str = ""
    is_sidechain: bool = False
    message: _Message | None = None
    request_session_id: str = ""
    forked_from: _Parent | None = None


class _Typed(Struct, rename="camel"):
    display: str = ""
    session_id: str = ""


class LastReply(Struct, frozen=True):
    tokens: int
    model: str


def last_reply(path: str, timeouts: Timeouts) -> LastReply | None:
    """Return the newest reply's usage, if there has been one since the last compaction."""
    for row in recent_rows(path, timeouts, _Row, b'"usage"', b'"compact_boundary"'):
        if row.is_sidechain:
            continue
        if row.subtype == "compact_boundary":
            break
        if row.type == "assistant" and row.message and row.message.usage:
            tokens = sum(filter(None, msgspec.structs.astuple(row.message.usage)))
            if tokens:  # a message that the host made up itself reports none
                return LastReply(tokens, row.message.model)
    return None


def parent(path: str, session: str, timeouts: Timeouts) -> str | None:
    """Return the session that this one was forked from. Its replies were copied here, and still name it."""
    for row in islice(recent_rows(path, timeouts, _Row, b'"requestSessionId"', b'"forkedFrom"'), _MOST_ROWS):
        named = row.forked_from.session_id if row.forked_from else row.request_session_id
        if named not in ("", session) and not row.is_sidechain:
            return named
    return None


def typed_before(history: str, payload: Payload, timeouts: Timeouts) -> str:
    """Return what was typed into the session just before this prompt, from the profile's history of inputs."""
    latest = islice(recent_rows(history, timeouts, _Typed, b'"display"'), _MOST_INPUTS)
    typed = [row.display.strip() for row in latest if row.session_id == payload.session_id]
    if typed and typed[0] == payload.prompt.strip():
        del typed[0]
    return typed[0] if typed else ""
