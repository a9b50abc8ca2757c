"""What travels on the socket. docs/protocol.md is the contract."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, json

# Ids name files, so they cannot be `..` or hold a slash.
_ID = r"^[A-Za-z0-9_][A-Za-z0-9._-]{0,127}\Z"
Id = Annotated[str, Meta(pattern=_ID)]
is_id = re.compile(_ID).match
Actor = Literal["owner", "user", "agent"]

# The hook is for subclasses of str, as the gate returns.
encode = json.Encoder(enc_hook=str).encode


class Envelope(Struct, frozen=True):
    """The first frame of a request. The second is the body, whose type depends on `op`."""

    v: int
    id: Id
    op: str
    args: tuple[str, ...] = ()
    deadline: float | None = None
    build: str = ""
    root: str = ""
    # The process that started the client.
    parent: int = 0
    env: dict[str, str] = {}


class Command(Struct, frozen=True, kw_only=True):
    """One verb and its arguments, whether typed, called as a tool or run from a shell."""

    action: str
    tranche: str | None = None
    name: str | None = None
    entry: str | None = None
    section: str | None = None
    text: str | None = None
    # For `edit`: the notes as they were when the editor opened.
    base: str | None = None
    summary: str | None = None
    keep: Annotated[int, Meta(ge=0)] | None = None
    query: str | None = None
    number: Annotated[int, Meta(ge=0, le=1 << 53)] | None = None
    summarizer: bool = False
    all: bool = False
    discard: bool = False
    yes: bool = False


class ShellCommand(Command, frozen=True, kw_only=True):
    """The body of the op `command`."""

    session: Id | None = None
    cwd: str | None = None
    actor: Actor = "user"
    # The host in whose shell it was given.
    host: str = ""
    subagent: bool = False


class Result(Struct, frozen=True):
    """A verb's reply: `text` for a person, `data` for a program, and `handover` for the agent."""

    text: str
    data: Any = None
    handover: str = ""
    warnings: tuple[str, ...] = ()
    # Whether `text` is to be printed byte for byte.
    is_exact: bool = False
    # For `show`: the lines of `text` as pieces with roles, and the colours that the owner has given to roles.
    styled: list[list[tuple[str, str]]] = []
    colors: dict[str, str] = {}


class DaemonInfo(Struct, frozen=True):
    """The reply to the op `ping`."""

    pid: int
    version: str
    build: str
    service: bool
    watching: bool
