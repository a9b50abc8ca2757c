"""Sends a verb from a shell, and prints its result. It imports little, for the sake of `workface log`."""

import json
import os
import sys

from workface_client.places import Places
from workface_client.transport import LONGEST_WORK_SECONDS, OK, Client
from workfaced.cli.surroundings import innermost_host
from workfaced.hosts import HOSTS
from workfaced.notes.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

WAIT_SECONDS = 3


def request(
    action: str, session: str | None = None, inherits_session: bool = True, **fields: object
) -> "dict[str, Any]":
    """Send a verb, and return its result. A refusal ends the program.

    A subagent's shell has its parent's session id, so a verb that changes a marker must not inherit that.
    """
    caller: dict[str, object] = {"actor": "owner" if os.isatty(0) else "user"}
    if any(host.is_agents_shell(os.environ) for host in HOSTS):
        caller = {"actor": "agent", "is_anothers_session": bool(session)}
    try:
        host, its_session = innermost_host()
    except LookupError as hosts:
        if not (session or fields.get("tranche")):
            fail(
                f"This shell has the variables of both {hosts}, and we cannot tell whose session it is, so nothing "
                "was done. Give --session ID or --tranche NAME."
            )
    else:
        if host and host.is_agents_shell(os.environ):
            caller |= {"host": host.name, "subagent": host.is_subagents_shell(os.environ)}
        if session == its_session:
            caller.pop("is_anothers_session", None)
        session = session or (its_session if inherits_session else None)
    body = {"action": action, "session": session, "cwd": current_folder(), **caller, **fields}
    try:
        encoded = json.dumps(body, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        fail("An argument is not UTF-8 text.")
    # A shell can be interrupted, so it may wait for as long as a `delete` of many sessions takes on a busy machine.
    client = Client(Places.from_environment(), WAIT_SECONDS, fallback_wait=LONGEST_WORK_SECONDS)
    status, reply = client.call("command", encoded)
    if status != OK:
        fail(reply.decode(errors="replace"))
    result: dict[str, Any] = json.loads(reply)
    return result


def show(result: "dict[str, Any]", as_json: bool = False, is_verbatim: bool = False) -> None:
    warn(result)
    if as_json:
        print(json.dumps(result["data"], indent=2))
    else:
        print_exactly(result["text"] if is_verbatim else printable(result["text"]))
    if result["handover"] and not as_json:
        print()
        print_exactly(result["handover"])


def warn(result: "dict[str, Any]") -> None:
    for warning in result["warnings"]:
        print(f"workface: {printable(warning)}", file=sys.stderr)


def print_exactly(text: str) -> None:
    """Print byte for byte into a pipe or a file; a terminal is still spared control sequences."""
    print(printable(text) if sys.stdout.isatty() else text)


def fail(message: str) -> "NoReturn":
    sys.exit(f"workface: {printable(message)}")


def current_folder() -> str | None:
    try:
        return os.getcwd().encode(errors="replace").decode()
    except OSError:
        return None
