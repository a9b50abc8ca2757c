"""Sends a verb from a shell, and prints its result. It imports little, for the sake of `workface log`."""

import json
import os
import sys

from workface_client.places import Places
from workface_client.transport import OK, Client
from workfaced.notes.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

WAIT_SECONDS = 3

# A subagent's shell has its parent's session id, so these verbs never take it from there.
_CHANGE_A_MARKER = ("start", "attach", "detach")
_AGENTS_SHELL = ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID")


def request(action: str, session: str | None = None, **fields: object) -> "dict[str, Any]":
    """The verb's result. A refusal ends the program."""
    if session is None and action not in _CHANGE_A_MARKER:
        session = os.environ.get("CLAUDE_CODE_SESSION_ID") or None
    body = {"action": action, "session": session, "cwd": _cwd(), "actor": _actor(), **fields}
    try:
        encoded = json.dumps(body, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        fail("An argument is not UTF-8 text.")
    status, reply = Client(Places.from_environment(), WAIT_SECONDS).call("command", encoded)
    if status != OK:
        fail(reply.decode(errors="replace"))
    result: dict[str, Any] = json.loads(reply)
    return result


def show(result: "dict[str, Any]", as_json: bool = False) -> None:
    warn(result)
    print(json.dumps(result["data"], indent=2) if as_json else printable(result["text"]))
    if result["handover"] and not as_json:
        print()
        print_exactly(result["handover"])


def warn(result: "dict[str, Any]") -> None:
    for warning in result["warnings"]:
        print(f"workface: {printable(warning)}", file=sys.stderr)


def print_exactly(text: str) -> None:
    """Byte for byte into a pipe or a file; a terminal is still spared control sequences."""
    print(printable(text) if sys.stdout.isatty() else text)


def fail(message: str) -> "NoReturn":
    sys.exit(f"workface: {printable(message)}")


def _actor() -> str:
    if any(os.environ.get(name) for name in _AGENTS_SHELL):
        return "agent"
    return "owner" if os.isatty(0) else "user"


def _cwd() -> str | None:
    try:
        return os.getcwd().encode(errors="replace").decode()
    except OSError:
        return None
