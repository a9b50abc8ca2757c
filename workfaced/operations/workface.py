"""A tranche as it stands now: its notes, the owner's choices, and the repos that it concerns."""

import os
from collections.abc import Callable
from functools import cached_property

from workfaced.errors import Refusal
from workfaced.handover.reminders import Reminded
from workfaced.notes.curated import Curated, curate
from workfaced.notes.document import Notes
from workfaced.notes.references import MAX_PATH_LENGTH, PathReference, path_references
from workfaced.notes.text import age, counted
from workfaced.operations.context import Context
from workfaced.operations.sight import Sight
from workfaced.repos.checkout import Checkout, Finder
from workfaced.repos.git import MAX_COMMITS
from workfaced.repos.survey import Survey
from workfaced.store.choices import Choices
from workfaced.store.history import History
from workfaced.store.logged import Logged, LoggedLine
from workfaced.store.tranche import Tranche

MAX_PATHS = 300
_ATTEMPTS_AGAINST_AN_EDITOR = 5


class Workface:
    """One reading, for one request. Raises Refusal if the notes cannot be read."""

    def __init__(self, context: Context, tranche: Tranche) -> None:
        database = context.services.database
        self.context = context
        self.tranche = tranche
        self.history = History(database, tranche.key)
        self.choices = Choices(database, tranche.key)
        self.logged = Logged(database, tranche)
        self.finder = Finder()
        self.reading = tranche.read()
        self.notes = self.reading.notes
        self.substance_at = self.history.observe(self.reading)

    @cached_property
    def curated(self) -> Curated:
        return curate(self.notes, self.choices.omissions(), self.choices.owner_notes())

    @cached_property
    def sight(self) -> Sight:
        sight = self.context.services.records.get(Sight, self.context.session)
        return sight if sight.tranche == self.tranche.key else Sight(self.tranche.key)

    @cached_property
    def reminded(self) -> Reminded:
        sent = self.context.services.records.get(Reminded, self.context.session)
        return sent if sent.tranche == self.tranche.key else Reminded(self.tranche.key)

    @cached_property
    def lost(self) -> list[LoggedLine]:
        """Log lines that were written through us and have since been overwritten."""
        return self.logged.lost(self.reading)

    @property
    def age_seconds(self) -> float:
        return max(self.context.now - self.reading.written_at, 0)

    @property
    def age(self) -> str:
        return age(self.age_seconds)

    @cached_property
    def cwd(self) -> str | None:
        """The session's folder, also when the question comes from another terminal."""
        context = self.context
        return self.sight.cwd or context.cwd if context.surface == "shell" else context.cwd

    @cached_property
    def paths(self) -> list[tuple[PathReference, Checkout | None]]:
        """Each path in the notes, with the work tree that holds it."""
        return locate(self.notes, self.context.home, self.finder)

    @cached_property
    def own_checkout(self) -> Checkout | None:
        return (
            self.finder.holding(os.path.normpath(self.cwd)[:MAX_PATH_LENGTH])
            if self.cwd and "\0" not in self.cwd
            else None
        )

    @cached_property
    def survey(self) -> Survey:
        checkouts = filter(None, (self.own_checkout, *(checkout for _, checkout in self.paths)))
        return self.context.services.surveyor.survey(checkouts, self.substance_at)

    @property
    def commits(self) -> str:
        """Such as "2 commits since"."""
        if (count := self.survey.commits) is None:
            return "commits since unknown"
        return (
            f"{max(count, MAX_COMMITS)}+ commits since"
            if self.survey.is_capped
            else f"{counted(count, 'commit')} since"
        )


def attached_workface(context: Context) -> Workface | None:
    """None also when the notes cannot be read: the hand-over says why, so other steps need not."""
    try:
        return Workface(context, tranche) if (tranche := context.attached()) else None
    except Refusal:
        return None


def locate(notes: Notes, home: str, finder: Finder) -> list[tuple[PathReference, Checkout | None]]:
    return [(reference, finder.holding(reference.path)) for reference in path_references(notes, home)[:MAX_PATHS]]


def rewrite(context: Context, tranche: Tranche, edit: Callable[[Workface], Notes]) -> Notes:
    """Applies `edit` to the notes as they are now. Call it under the tranche's lock."""
    for _ in range(_ATTEMPTS_AGAINST_AN_EDITOR):
        before = Workface(context, tranche)
        edited = edit(before)
        context.services.database.flush()  # the version about to be replaced goes into history first
        if context.writer.replace(tranche, before.notes.data, edited.data):
            before.history.observe(tranche.written(edited))
            return edited
    raise Refusal(f"Nothing was written: something else keeps changing {tranche.path}. Try again.")
