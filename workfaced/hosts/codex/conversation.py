"""Codex's conversation reader."""

import os
import shlex
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import Any

from msgspec import Struct, structs

from workfaced.conversation.message import OWN_WORDS, Message, Reading
from workfaced.gather.gatherer import Gatherer
from workfaced.hosts.codex import rollouts
from workfaced.hosts.transcripts.budget import Budget
from workfaced.hosts.transcripts.calls import call, text_of
from workfaced.hosts.transcripts.lines import LineFile, row_of
from workfaced.notes.mark import LABEL

# A message is known again by this much of its start, since the host may keep it cut.
_RECOGNISED_BY = 200


class _Item(Struct):
    type: str = ""
    id: str = ""
    content: Any = None
    status: str = ""
    command: list[str] | str = ""
    aggregated_output: str | None = None
    exit_code: int | None = None
    server: str = ""
    tool: str = ""
    arguments: Any = None
    result: dict[str, Any] | None = None
    changes: dict[str, Any] = {}


class _Kept(Struct):
    role: str = ""
    content: Any = None


class _Base(Struct):
    # In spite of its name, the id of a rollout.
    thread_id: str
    end_byte_offset: int


class _Payload(Struct):
    role: str = ""
    content: Any = None
    message: Any = ""
    item: _Item | None = None
    started_at_ms: float | None = None
    replacement_history: list[_Kept] | None = None
    history_base: _Base | None = None


class _Row(Struct):
    timestamp: datetime
    type: str
    payload: _Payload


def read(gatherer: Gatherer, reading: Reading) -> Iterator[Message]:
    path = reading.transcript
    if path != gatherer.caller.transcript or not os.path.exists(path):
        path = rollouts.newest_of_thread(path)
    telling = [b'"compacted"', b'"UserMessage"', b'"AgentMessage"']
    if reading.kinds != OWN_WORDS:
        telling = [b'"compacted"', b'"item_completed"', LABEL.encode()]

    # The starts of the messages that the last compaction kept; None until we have passed it.
    kept: set[str] | None = None
    for row, position, with_whole_text in _rows(
        path, Budget(gatherer.services.timeouts, reading.seconds), reading, telling
    ):
        if row.type == "compacted" and kept is None:
            history = row.payload.replacement_history or ()
            kept = {text_of(it.content)[:_RECOGNISED_BY] for it in history if it.role == "user"}
        for message in map(with_whole_text, _messages(row, position)):
            is_kept = message.kind == "owner" and (kept is None or message.text[:_RECOGNISED_BY] in kept)
            yield structs.replace(message, is_kept=True) if is_kept else message


def _rows(
    path: str, budget: Budget, reading: Reading, telling: list[bytes]
) -> Iterator[tuple[_Row, str, Callable[[Message], Message]]]:
    """Yield rows with their positions, from this rollout and then from each that it continues."""
    end = None
    header: _Row | None = None
    while True:
        with LineFile(path, budget) as file:
            if header and end is not None and end < file.size:
                yield structs.replace(header, type="cut"), "", lambda message: message
            name = rollouts.own_id(path)[-8:]
            for line in file.backwards(end):
                is_wanted = any(word in line.data for word in telling) and line.is_wanted_by(reading)
                row = row_of(line.data, _Row) if is_wanted else None
                if row:
                    yield row, f"{name}-{line.offset}", partial(file.with_whole_text, line=line)
            header = row_of(file.first_line(), _Row)
        base = header.payload.history_base if header else None
        if not base:
            return
        path = rollouts.earlier(path, base.thread_id)
        end = base.end_byte_offset


def _messages(row: _Row, position: str) -> list[Message]:
    payload = row.payload
    time = row.timestamp.timestamp()
    if row.type == "cut":
        return [Message("cut", "", time)]
    if row.type == "compacted":
        return [Message("summary", str(payload.message), time, position)]
    # A hook's output has this role; what the owner pasted has not.
    if row.type == "response_item" and payload.role == "developer":
        return [Message("ours", text_of(payload.content), time, position)]
    item = payload.item
    if not item:
        return []
    if item.type in ("UserMessage", "AgentMessage"):
        return [Message("owner" if item.type == "UserMessage" else "agent", text_of(item.content), time, position)]
    made = _call(item, payload.started_at_ms / 1000 if payload.started_at_ms else time, position)
    if not made:
        return []
    output = item.aggregated_output or text_of((item.result or {}).get("content"))
    has_failed = item.status != "completed" or bool(item.exit_code)
    return [Message("result", output, time, position, call_id=item.id, has_failed=has_failed), made]


def _call(item: _Item, time: float, position: str) -> Message | None:
    match item.type:
        case "CommandExecution":
            words = [item.command] if isinstance(item.command, str) else item.command
            is_script = len(words) == 1 or words[-2:-1] in (["-c"], ["-lc"])
            return call("shell", {"command": words[-1] if is_script else shlex.join(words)}, item.id, time, position)
        case "McpToolCall":
            return call(f"mcp__{item.server}__{item.tool}", item.arguments, item.id, time, position)
        case "FileChange":
            patch = call("apply_patch", [list(item.changes), item.changes], item.id, time, position)
            return structs.replace(patch, edited=tuple(item.changes))
    return None
