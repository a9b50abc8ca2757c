"""What a session's transcript tells."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from workfaced.handover.compose import notes_tag
from workfaced.hosts.transcripts import lines_backwards
from workfaced.timeouts import Timeouts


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


class LastReply(Struct, frozen=True):
    tokens: int
    model: str


def last_reply(path: str, timeouts: Timeouts) -> LastReply | None:
    """Return the newest reply's usage, if there has been one since the last compaction."""
    for line in lines_backwards(path, timeouts, 8 << 20):
        row = _row(line, b'"usage"', b'"compact_boundary"')
        if row.subtype == "compact_boundary":
            break
        if row.type == "assistant" and row.message and row.message.usage:
            tokens = sum(filter(None, msgspec.structs.astuple(row.message.usage)))
            if tokens:  # a message that the host made up itself reports none
                return LastReply(tokens, row.message.model)
    return None


def notes_in_context(path: str, timeouts: Timeouts) -> str:
    """Return the tag of the last copy of the notes since the last compaction, if there is one."""
    for line in lines_backwards(path, timeouts, 64 << 20):
        if _row(line, b'"compact_boundary"').subtype == "compact_boundary":
            break
        if _row(line, b"<notes-").type in ("user", "attachment"):
            tag = notes_tag(line.decode(errors="replace"))
            if tag:
                return tag
    return ""


def parent(path: str, session: str, timeouts: Timeouts) -> str | None:
    """Return the session that this one was forked from. Its replies were copied here, and still name it."""
    for line in lines_backwards(path, timeouts, 64 << 20):
        row = _row(line, b'"requestSessionId"', b'"forkedFrom"')
        named = row.forked_from.session_id if row.forked_from else row.request_session_id
        if named not in ("", session):
            return named
    return None


def _row(line: bytes, *telling: bytes) -> _Row:
    """Decode a line that has one of the `telling` words. Any other, a broken one or a subagent's gives an empty row."""
    if any(word in line for word in telling):
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            row = msgspec.json.decode(line, type=_Row)
            if not row.is_sidechain:
                return row
    return _Row()
