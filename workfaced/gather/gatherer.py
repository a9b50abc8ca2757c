"""What every step of gathering works with."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from msgspec import Struct

from workface_client.hosts import TRANCHE_VARIABLE
from workfaced.conversation.message import Message, Reading
from workfaced.conversation.past import PastSession, Within
from workfaced.errors import Refusal
from workfaced.notes.tranche import Tranche
from workfaced.services import Services
from workfaced.session.caller import Caller
from workfaced.session.effects import Effect
from workfaced.settings import Settings
from workfaced.tranche import notes_file
from workfaced.tranche.snapshot import SnapshotReader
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

    def past_sessions(self, gatherer: "Gatherer", host: str | None, within: Within) -> Iterator[PastSession]: ...

    def conversation(self, gatherer: "Gatherer", reading: Reading) -> Iterator[Message]: ...


@dataclass(frozen=True)
class Gatherer:
    services: Services
    hosts: Hosts
    request: Request
    caller: Caller
    # What reading shows our own records to lack, such as a version. The pipeline commits it; gathering never does.
    catch_up: list[Effect] = field(default_factory=list)

    @property
    def reader(self) -> SnapshotReader:
        services = self.services
        return SnapshotReader(services.root, services.database, services.timeouts, self.request.home, self.catch_up)

    def attached(self) -> Tranche | None:
        """Return the session's tranche, if it has one. Raises Refusal for a marker that cannot be read."""
        session = self.caller.session
        if not session:
            return None
        root = self.services.root
        found = root.attached(session, self.request.home)
        if found or not self.name_in_environment() or root.markers.can_be_written():
            return found
        # On a read-only root, the variable is all that can attach a session.
        named = root.tranche(self.name_in_environment())
        return named if notes_file.exists(named) else None

    def name_in_environment(self) -> str:
        """Return the tranche's name that the host was started with, if any."""
        name = self.request.env.get(TRANCHE_VARIABLE, "").strip()
        # A shared server has the environment of whichever terminal happened to start it.
        return "" if not name or self.hosts.is_shared_server(self.caller.host.name, self.caller.pid) else name

    def attached_quietly(self) -> Tranche | None:
        """Return None for a bad marker too. The hand-over says what is wrong with it, so other steps need not."""
        try:
            return self.attached()
        except Refusal:
            return None
