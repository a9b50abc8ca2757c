"""What a request works with."""

import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from workface_client.places import Places
from workfaced.errors import Refusal
from workfaced.handover.quotes import Utterance
from workfaced.notes.references import MAX_PATH_LENGTH
from workfaced.protocol import Actor, Envelope
from workfaced.repos.checkout import Checkout, Finder
from workfaced.repos.survey import Surveyor
from workfaced.settings import Settings
from workfaced.store.local.applied_requests import AppliedRequests
from workfaced.store.local.database import Database
from workfaced.store.local.history import BY_OWNER, BY_SCRIPT, History
from workfaced.store.local.locations import Location, Locations
from workfaced.store.local.records import Record, Records
from workfaced.store.shared.config import ConfigFile
from workfaced.store.shared.notes_file import Tranche
from workfaced.store.shared.root import Root
from workfaced.store.shared.summary_cache import SummaryCache
from workfaced.store.shared.writer import Writer
from workfaced.timeouts import Timeouts

_MOST_NAMES = 12
WHAT_A_TRANCHE_IS = "one long piece of work, with notes that survive compaction"


class Services:
    """What lasts from one request to the next."""

    def __init__(self, places: Places, timeouts: Timeouts, before_migrating: Callable[[], None] = lambda: None) -> None:
        self.places = places
        self.local = Path(places.local)
        # Where a host's adapter may keep text for a moment. It is erased along with history.
        self.scratch = self.local / "readings"
        # The private copies that `edit` has the owner work on.
        self.drafts = self.local / "drafts"
        self.timeouts = timeouts
        # Set by a fallback that has to stand in for a daemon which keeps failing to start.
        self.daemon_warning = ""
        self.database = Database(self.local, timeouts, before_migrating)
        self.root = Root(Path(places.root), self.database)
        self.config = ConfigFile(self.root.config, self.local)
        self.records = Records(self.database)
        self.journal = AppliedRequests(self.local)
        self.surveyor = Surveyor(timeouts)
        self.is_watching: Callable[[], bool] = lambda: False
        self.summaries = SummaryCache()


class Abilities(Struct, frozen=True, kw_only=True):
    """What a session's host can do."""

    # Its name in the table.
    name: str = ""
    # For receipts only.
    route: str
    # The agent's tool. Without one, the agent is taught the CLI.
    tool: str = ""
    # What the owner types before a verb.
    command: str = "/workface "
    # Whether it can write a brief. If not, the summarizer is asked for the same details.
    forks: bool = False
    # How much the summarizer can be told, if there is a limit.
    summarizer_units: int | None = None
    # Whether it keeps the owner's messages across a compaction itself.
    keeps_own_words: bool = False
    # What to add when its agent's shell may not write the notes.
    sandbox_advice: str = ""

    def spell(self, verb: str) -> str:
        """A verb as the agent calls it."""
        return f"`{verb}`" if self.tool else f"`workface {verb}`"


class RunningSession(Struct, frozen=True):
    id: str
    name: str
    status: str
    host: str


class Hosts(Protocol):
    """What the core may ask of hosts other than the caller's."""

    def running_sessions(self, context: "Context") -> list[RunningSession]: ...

    def conversation(self, context: "Context", host: str, transcript: str) -> Iterator[Utterance]: ...


