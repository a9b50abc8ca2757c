"""Turns a tool call's arguments and a message's content into text, whichever host's they are."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import structs

from workfaced.conversation.message import SHELL_TOOLS, Ending, Message

_EDITING_TOOLS = ("edit", "write", "multiedit", "notebookedit")
_PATH_ARGUMENTS = ("file_path", "filePath", "notebook_path", "path")
_PATTERN_ARGUMENTS = ("glob", "include", "paths", "uri")
_PIECE_CHARACTERS = 1 << 18


def call(tool: str, arguments: Any, call_id: str, time: float, position: str, cwd: str = "") -> Message:
    named = arguments if isinstance(arguments, dict) else {}
    command = str(named.get("command", "")) if tool.lower() in SHELL_TOOLS else ""
    paths = [str(named[key]) for key in _PATH_ARGUMENTS if key in named]
    edited = tuple(paths[:1]) if tool.lower() in _EDITING_TOOLS else ()
    paths += (str(named[key]) for key in _PATTERN_ARGUMENTS if key in named)
    text = command or "\n".join(_values_in(arguments))
    cwd = os.path.join(cwd, str(named.get("workdir") or "")).rstrip("/")
    return Message(
        "call",
        text,
        time,
        position,
        call_id=call_id,
        tool=tool,
        command=command,
        edited=edited,
        paths=tuple(paths),
        cwd=cwd,
    )


def owners_command(command: str, call_id: str, time: float, position: str) -> Message:
    """Return a command that the owner has run in the host's own shell, and that the model was shown."""
    return structs.replace(call("shell", {"command": command}, call_id, time, position), is_owners=True)


def ending_of(exit_code: object) -> Ending:
    if not isinstance(exit_code, int):
        return "unknown"
    return "failed" if exit_code else "ok"


def answers(pairs: Iterable[tuple[object, object]]) -> str:
    """Return the owner's answers to the agent's questions, as their own words."""
    return "\n".join(f"(asked: {question}) {', '.join(_values_in(answer))}" for question, answer in pairs)


def text_of(content: Any) -> str:
    """Return the text of a string, or of a list of blocks. Images and reasoning have none."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    blocks = (block for block in content if isinstance(block, dict) and block.get("type") != "reasoning")
    return "\n".join(block["text"] for block in blocks if isinstance(block.get("text"), str))


def _values_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _values_in(inner)
    elif value not in (None, ""):
        yield str(value)


def with_saved_output(result: Message, path: object) -> Message:
    """Let a result be read from the file that the host has moved its long output to, for as long as that exists."""
    if not (path and isinstance(path, str)):
        return result
    if not os.path.isfile(path):
        return structs.replace(result, has_lost_output=True)

    def whole() -> Iterator[str]:
        with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
            yield from iter(partial(file.read, _PIECE_CHARACTERS), "")

    return structs.replace(result, whole=whole)
