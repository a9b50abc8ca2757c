"""What a host must provide. Every `workface log` imports the table, so a host loads its two parts only when asked."""

from __future__ import annotations

from abc import ABC, abstractmethod

from workface_client.hosts import AGENT_VARIABLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator, Mapping

    from workface_client.places import Places
    from workfaced.conversation.message import Message, Reading
    from workfaced.conversation.past import PastSession, Within
    from workfaced.gather.gatherer import Gatherer, Request
    from workfaced.pipeline import Pipeline
    from workfaced.session.caller import Abilities
    from workfaced.store.config import Config
    from workfaced.view.overview import SessionSummary, Status


class Host(ABC):
    name: str
    title: str
    # The ops that its adapter sends.
    ops: tuple[str, ...]
    # One of them holds the session's id in its agent's shell.
    session_variables: tuple[str, ...]
    # Whether a first `install` that names no host takes this one, even if others are on the machine too.
    is_default = False
    # The flags of `install` that are about this host, each with its help.
    install_flags: Mapping[str, str] = {}

    def is_agents_shell(self, env: Mapping[str, str]) -> bool:
        return any(map(env.get, AGENT_VARIABLES.get(self.name, ())))

    def is_subagents_shell(self, env: Mapping[str, str]) -> bool:
        """Return whether an agent's shell shows that it is a subagent's. Most hosts give no sign."""
        return False

    def rehearse_compaction(self, places: Places, session: str, cwd: str) -> str:
        """Play a made-up session for `demo`, and return its hand-over. Only the default host need do so."""
        return ""

    @abstractmethod
    def routes(self) -> Routes: ...

    @abstractmethod
    def setup(self, places: Places) -> Setup: ...


class Routes(ABC):
    """The part of a host that runs inside the handler."""

    @abstractmethod
    def respond(self, pipeline: Pipeline, op: str, body: bytes) -> bytes:
        """Parse the host's payload into an event, run that through the pipeline, and render the outcome."""

    @abstractmethod
    def abilities(self, pipeline: Pipeline) -> Abilities:
        """Return what the host can do as it is installed. A request from a shell has no other way to know."""

    def configure(self, config: Config, env: Mapping[str, str], home: str) -> Config:
        """Apply the settings that the owner has made inside the host."""
        return config

    def running_sessions(self, gatherer: Gatherer) -> list[SessionSummary]:
        """List the sessions that are open. A host that keeps no such list sets `Caller.pid` instead."""
        return []

    def status_of(self, gatherer: Gatherer, session: str, pid: int) -> Status:
        """Return what a session that `running_sessions` does not list is doing. Its process is running."""
        return "unknown"

    def is_shared_server(self, pid: int) -> bool:
        """Return whether that process serves many terminals, so that it lives on when one of them is closed."""
        return False

    def find_transcript(self, request: Request, session: str) -> str:
        """Return where a session's conversation is, for a request that does not say; or nothing."""
        return ""

    def past_sessions(self, gatherer: Gatherer, within: Within) -> Iterator[PastSession]:
        """Yield the main sessions that the caller's profile of the host has kept, the latest first."""
        yield from ()

    def conversation(self, gatherer: Gatherer, reading: Reading) -> Iterator[Message]:
        """Yield the live branch, the newest message first. It may raise OSError or OutOfTime at any point."""
        raise FileNotFoundError(reading.transcript)


class Setup(ABC):
    """The part of a host that runs in the owner's shell. `install` and `uninstall` yield a line for each change."""

    @abstractmethod
    def is_found(self) -> bool:
        """Return whether the host is on this machine."""

    @abstractmethod
    def is_installed(self) -> bool: ...

    @abstractmethod
    def require_installable(self) -> None:
        """Raise Refusal if `install` would fail, before anything has been changed."""

    @abstractmethod
    def install(self, flags: Collection[str]) -> Iterator[str]: ...

    @abstractmethod
    def uninstall(self) -> Iterator[str]: ...

    @abstractmethod
    def refresh(self) -> None:
        """Bring what is installed up to this build. The daemon calls it as it starts."""

    @abstractmethod
    def compact(self, session: str) -> str:
        """Send the installed adapter a compaction of that session, and return what it puts out."""

    @abstractmethod
    def checks(self, pipeline: Pipeline) -> dict[str, Callable[[], str]]:
        """Return `doctor`'s checks by name. Each returns what it found, or raises CheckFailed."""
