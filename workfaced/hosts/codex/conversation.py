"""Codex's conversation reader."""

import os
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import Any

from msgspec import Struct, structs

from workfaced.conversation.message import Message, Reading
from workfaced.gather.gatherer import Gatherer
from workfaced.hosts.codex import calls, rollouts
from workfaced.hosts.transcripts.budget import Budget
from workfaced.hosts.transcripts.calls import call, ending_of, owners_command, text_of
from workfaced.hosts.transcripts.lines import LineFile, row_of

# A message is known again by this much of its start, since the host may keep it cut.
_RECOGNISED_BY = 200
# A row without any of these is reasoning, a count of tokens, a setting or a copy of another.
_TELLING = re.compile(
    rb'"(?:compacted|item_completed|user_message|agent_message|thread_rolled_back|web_search_call|developer|user'
    rb'|(?:function|custom_tool)_call(?:_output)?)"'
)
_TELLING_WITHIN_BYTES = 400
_OWNERS_SHELL = re.compile(
    r"<user_shell_command>\n<command>\n(.*?)\n</command>\n<result>\nExit code: (-?\d+)\n.*?Output:\n(.*)</result>",
    re.DOTALL,
)


WithWholeText = Callable[[Message], Message]


class _Kept(Struct):
    role: str = ""
    content: Any = None


class _Base(Struct):
    # In spite of its name, the id of a rollout.
    thread_id: str
    end_byte_offset: int


class _Payload(Struct):
    type: str = ""
    # A call as the model made it, and its output.
    call_id: str | None = None
    name: str = ""
    namespace: str | None = None
    arguments: Any = ""
    input: Any = ""
    output: Any = None
    action: Any = None
    num_turns: int = 0
    role: str = ""
    content: Any = None
    message: Any = ""
    item: calls.Item | None = None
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
    # The starts of the messages that the last compaction kept; None until we have passed it.
    kept: set[str] | None = None
    turns_taken_back = 0
    reader = _Rows()
    for row, position, with_whole_text in _rows(gatherer, path, reading, reader):
        if row.payload.type == "thread_rolled_back":
            turns_taken_back += row.payload.num_turns
            yield Message("cut", "", row.timestamp.timestamp())
        if turns_taken_back:
            turns_taken_back -= row.payload.type == "user_message"
            continue
        if row.type == "compacted" and kept is None:
            history = row.payload.replacement_history or ()
            kept = {text_of(it.content)[:_RECOGNISED_BY] for it in history if it.role == "user"}
        for message in reader.messages(row, position, with_whole_text):
            is_kept = message.kind == "owner" and (kept is None or message.text[:_RECOGNISED_BY] in kept)
            yield structs.replace(message, is_kept=True) if is_kept else message


def _rows(
    gatherer: Gatherer, path: str, reading: Reading, reader: "_Rows"
) -> Iterator[tuple[_Row, str, WithWholeText]]:
    """Yield rows with their positions, from this rollout and then from each that it continues."""
    budget = Budget(gatherer.services.timeouts, reading.seconds)
    end = None
    header: _Row | None = None
    while True:
        with LineFile(path, budget, only_start=reading.only_start) as file:
            if header and end is not None and end < file.size:
                yield structs.replace(header, type="cut"), "", lambda message: message
            name = rollouts.own_id(path)[-8:]
            for line in file.backwards(end):
                telling = _TELLING.search(line.data, 0, _TELLING_WITHIN_BYTES)
                # Whatever the sieve says, we count turns that were taken back, and find an output's call.
                is_needed = reader.awaits_a_call or (
                    telling and telling[0] in (b'"user_message"', b'"thread_rolled_back"')
                )
                row = row_of(line.data, _Row) if telling and (is_needed or line.is_wanted_by(reading)) else None
                if row:
                    yield row, f"{name}-{line.offset}", partial(file.with_whole_text, line=line)
            header = row_of(file.first_line(), _Row)
        reader.end_of_file()
        base = header.payload.history_base if header else None
        if not base:
            return
        path = rollouts.earlier(path, base.thread_id)
        end = base.end_byte_offset


class _Output(Struct):
    """An output whose call is still to come, with the messages of the items that stand between the two."""

    value: Any
    at: Message
    with_whole_text: WithWholeText
    items: list[Message] = []


class _Rows:
    """Turns rows into messages, the newest first."""

    def __init__(self) -> None:
        self._outputs: dict[str | None, _Output] = {}
        self._item_ids: set[str | None] = set()

    @property
    def awaits_a_call(self) -> bool:
        return bool(self._outputs)

    def end_of_file(self) -> None:
        self._outputs.clear()

    def messages(self, row: _Row, position: str, with_whole_text: WithWholeText) -> list[Message]:
        payload = row.payload
        time = row.timestamp.timestamp()
        if payload.type in ("function_call_output", "custom_tool_call_output"):
            at = Message("result", "", time, position)
            self._outputs[payload.call_id] = _Output(payload.output, at, with_whole_text)
            return []
        if payload.type in ("function_call", "custom_tool_call"):
            return self._call(payload, time, position)
        found = list(map(with_whole_text, _said(row, time, position)))
        if payload.item and found and found[0].kind == "result":
            self._item_ids.add(payload.item.id)
            for output in self._outputs.values():
                output.items += found
        if found and found[0].kind == "summary":
            self._outputs.clear()
        return found

    def _call(self, payload: _Payload, time: float, position: str) -> list[Message]:
        output = self._outputs.pop(payload.call_id, None)
        if payload.call_id in self._item_ids:
            return []
        name = f"{payload.namespace or ''}{payload.name}"
        made = calls.as_made(name, str(payload.arguments or payload.input), payload.call_id or "", time, position)
        if not output:
            return [made]
        items = output.items if name == "exec" else []
        return list(map(output.with_whole_text, calls.with_its_output(made, output.value, output.at, items)))


def _said(row: _Row, time: float, position: str) -> list[Message]:
    payload = row.payload
    item = payload.item
    match row.type, item.type if item else payload.type:
        case "cut", _:
            return [Message("cut", "", time)]
        case "compacted", _:
            return [Message("summary", str(payload.message), time, position)]
        # A hook's output has this role; what the owner pasted has not.
        case "response_item", _ if payload.role == "developer":
            return [Message("ours", text_of(payload.content), time, position)]
        case "response_item", _ if payload.role == "user":
            return _added_by_the_host(text_of(payload.content), time, position)
        case "response_item", "web_search_call":
            return [call("web_search", payload.action, position, time, position)]
        case "event_msg", "user_message" | "agent_message" as kind:
            return [Message("owner" if kind == "user_message" else "agent", str(payload.message), time, position)]
        case _, "UserMessage" | "AgentMessage" | "Plan" as kind if item:
            return [
                Message(
                    "owner" if kind == "UserMessage" else "agent", item.text or text_of(item.content), time, position
                )
            ]
    started_at = payload.started_at_ms / 1000 if payload.started_at_ms else time
    return calls.of_item(item, started_at, time, position) if item else []


def _added_by_the_host(text: str, time: float, position: str) -> list[Message]:
    """Other rows of the user's role repeat a prompt, or hold the project's instructions."""
    ran = _OWNERS_SHELL.match(text)
    if ran:
        result = Message("result", ran[3], time, position, call_id=position, ending=ending_of(int(ran[2])))
        return [result, owners_command(ran[1], position, time, position)]
    return [Message("shown", text, time, position)] if text.startswith(("<subagent_notification>", "<skill>")) else []
