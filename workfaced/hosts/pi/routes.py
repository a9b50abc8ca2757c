"""What is particular to pi: its threshold, and its transcript."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from msgspec import Struct

from workfaced.conversation.utterance import Utterance
from workfaced.gather.gatherer import Gatherer
from workfaced.hosts.extension.routes import ExtensionRoutes
from workfaced.hosts.transcripts import rows_backwards
from workfaced.session.caller import Abilities

_RESERVED_TOKENS = 16_384


class _Block(Struct):
    type: str = ""
    text: str = ""


class _Message(Struct):
    role: str = ""
    content: str | list[_Block] = ""
    timestamp: float = 0


class _Row(Struct, rename="camel"):
    id: str = ""
    parent_id: str | None = None
    message: _Message | None = None


class PiRoutes(ExtensionRoutes):
    ABILITIES = Abilities(name="pi", route="pi", tool="workface", writes_briefs=True, pins_handover=True)

    def threshold(self, limits: dict[str, Any]) -> int:
        return int(limits.get("window") or 0) - int(limits.get("reserved") or _RESERVED_TOKENS)

    def previous_session(self, named: str) -> str:
        """Take the id from the name of a transcript."""
        return PurePath(named).stem.rpartition("_")[2]

    def conversation(self, gatherer: Gatherer, transcript: str) -> Iterator[Utterance]:
        wanted = None  # the transcript is a tree, and its last row is on the present branch
        for row in rows_backwards(transcript, gatherer.services.timeouts, _Row):
            if wanted not in (None, row.id):
                continue
            wanted = row.parent_id or ""
            if row.message and row.message.role in ("user", "assistant"):
                yield from _utterances(row.message)


def _utterances(message: _Message) -> Iterator[Utterance]:
    time = message.timestamp / 1000
    blocks = [_Block("text", message.content)] if isinstance(message.content, str) else message.content
    if any(block.type == "toolCall" for block in blocks):
        yield Utterance("tool", "", time)
    text = "\n".join(block.text for block in blocks if block.type == "text")
    if text.startswith("<skill "):  # a skill's text stands before the words that invoked it
        text = text.partition("</skill>")[2]
    if text:
        yield Utterance("owner" if message.role == "user" else "agent", text, time)
