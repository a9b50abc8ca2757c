"""OpenCode's conversation reader. Each major version has its own tables, and version 2 keeps those of version 1."""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from typing import Any

from msgspec import Struct, structs

from workfaced.conversation.message import Ending, Message, Reading
from workfaced.gather.gatherer import Gatherer
from workfaced.hosts.extension.typed_words import typed_part
from workfaced.hosts.opencode.database import HostDatabase, locate
from workfaced.hosts.transcripts.budget import Budget
from workfaced.hosts.transcripts.calls import answers, call, ending_of, owners_command, text_of, with_saved_output
from workfaced.notes.mark import LABEL
from workfaced.protocol import is_id
from workfaced.timeouts import Timeouts

_MESSAGES_1 = "SELECT rowid, id FROM message WHERE session_id = ? ORDER BY time_created DESC, id DESC"
_FIRST_1 = "SELECT rowid, id FROM message WHERE session_id = ? ORDER BY time_created, id LIMIT 40"
_FIRST_2 = "SELECT rowid, id, type FROM session_message WHERE session_id = ? ORDER BY seq LIMIT 40"
_PARTS_1 = "SELECT rowid FROM part WHERE message_id = ? ORDER BY id DESC"
_MESSAGES_2 = "SELECT rowid, id, type FROM session_message WHERE session_id = ? ORDER BY seq DESC"
_SAVED_TO = re.compile(r"full output saved to .*/(shell/\w+/\w+\.out)\]")
_JOB_STARTED = re.compile(r"Command moved to the background \(shell ID: (\w+)\)")
_REFUSED = re.compile(r"The user (rejected|declined|has specified a rule|dismissed)|permission\.rejected")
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
    title: str | None = None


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
    # Version 2 has these for the owner's own shell command.
    command: str = ""
    exit: int | None = None
    output: Any = None


def read(gatherer: Gatherer, reading: Reading) -> Iterator[Message]:
    path, session = locate(reading.transcript)
    with closing(HostDatabase(path, Budget(gatherer.services.timeouts, reading.seconds))) as database:
        if database.has_session("session_v2", session):
            yield from map(database.with_whole_text, _version_2(gatherer, database, session, reading))
        elif database.has_session("session", session):
            yield from map(database.with_whole_text, _version_1(gatherer, database, session, reading))
        else:
            raise FileNotFoundError(session)


def relatives(transcript: str, timeouts: Timeouts) -> list[str]:
    """Return the sessions that share this one's last message. A fork in version 1 copies messages with their times."""
    path, session = locate(transcript)
    with suppress(OSError, ValueError, sqlite3.Error), closing(HostDatabase(path, Budget(timeouts))) as database:
        if database.rows("SELECT 1 FROM message WHERE session_id = ?", session).fetchone():
            return [found for (found,) in database.rows(_WITH_THE_SAME_LAST_MESSAGE, session) if is_id(found)]
    return []


def _version_1(gatherer: Gatherer, database: HostDatabase, session: str, reading: Reading) -> Iterator[Message]:
    is_kept = not reading.is_compacting
    has_passed_summary = False
    first_kept = None
    for rowid, position in _live_rows(database, "session", session, _FIRST_1 if reading.only_start else _MESSAGES_1):
        message = database.data("message", rowid, _Message) or _Message()
        time = message.time.created / 1000
        is_summary = message.summary is True
        has_passed_summary |= is_summary and not message.error
        for (part_rowid,) in database.rows(_PARTS_1, position).fetchall():
            part = database.data("part", part_rowid, _Part, reading) or _Part()
            found: Iterable[Message] = ()
            if part.type == "compaction" and has_passed_summary:
                first_kept = first_kept or part.tail_start_id or position
            elif part.type == "text" and is_summary:
                found = [Message("summary", part.text, time, position)]
            elif message.role != "user":
                found = _agents(part, message.time, position, reading)
            elif part.type == "text" and not part.ignored:
                typed = "" if part.synthetic else typed_part(gatherer, part.text, message.time.created)
                found = _users(part.text, typed, time, position)
            yield from (structs.replace(it, is_kept=is_kept) for it in found)
        is_kept &= position != first_kept


def _version_2(gatherer: Gatherer, database: HostDatabase, session: str, reading: Reading) -> Iterator[Message]:
    is_kept = not reading.is_compacting
    first_kept = None
    rows = _live_rows(database, "session_v2", session, _FIRST_2 if reading.only_start else _MESSAGES_2)
    for rowid, position, kind in rows:
        message = database.data("session_message", rowid, _Message, reading) or _Message()
        if kind == "compaction" and message.status == "completed":
            first_kept = first_kept or (message.metadata or {}).get("keepID") or position
        for found in _messages_2(gatherer, kind, message, position, reading):
            yield structs.replace(found, is_kept=is_kept)
        is_kept &= position != first_kept


