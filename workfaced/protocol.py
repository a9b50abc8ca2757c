"""What travels on the socket. docs/protocol.md is the contract."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct, json

# Ids name files, so they cannot be `..` or hold a slash.
_ID = r"^[A-Za-z0-9_][A-Za-z0-9._-]{0,127}\Z"
Id = Annotated[str, Meta(pattern=_ID)]
is_id = re.compile(_ID).match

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
    # The fallback sets this: its client will ask nobody else.
    is_last_attempt: bool = False


class ShellCommand(Struct, frozen=True):
    """Who gives a verb with the op `command`. The verb's own arguments are in the same object."""

    action: str
    session: Id | None = None
    cwd: str | None = None
    actor: Literal["owner", "user", "agent"] = "user"
    # The host in whose shell it was given.
    host: str = ""
    subagent: bool = False
    # Whether `session` was given by a flag, in an agent's shell whose own session is another.
    is_anothers_session: bool = False


class DaemonInfo(Struct, frozen=True):
    """The reply to the op `ping`."""

    pid: int
    version: str
    build: str
    service: bool
    watching: bool
