"""What an agent has done over a stretch of a conversation: the files that it edited, and its last commands."""

import re
from collections.abc import Iterable

from msgspec import Struct

from workfaced.conversation.message import Message

_MOST_COMMANDS = 5
_MOST_CALLS = 400
_OUR_COMMAND = re.compile(r"\s*(\S*/)?workface\s")


class Command(Struct, frozen=True):
    text: str
    # None if the host does not record it, or it has not ended.
    has_failed: bool | None


class Activity(Struct, frozen=True):
    # Each is the newest first.
    edited: tuple[str, ...] = ()
    commands: tuple[Command, ...] = ()
    # Whether there may be earlier edits, which we did not read back to.
    is_partial: bool = False
    # Of its latest call.
    time: float = 0

    def __bool__(self) -> bool:
        return bool(self.edited or self.commands)


def activity(newest_first: Iterable[Message], since: float, until: float, notes_path: str) -> Activity:
    """Sum up the calls that were made between those times, apart from those that keep the notes."""
    failures: dict[str, bool | None] = {}
    edited: dict[str, None] = {}
    commands: list[Command] = []
    time = 0.0
    calls = 0
    for message in newest_first:
        if message.kind == "unread" or calls >= _MOST_CALLS:
            return Activity(tuple(edited), tuple(commands), is_partial=True, time=time)
        if message.kind == "result":
            failures[message.call_id] = message.has_failed
        if message.kind in ("agent", "call") and message.time <= since:
            break
        if message.kind != "call" or message.time > until:
            continue
        calls += 1
        time = time or message.time
        has_failed = failures.pop(message.call_id, None)
        if has_failed is False:
            edited |= dict.fromkeys(path for path in message.edited if path != notes_path)
        if message.command and len(commands) < _MOST_COMMANDS and not _OUR_COMMAND.match(message.command):
            commands.append(Command(message.command, has_failed))
    return Activity(tuple(edited), tuple(commands), time=time)
