"""What a verb's function is given to work with."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

from workface_client.hosts import TRANCHE_VARIABLE
from workfaced.commands import choosing
from workfaced.commands.arguments import Word
from workfaced.errors import Refusal
from workfaced.gather import locations, world
from workfaced.gather.gatherer import Gatherer
from workfaced.notes.tranche import Tranche
from workfaced.services import Services
from workfaced.session.caller import Caller
from workfaced.session.facts import NotesSnapshot
from workfaced.store.applied_requests import Claim
from workfaced.store.database import Database
from workfaced.tranche.edit import Editor
from workfaced.tranche.writer import Writer

# For a verb that takes the tranche as a word. `Call.choose` finds it either way.
TrancheName = Annotated[str | None, Word("The tranche's name", is_stored=False)]


@dataclass(frozen=True, kw_only=True)
class Call:
    gatherer: Gatherer
    claim: Claim
    # The tranche that was named, as a word or with --tranche.
    tranche_name: str | None
    # Whether a shell that knows no session may go by its folder.
    may_choose_by_cwd: bool
    # False when a hand-over in the reply would not reach the agent. The route then fetches one later.
    can_hand_over: bool = True
    # What the caller is told beside the result.
    warnings: list[str] = field(default_factory=list)
    # The tranches that have been chosen. Their omissions apply to the reply.
    chosen: list[Tranche] = field(default_factory=list)
    locks: ExitStack = field(default_factory=ExitStack)

    @property
    def services(self) -> Services:
        return self.gatherer.services

    @property
    def database(self) -> Database:
        return self.gatherer.services.database

    @property
    def caller(self) -> Caller:
        return self.gatherer.caller

    @property
    def now(self) -> float:
        return self.gatherer.request.now

    @property
    def editor(self) -> Editor:
        advice = self.caller.host.sandbox_advice if self.caller.is_agent else ""
        return Editor(
            reader=self.gatherer.reader,
            writer=Writer(self.claim, self.services.timeouts, advice),
            writes=self.services.writes,
            author=self.caller.author,
            warnings=self.warnings,
            after_write=partial(world.record_write, self.gatherer),
        )

    def lock(self, tranche: Tranche) -> None:
        """Take the tranche's lock, and hold it until the verb's outcome has been committed."""
        self.locks.enter_context(self.editor.locked(tranche))

    @property
    def has_no_tranche(self) -> bool:
        """Return whether it comes from a session that is not attached, and names no tranche either."""
        return self.tranche_name is None and bool(self.caller.session) and not self.gatherer.attached()

    @property
    def goes_by_folder(self) -> bool:
        """Return whether only the folder can say what it is about: it names no tranche, and has no session."""
        is_named = self.tranche_name is not None or self.gatherer.request.env.get(TRANCHE_VARIABLE, "").strip()
        return self.may_choose_by_cwd and not is_named

    @property
    def is_in_a_folder_with_no_tranche(self) -> bool:
        return self.goes_by_folder and not locations.tranches_here(self.gatherer)

    def choose(self, may_be_gone: bool = False) -> Tranche:
        """Return the tranche that is named, else the session's, else this folder's. Raises Refusal if there is none."""
        if self.tranche_name is None:
            tranche = self.gatherer.attached() or self._without_a_session()
        elif may_be_gone:
            tranche = self.services.root.tranche(self.tranche_name)
        else:
            tranche = choosing.named(self.gatherer, self.tranche_name)
        self.chosen.append(tranche)
        return tranche

    def snapshot(self) -> NotesSnapshot:
        """Choose the tranche, and read its notes."""
        return self.gatherer.reader.snapshot(self.choose())

    def refuse_agents(self, words: str) -> None:
        if self.caller.is_agent:
            raise Refusal(
                f"`{words}` cannot be undone, so it is not for an agent. Ask the owner to run `workface {words}`."
            )

    def _without_a_session(self) -> Tranche:
        name = self.gatherer.request.env.get(TRANCHE_VARIABLE, "").strip()
        if name and self.may_choose_by_cwd:
            return choosing.named(self.gatherer, name)
        nearby = choosing.by_folder(self.gatherer) if self.may_choose_by_cwd else None
        if not nearby:
            raise choosing.none_chosen(self.gatherer)
        if nearby.origin:
            self.warnings.append(f"Using {nearby.tranche.name}, the tranche {nearby.origin}.")
        return nearby.tranche