def _messages_2(gatherer: Gatherer, kind: str, message: _Message, position: str, reading: Reading) -> Iterator[Message]:
    time = message.time.created / 1000
    metadata = message.metadata or {}
    match kind:
        case "compaction" if message.status == "completed":
            yield Message("summary", str(message.summary), time, position)
        case "user":
            # One that version 1 stored is recorded under its time.
            typed = typed_part(gatherer, typed_part(gatherer, message.text), message.time.created)
            yield from _users(message.text, typed, time, position)
        case "synthetic" if metadata.get("jobID"):
            # Its first line names the command.
            opening, _, output = message.text.removesuffix("</shell>").partition("\n")
            ending = ending_of(metadata.get("exit"))
            yield Message("shown", output, time, position, command=opening, job=str(metadata["jobID"]), ending=ending)
        case "synthetic":
            yield from _users("" if metadata.get("source") == "shell" else message.text, "", time, position)
        case "shell":
            output = message.output.get("output", "") if isinstance(message.output, dict) else ""
            yield Message("result", str(output), time, position, call_id=position, ending=ending_of(message.exit))
            yield owners_command(message.command, position, time, position)
        case "assistant":
            for part in reversed(message.content):
                yield from _agents(part, message.time, position, reading)


def _live_rows(database: HostDatabase, table: str, session: str, sql: str) -> Iterator[Any]:
    """Return the messages' rows, the newest first, without those that `/undo` has taken back."""
    rows: Iterator[Any] = database.rows(sql, session)
    if sql in (_FIRST_1, _FIRST_2):
        return iter(list(rows)[::-1])
    first_undone = database.first_undone(table, session)
    if first_undone:
        next((row for row in rows if row[1] == first_undone), None)
    return rows


def _users(text: str, typed: str, time: float, position: str) -> Iterator[Message]:
    """Yield a message even for a row that says nothing, since a checkpoint may name its position."""
    if typed:
        yield Message("owner", typed, time, position)
    if not text or LABEL in text or text.startswith("[workface"):
        yield Message("ours", text if LABEL in text and not typed else "", time, position)
    elif text != typed:
        yield Message("shown", text, time, position)


def _agents(part: _Part, times: _Times, position: str, reading: Reading) -> Iterator[Message]:
    time = times.created / 1000
    if part.type == "text" and part.text:
        yield Message("agent", part.text, time, position)
    state = part.state
    if part.type != "tool" or not state:
        return
    made = call(part.tool or part.name, state.input, part.call_id or part.id, time, position)
    metadata = state.metadata or {}
    if state.status in ("completed", "error"):
        output = text_of(state.output or state.content) or str(state.error or "")
        ended_at = (times.completed or times.created) / 1000
        if isinstance(metadata.get("answers"), list) and isinstance(state.input, dict):
            asked = (it.get("question") for it in state.input.get("questions", ()) if isinstance(it, dict))
            yield Message("owner", answers(zip(asked, metadata["answers"], strict=False)), ended_at, position)
        job = _JOB_STARTED.match(output)
        ending = _ending(state, is_command=bool(made.command))
        result = Message(
            "result", output, ended_at, position, call_id=made.call_id, ending=ending, job=job[1] if job else ""
        )
        yield with_saved_output(result, metadata.get("outputPath") or _saved_shell_output(output, reading.transcript))
    # Version 1 stores the owner's own shell command as a call of the agent's, but with no title and no exit code.
    is_owners = bool(made.command) and state.title == "" and "exit" not in metadata
    yield structs.replace(made, is_owners=is_owners)


def _ending(state: _ToolState, is_command: bool) -> Ending:
    if state.status != "error":
        return ending_of((state.metadata or {}).get("exit")) if is_command else "ok"
    if _REFUSED.search(str(state.error)[:200]):
        return "refused"
    # A command that fails is no error to the host. One that it has broken off is.
    return "unknown" if is_command else "failed"


def _saved_shell_output(output: str, transcript: str) -> str | None:
    """Return the file that version 2 names at an output's end. That text is anyone's, so it must be the host's own."""
    named = _SAVED_TO.search(output[-2000:])
    return os.path.join(os.path.dirname(transcript.rpartition("#")[0]), named[1]) if named else None
