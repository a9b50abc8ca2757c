"""What a host must provide. Every `workface log` imports the table, so a host loads its two parts only when asked."""

from __future__ import annotations

from abc import ABC, abstractmethod

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping

    from workface_client.places import Places
    from workfaced.handover.quotes import Utterance
    from workfaced.session.context import Abilities, Context, RunningSession


class Host(ABC):
    name: str
    title: str
    # The ops that its adapter sends.
    ops: tuple[str, ...]
    # Any of these shows that a shell is its agent's.
    agent_variables: tuple[str, ...]
    session_variable: str
    # The colours that its panel knows by name.
    theme_keys: frozenset[str] = frozenset()

    def is_subagent(self, env: Mapping[str, str]) -> bool:
        """Whether its agent's shell shows that."""
        return False

    @abstractmethod
    def events(self) -> Events: ...

    @abstractmethod
    def setup(self, places: Places) -> Setup: ...


class Events(ABC):
    """Runs inside the handler."""

    @abstractmethod
    def respond(self, context: Context, body: bytes) -> bytes:
        """Sets the context's session, folder and abilities, and turns the event into steps from `workfaced.session`."""

    @abstractmethod
    def abilities(self, context: Context) -> Abilities:
        """As it is installed, for a request from a shell."""

    def options(self, context: Context) -> tuple[str, Mapping[str, object]]:
        """The settings that the owner has made inside the host, and what that place is called."""
        return "", {}

    def running_sessions(self, context: Context) -> list[RunningSession]:
        """For a host that lists them. Any other sets `context.pid`."""
        return []

    def conversation(self, context: Context, path: str) -> Iterator[Utterance]:
        """What was said in that transcript, the newest first. Of the session's own, the owner's part is enough."""
        return iter(())


class Setup(ABC):
    """Runs in the owner's shell. `install` and `uninstall` yield a line for what they change, as they do so."""

    @abstractmethod
    def is_found(self) -> bool:
        """Whether the host is on this machine."""

    @abstractmethod
    def is_installed(self) -> bool: ...

    @abstractmethod
    def require_installable(self) -> None:
        """Raises Refusal before anything has been changed."""

    @abstractmethod
    def install(self, hooks_only: bool, status_line: bool) -> Iterator[str]: ...

    @abstractmethod
    def uninstall(self) -> Iterator[str]: ...

    @abstractmethod
    def refresh(self) -> None:
        """Brings what is installed up to this build. The daemon calls it as it starts."""

    @abstractmethod
    def compact(self, session: str) -> str:
        """What the installed adapter puts out when that session compacts."""

    @abstractmethod
    def checks(self, context: Context) -> dict[str, Callable[[], str]]:
        """Each returns what it found, or raises CheckFailed."""
