"""Which rows of a transcript are the owner's words, and which the agent's."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec import Raw, Struct

from workfaced.conversation.utterance import Utterance
from workfaced.gather.gatherer import Gatherer
from workfaced.hosts.claude_code.branch import Branch, Link, Shortcut

_PASTED = re.compile(r"\s*<pasted_content( id=\"\w+\")?>.*?(?:</pasted_content(?(1)\1)>|\Z)\s*", re.DOTALL)
# Older hosts give no origin, and then only its first words tell a row that nobody typed.
_NOT_TYPED = re.compile(
    r"\s*(<(command-|local-command-|bash-|task-|teammate-|system-|ide_)|\[Request interrupted|\[workface:"
    r"|This session is being continued|Stop hook feedback|Caveat: The messages)"
)
_REASON = "To tell you how to proceed, the user said:\n"


class _Origin(Struct):
    kind: str = ""


class _Block(Struct):
    type: str = ""
    text: str = ""
    is_error: bool | None = None
    content: Raw = Raw()


class _Message(Struct):
    content: str | list[_Block] = ""


class _Attachment(Struct, rename="camel"):
    type: str = ""
    prompt: str | list[_Block] = ""
    origin: _Origin | None = None
    command_mode: str = ""


class _Outcome(Struct):
    answers: dict[str, str] = {}


class _Row(Link, rename="camel"):
    type: str = ""
    timestamp: datetime | None = None
    is_meta: bool = False
    is_compact_summary: bool = False
    copy_of: str = ""
    row_source: str = ""
    # "sdk" for what was typed into another program that drives the host.
    prompt_source: str = ""
    origin: _Origin | None = None
    message: _Message | None = None
    attachment: _Attachment | None = None
    tool_use_result: Raw = Raw()

    @property
    def matters_off_the_chain(self) -> bool:
        return bool(self.origin or self.attachment)


def read(gatherer: Gatherer, path: str) -> Iterator[Utterance]:
    """Yield the conversation, the newest first. Of the session's own, a later reading has only the owner's words."""
    session = gatherer.caller.session if path == gatherer.caller.transcript else None
    known = gatherer.services.records.get(Shortcut, session)
    branch = Branch(path, _Row, gatherer.services.timeouts, known)
    last_reply = None
    owners_places = []
    for place, row in branch:
        time = row.timestamp.timestamp() if row.timestamp else 0
        if row.type == "assistant":
            last_reply = last_reply or (row.uuid, place)
            yield from _agents(row, time)
        elif not (row.is_meta or row.is_compact_summary or row.copy_of):
            typed = [text for text in _owners(row) if text.strip() and not _NOT_TYPED.match(text)]
            if typed and last_reply:
                owners_places.append(place)
            for text in typed:
                # The host keeps its last reply across a compaction, and what has followed it.
                yield Utterance("owner", _PASTED.sub(" [pasted content left out] ", text), time, not last_reply)
    if session and last_reply and branch.is_whole:
        shortcut = Shortcut(*last_reply, tuple(owners_places))
        if shortcut != known:
            gatherer.upkeep.append(shortcut.saved_as(session))


def _agents(row: _Row, time: float) -> Iterator[Utterance]:
    if row.message and not row.copy_of:
        if any(block.type == "tool_use" for block in _blocks(row.message.content)):
            yield Utterance("tool", "", time)
        text = _text(row.message.content)
        if text:
            yield Utterance("agent", text, time)


def _owners(row: _Row) -> Iterator[str]:
    queued = row.attachment
    if queued and queued.type == "queued_command":
        if queued.origin.kind == "human" if queued.origin else queued.command_mode == "prompt":
            yield _text(queued.prompt)
    elif row.type == "user" and row.message:
        # Beside a tool's result, that is what the owner added when allowing the tool.
        if row.origin.kind == "human" if row.origin else row.prompt_source == "sdk" or not row.row_source:
            yield _text(row.message.content)
        for block in _blocks(row.message.content):
            with suppress(msgspec.DecodeError):
                said = msgspec.json.decode(block.content, type=str) if block.is_error else ""
                if said.startswith("The user doesn't want to proceed"):
                    yield said.partition(_REASON)[2]
        with suppress(msgspec.DecodeError):
            is_short = 0 < len(row.tool_use_result) < 1 << 16
            answers = msgspec.json.decode(row.tool_use_result, type=_Outcome).answers if is_short else {}
            yield "\n".join(f"(asked: {question}) {answer}" for question, answer in answers.items())


def _blocks(content: str | list[_Block]) -> list[_Block]:
    return [_Block("text", content)] if isinstance(content, str) else content


def _text(content: str | list[_Block]) -> str:
    return "\n".join(
        block.text for block in _blocks(content) if block.type == "text" and not _NOT_TYPED.match(block.text)
    )
