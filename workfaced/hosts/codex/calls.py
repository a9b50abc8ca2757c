"""Turns Codex's records of a call into messages.

A thread may record a call twice: as an *item*, which says what was run, and as the model made it. That may be a
script that runs several tools. A `legacy` thread has only the second kind.
"""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import msgspec
from msgspec import Struct, structs

from workfaced.conversation.message import Ending, Message
from workfaced.hosts.transcripts.calls import answers, call, ending_of, text_of

_SHELLS = ("exec_command", "shell", "shell_command", "local_shell")
_COMMAND_IN_SCRIPT = re.compile(r"""\bcmd["']?\s*:\s*("(?:[^"\\]|\\.)*+")""")
_PATCHED = re.compile(r"\*\*\* (?:Update File|Add File|Move to): (.+?)(?:\\n|\n)")
_HEADER = re.compile(r"(?:Command|Chunk ID|Exit code|Wall time|Script \w+)\b.{0,4000}?\nOutput:\n*", re.DOTALL)
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)
_JOB = re.compile(r"^Process running with session ID (\d+)", re.MULTILINE)
_REFUSED = re.compile(r"(?:Script error:\n)?[\w ]{0,40}(?:failed.{0,2000}?Rejected\(|rejected by user)", re.DOTALL)


class Item(Struct):
    type: str = ""
    id: str = ""
    content: Any = None
    text: str = ""
    status: str = ""
    source: Any = None
    command: list[str] | str = ""
    cwd: str = ""
    aggregated_output: str | None = None
    exit_code: int | None = None
    server: str = ""
    tool: str = ""
    arguments: Any = None
    result: dict[str, Any] | None = None
    changes: dict[str, Any] = {}


def of_item(item: Item, started_at: float, time: float, position: str) -> list[Message]:
    """Return an item's result and its call, or nothing if it is no call."""
    match item.type:
        case "CommandExecution" if item.source != "user_shell":
            arguments = {"command": _as_typed(item.command)}
            made = call("shell", arguments, item.id, started_at, position, unquote(item.cwd.removeprefix("file://")))
        case "McpToolCall":
            made = call(f"mcp__{item.server}__{item.tool}", item.arguments, item.id, started_at, position)
        case "FileChange":
            made = call("apply_patch", [list(item.changes), item.changes], item.id, started_at, position)
            made = structs.replace(made, edited=tuple(item.changes))
        case _:
            return []
    ending: Ending = "ok" if item.status == "completed" and not item.exit_code else "failed"
    output = item.aggregated_output or text_of((item.result or {}).get("content"))
    ending = "refused" if item.status == "declined" else ending
    return [Message("result", output, time, position, call_id=item.id, ending=ending), made]


def as_made(name: str, given: str, call_id: str, time: float, position: str) -> Message:
    """Return a call as the model made it. `given` is its arguments as JSON, a patch, or a script."""
    arguments = _decoded(given)
    if name in _SHELLS and isinstance(arguments, dict):
        command = _as_typed(arguments.get("cmd") or arguments.get("command") or "")
        return call("shell", {"command": command, "workdir": arguments.get("workdir")}, call_id, time, position)
    made = call(name, arguments, call_id, time, position)
    if name == "write_stdin" and isinstance(arguments, dict):
        return structs.replace(made, job=str(arguments.get("session_id")))
    if name not in ("exec", "apply_patch"):
        return made
    commands = [str(_decoded(literal)) for literal in _COMMAND_IN_SCRIPT.findall(given)] if name == "exec" else []
    tool = "workface" if name == "exec" and "__workface(" in given else name
    return structs.replace(made, tool=tool, command="\n".join(commands), edited=tuple(_PATCHED.findall(given)))


def with_its_output(made: Message, output: Any, at: Message, items: Sequence[Message]) -> list[Message]:
    """Return a call's result and the call, less what the `items` of a script have given already.

    `at` has the time and position of the output's row.
    """
    pieces = [text_of([it]) for it in output] if isinstance(output, list) else [str(output)]
    results = [_unwrapped(piece) for piece in pieces]
    known = [it for it in results if it.ending != "unknown" or it.job]
    text = "\n".join(it.text for it in results)
    if items:
        for item in items:
            text = text.replace(item.text, "") if item.kind == "result" else text
        is_only_an_echo = text.strip() in ("", "{}") or any(it.ending == "refused" for it in known)
        made = structs.replace(made, command="", edited=(), paths=(made.command,))
        if is_only_an_echo:
            return []
    ending = known[0].ending if len(known) == 1 else "unknown"
    if made.edited and not made.command:
        ending = "ok" if "Success." in text or pieces[0].startswith("Script completed") else ending
    job = made.job or (known[0].job if len(known) == 1 else "")
    result = structs.replace(at, text=text.strip("\n"), call_id=made.call_id, ending=ending, job=job)
    return [*_owners_answers(made, output, at), result, structs.replace(made, job="")]


def _unwrapped(piece: str) -> Message:
    """Take an output out of the header or the JSON that the host has put around it."""
    if _REFUSED.match(piece):
        return Message("result", piece, 0, ending="refused")
    wrapped = _decoded(piece) if piece.startswith("{") else None
    if isinstance(wrapped, dict) and isinstance(wrapped.get("output"), str):
        metadata = wrapped.get("metadata")
        exit_code = (metadata if isinstance(metadata, dict) else wrapped).get("exit_code")
        return Message(
            "result", wrapped["output"], 0, ending=ending_of(exit_code), job=str(wrapped.get("session_id", ""))
        )
    header = _HEADER.match(piece)
    if not header:
        return Message("result", piece, 0)
    exited = _EXIT_CODE.search(header[0])
    job = _JOB.search(header[0])
    ending = ending_of(int(exited[1]) if exited else None)
    return Message("result", piece[header.end() :], 0, ending=ending, job=job[1] if job else "")


def _owners_answers(made: Message, output: Any, at: Message) -> list[Message]:
    given = _decoded(output) if made.tool == "request_user_input" and isinstance(output, str) else None
    by_id = given.get("answers") if isinstance(given, dict) else None
    if not (by_id and isinstance(by_id, dict)):
        return []
    # The call's text has a line for each value, and a question is the first after its id that asks something.
    lines = made.text.split("\n")
    asked = {key: next((it for it in lines[lines.index(key) :] if "?" in it), key) for key in by_id if key in lines}
    return [
        Message("owner", answers((asked.get(key, key), value) for key, value in by_id.items()), at.time, at.position)
    ]


def _as_typed(command: list[str] | str) -> str:
    words = [command] if isinstance(command, str) else [str(word) for word in command]
    is_script = len(words) == 1 or words[-2:-1] in (["-c"], ["-lc"])
    return words[-1] if is_script else shlex.join(words)


def _decoded(text: str) -> Any:
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(text)
    return text
