"""What every step of gathering works with."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from msgspec import Struct

from workfaced.conversation.message import Message, Reading
from workfaced.errors import Refusal
from workfaced.notes.tranche import Tranche
from workfaced.services import Services
from workfaced.session.caller import Caller
from workfaced.session.effects import Effect
from workfaced.settings import Settings
from workfaced.view.overview import SessionSummary, Status


class Request(Struct, frozen=True, kw_only=True):
    id: str
    now: float
    # When the client stops waiting, if it does.
    deadline: float | None = None
    # Whether the client has given up on the daemon, and will ask nobody after us.
    is_last_attempt: bool = False
    # The client's arguments, its forwarded variables, and the process that started it.
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = {}
    parent_pid: int = 0
    home: str
    settings: Settings = Settings()
    setting_problems: tuple[str, ...] = ()


class Hosts(Protocol):
    """What may be asked of any host, the caller's or another."""

    def running_sessions(self, gatherer: "Gatherer") -> list[SessionSummary]: ...

    def status_of(self, gatherer: "Gatherer", host: str, session: str, pid: int) -> Status: ...

    def is_shared_server(self, host: str, pid: int) -> bool: ...

    def find_transcript(self, request: Request, session: str) -> Reading | None: ...

    def conversation(self, gatherer: "Gatherer", reading: Reading) -> Iterator[Message]: ...


@dataclass(frozen=True)
class Gatherer:
    services: Services
    hosts: Hosts
    request: Request
    caller: Caller
    # What reading has shown to need writing, such as a version that history lacks. It is committed with the outcome.
    upkeep: list[Effect] = field(default_factory=list)

    def attached(self) -> Tranche | None:
        """Return the session's tranche, if it has one. Raises Refusal for a marker that cannot be read."""
        session = self.caller.session
        return self.services.root.attached(session, self.request.home) if session else None

    def attached_quietly(self) -> Tranche | None:
        """Return None for a bad marker too. The hand-over says what is wrong with it, so other steps need not."""
        try:
            return self.attached()
        except Refusal:
            return None