@dataclass(kw_only=True)
class Context:
    """One request."""

    services: Services
    envelope: Envelope
    settings: Settings = field(default_factory=Settings)
    problems: tuple[str, ...] = ()
    hosts: Hosts
    host: Abilities = field(default=Abilities(route="shell"))
    session: str | None = None
    cwd: str | None = None
    # Where the host keeps the conversation; and its process, if it has no list of running sessions.
    transcript: str = ""
    pid: int = 0
    # From when on the host has kept the conversation across its last compaction, if it says.
    kept_since: float = math.inf
    # Whether the reply holds the session's own hand-over, and what that quotes from a conversation.
    has_handed_over: bool = False
    quoted: str = ""
    actor: Actor = "user"
    is_subagent: bool = False
    surface: Literal["slash", "tool", "shell"] = "slash"
    now: float = field(default_factory=time.time)
    # What is true only if the reply reaches its client, such as that a reminder has been sent.
    on_delivery: list[Callable[[], object]] = field(default_factory=list)
    # Whether open panels should be redrawn for something that no watched file shows.
    has_changed_state: bool = False
    # The tranches that have been chosen. Their omissions apply to the reply.
    subjects: set[Tranche] = field(default_factory=set)
    finder: Finder = field(default_factory=Finder)
    # Whether a shell that knows no session may go by its folder.
    goes_by_folder: bool = False
    # What the caller is told beside the result.
    remarks: list[str] = field(default_factory=list)

    @property
    def home(self) -> str:
        return self.envelope.env.get("HOME") or self.services.places.home()

    @property
    def writer(self) -> Writer:
        return Writer(
            self.services.journal,
            self.services.database,
            self.services.timeouts,
            self.envelope.id,
            self.envelope.deadline or math.inf,
            self.host.sandbox_advice * self.is_agent,
        )

    @property
    def is_agent(self) -> bool:
        """Whether the caller is a model."""
        return self.actor == "agent"

    @property
    def author(self) -> str:
        """Return who history names for this caller's writes."""
        if self.is_agent and self.session:
            return self.session
        return BY_OWNER if self.actor == "owner" else BY_SCRIPT

    def spell(self, command: str) -> str:
        """A command as this caller would give it."""
        return f"`{ {'slash': self.host.command, 'tool': '', 'shell': 'workface '}[self.surface] }{command}`"

    def attached(self) -> Tranche | None:
        return self.services.root.attached(self.session, self.home) if self.session else None

    def attached_quietly(self) -> Tranche | None:
        """None for a bad marker too: the hand-over says what is wrong with it, so other steps need not."""
        try:
            return self.attached()
        except Refusal:
            return None

    def checkout_at(self, folder: str | None) -> Checkout | None:
        is_path = folder and folder.startswith("/") and "\0" not in folder
        return self.finder.holding(os.path.normpath(folder or "")[:MAX_PATH_LENGTH]) if is_path else None

    def home_at(self, folder: str | None) -> Location | None:
        checkout = self.checkout_at(folder)
        if checkout and checkout.git_dir and checkout.path.isprintable() and checkout.repo.isprintable():
            return Location(checkout.path, checkout.repo, checkout.branch())
        return Location(folder, folder, "") if folder and folder.isprintable() else None

    def work_here(self) -> list[Tranche]:
        """The open tranches last written from this worktree and branch, else from this repo. It runs no git."""
        if not (here := self.home_at(self.cwd)):
            return []
        homes, by_id = Locations(self.services.database).in_repo(here.repo), self.services.root.by_id
        for fitting in ([identity for identity, home in homes.items() if home == here], homes):
            if found := [tranche for tranche in map(by_id, fitting) if tranche and not tranche.is_done()]:
                return sorted(found, key=lambda tranche: tranche.name)
        return []

    def choose_here(self) -> Tranche | None:
        if len(found := self.work_here()) > 1:
            how = self.how_to_attach("NAME") if self.session else "--tranche NAME"
            raise Refusal(f"Several tranches are kept here: {listed([t.name for t in found])}. {how} chooses one.")
        self.subjects.update(found)
        return found[0] if found else None

    def choose(self, name: str | None, may_be_gone: bool = False) -> Tranche:
        """The tranche that is named, or else the session's. Raises Refusal, saying how to choose."""
        self.subjects.add(tranche := self._find(name, may_be_gone))
        return tranche

    def _find(self, name: str | None, may_be_gone: bool) -> Tranche:
        root = self.services.root
        if name is not None:
            if (tranche := root.tranche(name)).exists() or may_be_gone:
                return tranche
            if History(self.services.database, tranche.id).latest():
                raise Refusal(f"{tranche.path} is gone. `workface undo --tranche {name}` brings it back.")
            nearest = root.nearest_name(name)
            hint = f" Did you mean '{nearest}'?" if nearest else ""
            raise Refusal(f"No tranche named '{name}'.{hint} {self.spell(f'start {name}')} begins a new one.")
        if attached := self.attached():
            return attached
        if self.goes_by_folder and (here := self.choose_here()):
            self.remarks.append(f"This is {here.name}, which was last written from here.")
            return here
        if not (names := root.names()):
            raise Refusal(f"There are no tranches yet. {self.spell('start NAME')} begins one: {WHAT_A_TRANCHE_IS}.")
        if self.surface == "shell" and not self.is_agent:
            raise Refusal(f"Choose a tranche with --tranche NAME or --session ID. Tranches: {listed(names)}")
        raise Refusal(f"This session is not attached. {self.how_to_attach('NAME')} joins one of: {listed(names)}")

    def how_to_attach(self, name: str) -> str:
        if self.surface != "shell":
            return self.spell(f"attach {name}")
        return (
            self.spell(f"attach {name} --session {self.session}")
            if self.session
            else f"`{self.host.command}attach {name}`"
        )

    def remember(self, record: Record) -> None:
        """Saves one of the session's records, provided that the reply arrives."""
        if session := self.session:
            self.on_delivery.append(lambda: self.services.records.put(session, record))

    def take_as_delivered(self) -> None:
        while self.on_delivery:
            self.on_delivery.pop(0)()

    def warnings(self) -> tuple[str, ...]:
        """What the owner should hear about our own settings and state."""
        database = self.services.database
        of_state = (database.problem, database.failure, database.notice())
        return tuple(filter(None, (*self.problems, self.services.daemon_warning, *of_state)))


def listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMES]) + (", …" if len(names) > _MOST_NAMES else "")
