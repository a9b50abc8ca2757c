"""What one row of a transcript says, and who says it."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct

from workfaced.conversation.message import Message
from workfaced.hosts.transcripts.calls import call, text_of
from workfaced.hosts.transcripts.lines import row_of
from workfaced.hosts.transcripts.tree import Link
from workfaced.notes.mark import LABEL

_PASTED = re.compile(r"\s*<pasted_content( id=\"\w+\")?>.*?(?:</pasted_content(?(1)\1)>|\Z)\s*", re.DOTALL)
# Older hosts give no origin, and then only its first words tell a row that nobody typed.
_NOT_TYPED = re.compile(
    r"\s*(<(command-|local-command-|bash-|task-|teammate-|system-|ide_)|\[Request interrupted|\[workface:"
    r"|This session is being continued|Stop hook feedback|Caveat: The messages)"
)
_COMMAND = re.compile(r"<command-name>(/[^<]+)</command-name>\s*<command-args>(.+)</command-args>", re.DOTALL)
_REASON = "To tell you how to proceed, the user said:\n"
_LONGEST_ANSWERS = 1 << 16


class _Origin(Struct):
    kind: str = ""


class _Block(Struct):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    is_error: bool | None = None
    content: Any = None


class _Body(Struct):
    content: str | list[_Block] = ""


class _Attachment(Struct, rename="camel"):
    type: str = ""
    prompt: str | list[_Block] = ""
    content: Any = None
    origin: _Origin | None = None
    command_mode: str = ""


class _Answers(Struct):
    answers: dict[str, str] = {}


class _Row(Struct, rename="camel"):
    type: str = ""
    is_meta: bool = False
    is_compact_summary: bool = False
    row_source: str = ""
    # "sdk" for what was typed into another program that drives the host.
    prompt_source: str = ""
    origin: _Origin | None = None
    message: _Body | None = None
    attachment: _Attachment | None = None
    tool_use_result: Raw = Raw()

    @property
    def blocks(self) -> list[_Block]:
        return _blocks(self.message.content) if self.message else []


def messages_in(link: Link, line: bytes) -> list[Message]:
    """Return a row's messages, the last first."""
    row = row_of(line, _Row)
    if not row:
        return []
    if row.type == "assistant":
        return list(_agents(row, link))[::-1]
    if row.is_compact_summary:
        return [Message("summary", "\n".join(block.text for block in row.blocks), link.time, link.id)]

    messages = [
        Message("result", text_of(it.content), link.time, link.id, call_id=it.tool_use_id, has_failed=bool(it.is_error))
        for it in row.blocks
        if it.type == "tool_result"
    ]
    typed = [] if row.is_meta else [text for text in _typed(row) if text.strip()]
    messages += (Message("owner", _PASTED.sub(" [pasted content left out] ", it), link.time, link.id) for it in typed)
    messages += (Message("ours", text, link.time, link.id) for text in _added_context(row) if LABEL in text)
    return messages[::-1]


def _agents(row: _Row, link: Link) -> Iterator[Message]:
    for block in row.blocks:
        if block.type == "text" and block.text:
            yield Message("agent", block.text, link.time, link.id)
        elif block.type == "tool_use":
            yield call(block.name, block.input, block.id, link.time, link.id)


def _added_context(row: _Row) -> list[str]:
    """Return the texts that a hook or a mod has given the model. The record of what a hook printed is not one."""
    attachment = row.attachment
    if not attachment:
        return [] if row.origin else [block.text for block in row.blocks]
    if attachment.type == "hook_success":
        return []
    return (
        [str(text) for text in attachment.content]
        if isinstance(attachment.content, list)
        else [str(attachment.content)]
    )


def _typed(row: _Row) -> Iterator[str]:
    queued = row.attachment
    if queued and queued.type == "queued_command":
        if queued.origin.kind == "human" if queued.origin else queued.command_mode == "prompt":
            yield _typed_text(_blocks(queued.prompt))
        return
    if row.type != "user":
        return
    # Beside a tool's result, that is what the owner added when allowing the tool.
    if row.origin.kind == "human" if row.origin else row.prompt_source == "sdk" or not row.row_source:
        yield _typed_text(row.blocks)
    for block in row.blocks:
        command = _COMMAND.search(block.text) if row.origin and block.text.startswith("<command-message>") else None
        if command and not command[1].startswith("/workface"):
            yield f"{command[1]} {command[2]}"
        if block.is_error and text_of(block.content).startswith("The user doesn't want to proceed"):
            yield text_of(block.content).partition(_REASON)[2]
    has_answers = 0 < len(row.tool_use_result) < _LONGEST_ANSWERS and b'"answers"' in bytes(row.tool_use_result)
    outcome = row_of(bytes(row.tool_use_result), _Answers) if has_answers else None
    if outcome:
        yield "\n".join(f"(asked: {question}) {answer}" for question, answer in outcome.answers.items())


def _blocks(content: str | list[_Block]) -> list[_Block]:
    return [_Block("text", content)] if isinstance(content, str) else content


def _typed_text(blocks: list[_Block]) -> str:
    return "\n".join(block.text for block in blocks if block.type == "text" and not _NOT_TYPED.match(block.text))
