"""What is particular to pi: its threshold, and its transcript."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from msgspec import Struct

from workfaced.handover.quotes import Utterance
from workfaced.hosts.extension.events import ExtensionEvents
from workfaced.hosts.transcripts import rows_backwards
from workfaced.session.context import Abilities, Context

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


class PiEvents(ExtensionEvents):
    ABILITIES = Abilities(name="pi", route="pi", tool="workface", forks=True)

    def threshold(self, limits: dict[str, Any]) -> int:
        return int(limits.get("window") or 0) - int(limits.get("reserved") or _RESERVED_TOKENS)

    def session_in(self, previous: str) -> str:
        """It names a transcript."""
        return PurePath(previous).stem.rpartition("_")[2]

    def conversation(self, context: Context, path: str) -> Iterator[Utterance]:
        wanted = None  # the transcript is a tree, and its last row is on the present branch
        for row in rows_backwards(path, context.services.timeouts, _Row):
            if wanted not in (None, row.id):
                continue
            wanted = row.parent_id or ""
            if (message := row.message) and message.role in ("user", "assistant"):
                blocks = [_Block("text", message.content)] if isinstance(message.content, str) else message.content
                if any(block.type == "toolCall" for block in blocks):
                    yield Utterance("tool", "", message.timestamp / 1000)
                if text := "\n".join(block.text for block in blocks if block.type == "text"):
                    # A skill's text stands before the words that invoked it.
                    text = text.partition("</skill>")[2] if text.startswith("<skill ") else text
                    yield Utterance("owner" if message.role == "user" else "agent", text, message.timestamp / 1000)
