"""OpenCode's conversation reader. Each major version has its own tables, and version 2 keeps those of version 1."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from msgspec import Struct

from workfaced.conversation.message import Message, Reading
from workfaced.gather.gatherer import Gatherer
from workfaced.hosts.extension.typed_words import typed_part
from workfaced.hosts.opencode.database import HostDatabase
from workfaced.hosts.transcripts.budget import Budget
from workfaced.hosts.transcripts.calls import call, text_of, with_saved_output
from workfaced.notes.mark import LABEL
from workfaced.protocol import is_id
from workfaced.timeouts import Timeouts

_MESSAGES_1 = "SELECT rowid, id FROM message WHERE session_id = ? ORDER BY time_created DESC, id DESC"
_PARTS_1 = "SELECT rowid FROM part WHERE message_id = ? ORDER BY id DESC"
_MESSAGES_2 = "SELECT rowid, id, type FROM session_message WHERE session_id = ? ORDER BY seq DESC"
_SAVED_TO = re.compile(r"full output saved to .*/(shell/\w+/\w+\.out)\]")
_WITH_THE_SAME_LAST_MESSAGE = """
    SELECT DISTINCT session.id FROM session CROSS JOIN message ON message.session_id = session.id
    WHERE session.id != ?1 AND message.time_created = (SELECT max(time_created) FROM message WHERE session_id = ?1)
"""


class _Times(Struct, frozen=True):
    """In milliseconds."""

    created: float = 0
    completed: float | None = None


class _ToolState(Struct):
    status: str = ""
    input: Any = None
    # Version 1 has the first, and version 2 the second.
    output: Any = None
    content: Any = None
    error: Any = None
    metadata: dict[str, Any] | None = None


class _Part(Struct, rename={"call_id": "callID"}):
    type: str = ""
    text: str = ""
    synthetic: bool = False
    ignored: bool = False
    tail_start_id: str = ""
    state: _ToolState | None = None
    # Version 1 has the first two, and version 2 the others.
    tool: str = ""
    call_id: str = ""
    name: str = ""
    id: str = ""


class _Message(Struct):
    time: _Times = _Times()
    role: str = ""
    # In version 1 it is true for a summary, and in version 2 it is the summary's text.
    summary: Any = None
    error: Any = None
    text: str = ""
    content: list[_Part] = []
    status: str = ""
    metadata: dict[str, Any] | None = None


def read(gatherer: Gatherer, reading: Reading) -> Iterator[Message]:
    path, _, session = reading.transcript.rpartition("#")
    with closing(HostDatabase(path, Budget(gatherer.services.timeouts, reading.seconds))) as database:
        if database.has_session("session_v2", session):
            yield from map(database.with_whole_text, _version_2(gatherer, database, session, reading))
        elif database.has_session("session", session):
            yield from map(database.with_whole_text, _version_1(gatherer, database, session, reading))
        else:
            raise FileNotFoundError(session)


def relatives(transcript: str, timeouts: Timeouts) -> list[str]:
    """Return the sessions that share this one's last message. A fork in version 1 copies messages with their times."""
    path, _, session = transcript.rpartition("#")
    with suppress(OSError, ValueError, sqlite3.Error), closing(HostDatabase(path, Budget(timeouts))) as database:
        if database.rows("SELECT 1 FROM message WHERE session_id = ?", session).fetchone():
            return [found for (found,) in database.rows(_WITH_THE_SAME_LAST_MESSAGE, session) if is_id(found)]
    return []


def _version_1(gatherer: Gatherer, database: HostDatabase, session: str, reading: Reading) -> Iterator[Message]:
    is_kept = not reading.is_compacting
    has_passed_summary = False
    first_kept = None
    for rowid, position in _not_undone(database.rows(_MESSAGES_1, session), database.first_undone("session", session)):
        message = database.data("message", rowid, _Message) or _Message()
        time = message.time.created / 1000
        is_summary = message.summary is True
        has_passed_summary |= is_summary and not message.error
        for (part_rowid,) in database.rows(_PARTS_1, position).fetchall():
            part = database.data("part", part_rowid, _Part, reading) or _Part()
            if part.type == "compaction" and has_passed_summary:
                first_kept = first_kept or part.tail_start_id or position
            elif part.type == "text" and is_summary:
                yield Message("summary", part.text, time, position)
            elif message.role != "user":
                yield from _agents(part, message.time, position, reading)
            elif part.type == "text" and not part.ignored:
                typed = "" if part.synthetic else typed_part(gatherer, part.text, message.time.created)
                yield (
                    Message("owner", typed, time, position, is_kept) if typed else _not_typed(part.text, time, position)
                )
        is_kept &= position != first_kept


def _version_2(gatherer: Gatherer, database: HostDatabase, session: str, reading: Reading) -> Iterator[Message]:
    is_kept = not reading.is_compacting
    first_kept = None
    rows = _not_undone(database.rows(_MESSAGES_2, session), database.first_undone("session_v2", session))
    for rowid, position, kind in rows:
        message = database.data("session_message", rowid, _Message, reading) or _Message()
        time = message.time.created / 1000
        if kind == "compaction" and message.status == "completed":
            first_kept = first_kept or (message.metadata or {}).get("keepID") or position
            yield Message("summary", str(message.summary), time, position)
        elif kind in ("user", "synthetic"):
            # One that version 1 stored is recorded under its time.
            typed = (
                typed_part(gatherer, typed_part(gatherer, message.text), message.time.created) if kind == "user" else ""
            )
            yield (
                Message("owner", typed, time, position, is_kept) if typed else _not_typed(message.text, time, position)
            )
        elif kind == "assistant":
            for part in reversed(message.content):
                yield from _agents(part, message.time, position, reading)
        is_kept &= position != first_kept


def _not_undone(newest_first: Iterator[Any], first_undone: str) -> Iterator[Any]:
    if first_undone:
        next((row for row in newest_first if row[1] == first_undone), None)
    return newest_first


def _not_typed(text: str, time: float, position: str) -> Message:
    """Return a message even for a row that is not ours, since a checkpoint may name its position."""
    return Message("ours", text if LABEL in text else "", time, position)


def _agents(part: _Part, times: _Times, position: str, reading: Reading) -> Iterator[Message]:
    time = times.created / 1000
    if part.type == "text" and part.text:
        yield Message("agent", part.text, time, position)
    state = part.state
    if part.type != "tool" or not state:
        return
    call_id = part.call_id or part.id
    if state.status in ("completed", "error"):
        output = text_of(state.output or state.content) or str(state.error or "")
        has_failed = state.status == "error" or bool((state.metadata or {}).get("exit"))
        ended_at = (times.completed or times.created) / 1000
        result = Message("result", output, ended_at, position, call_id=call_id, has_failed=has_failed)
        saved = (state.metadata or {}).get("outputPath") or _saved_shell_output(output, reading.transcript)
        yield with_saved_output(result, saved)
    yield call(part.tool or part.name, state.input, call_id, time, position)


def _saved_shell_output(output: str, transcript: str) -> str | None:
    """Return the file that version 2 names at an output's end. That text is anyone's, so it must be the host's own."""
    named = _SAVED_TO.search(output[-2000:])
    return os.path.join(os.path.dirname(transcript.rpartition("#")[0]), named[1]) if named else None
