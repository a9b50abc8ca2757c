"""A tranche as it stands now: its notes, the owner's choices, and the repos that it concerns."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import TypeVar

from msgspec import structs

from workfaced.errors import Refusal
from workfaced.notes.curated import Curated, curate
from workfaced.notes.document import Notes, digest_of
from workfaced.notes.edits import pointers
from workfaced.notes.redaction import notes_without_redacted
from workfaced.notes.references import PathReference, path_references
from workfaced.notes.text import age, counted
from workfaced.repos.checkout import Checkout
from workfaced.repos.survey import MAX_REPOS, Survey
from workfaced.session import anchor
from workfaced.session.context import Context
from workfaced.session.sight import Sight
from workfaced.store.choice_copies import Copies
from workfaced.store.choices import ChoiceStore
from workfaced.store.local.asks import Asks
from workfaced.store.local.history import Baseline, History
from workfaced.store.local.locations import Location, Locations
from workfaced.store.local.log_backup import LogBackup, LoggedLine
from workfaced.store.local.records import TrancheRecord
from workfaced.store.local.redacted import Redacted
from workfaced.store.shared.notes_file import NotesUnreadable, Reading, Tranche, parse

MAX_PATHS = 300
_WITNESS_SECONDS = 1
_ATTEMPTS_AGAINST_AN_EDITOR = 5

Kind = TypeVar("Kind", bound=TrancheRecord)


class Workface:
    """One reading, for one request. Raises Refusal if the notes cannot be read."""

    def __init__(self, context: Context, tranche: Tranche, reading: Reading | None = None, trouble: str = "") -> None:
        database = context.services.database
        self.context = context
        self.tranche = tranche
        self.history = History(database, tranche.id)
        self.choices = ChoiceStore(database, tranche)
        self.asks = Asks(database, tranche.id)
        self.logged = LogBackup(database, tranche)
        reading = reading or tranche.read(context.services.timeouts)
        # An editor may have saved a redacted text again. Only the file itself gets to hold it.
        self.as_on_disk = reading.notes
        self.notes = notes_without_redacted(reading.notes, Redacted(database, tranche.id).fingerprints())
        self.reading = structs.replace(reading, notes=self.notes)
        self.substance_at = self.history.observe(self.reading)
        # Why this is the last good version and not the file, if it is.
        self.trouble = trouble
        self.is_witnessed = False
        if tranche.moved and not database.problem:
            context.services.timeouts.leave_loop()  # every marker is read
            database.later(partial(context.services.root.follow_move, tranche.id, *tranche.moved, context.home))

    @classmethod
    def chosen(cls, context: Context, name: str | None) -> "Workface":
        return cls(context, context.choose(name))

    @classmethod
    def attached(cls, context: Context) -> "Workface | None":
        """None also when the notes cannot be read: the hand-over says why, so other steps need not."""
        try:
            return cls(context, tranche) if (tranche := context.attached()) else None
        except Refusal:
            return None

    @classmethod
    def or_last_good(cls, context: Context, tranche: Tranche) -> "Workface":
        try:
            return cls(context, tranche)
        except NotesUnreadable as spoilt:
            history = History(context.services.database, tranche.id)
            if not ((latest := history.latest()) and (data := history.data(latest.number))):
                raise
            return cls(
                context, tranche, Reading(parse(data, context.services.timeouts), latest.written_at, 0), str(spoilt)
            )

    def record(self, of: type[Kind], key: str | None = None) -> Kind:
        """The session's record for this tranche."""
        found = self.context.services.records.get(of, key or self.context.session)
        return found if found.tranche == self.tranche.id else of(self.tranche.id)

    @cached_property
    def curated(self) -> Curated:
        return curate(self.notes, self.copies.choices)

    @cached_property
    def copies(self) -> Copies:
        copies = self.choices.read()
        # Outside the root the folder may be a repo's, so it gets a file of ours only for the owner's choices.
        is_in_root = self.tranche.folder.parent == self.context.services.root.path
        if (is_in_root or copies.local) and self.choices.needs_mending(copies):
            self.context.services.database.later(self.choices.mend_quietly)
        return copies

    @property
    def are_omissions_unreadable(self) -> bool:
        """Return whether neither copy of the omissions can be read."""
        is_folders_readable = self.copies.folder.state not in ("missing", "damaged")
        is_ours_lost = self.context.services.database.are_choices_missing()
        return self.copies.is_beyond_mending or (is_ours_lost and not is_folders_readable)

    @cached_property
    def sight(self) -> Sight:
        return self.record(Sight)

    @cached_property
    def lost(self) -> list[LoggedLine]:
        """Log lines that were written through us and have since been overwritten."""
        return self.logged.lost(self.reading)

    @property
    def size(self) -> str:
        entries = counted(len(self.notes.entries), "log entry", "log entries")
        return f"{counted(self.notes.line_count, 'line')}, {entries}"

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
        return self.sight.cwd or context.cwd if context.surface == "shell" else context.cwd or self.sight.cwd

    @cached_property
    def paths(self) -> list[tuple[PathReference, Checkout | None]]:
        """Each path in the notes, with the work tree that holds it if it is absolute."""
        references, finder = path_references(self.notes, self.context.home), self.context.finder
        absolute = [
            (found, finder.holding(found.path)) for found in [r for r in references if r.path[0] == "/"][:MAX_PATHS]
        ]
        return [*absolute, *((found, None) for found in references if found.path[0] != "/")][:MAX_PATHS]

    @cached_property
    def home(self) -> Location | None:
        return Locations(self.context.services.database).of(self.tranche.id)

    @cached_property
    def own_checkout(self) -> Checkout | None:
        """The session's or, for a caller from elsewhere, the one that the notes are written from."""
        here = self.context.checkout_at(self.cwd)
        if not self.home or (here and (self.context.session or here.repo == self.home.repo)):
            return here
        return self.context.checkout_at(self.home.worktree) or here

    @cached_property
    def checkouts(self) -> list[Checkout]:
        return list(dict.fromkeys(filter(None, (self.own_checkout, *(checkout for _, checkout in self.paths)))))

    @cached_property
    def folders(self) -> list[str]:
        """Where a relative path may be."""
        known = (
            self.cwd,
            self.home.worktree if self.home else None,
            *(found.path for found in self.checkouts[:MAX_REPOS]),
        )
        return list(dict.fromkeys(filter(None, known)))

    @cached_property
    def anchor(self) -> Baseline:
        before, references = self.history.anchor(self.substance_at), [reference for reference, _ in self.paths]
        is_witnessed = self.is_witnessed and self.substance_at == self.reading.written_at
        now = anchor.completed(before, self.substance_at, is_witnessed, self.checkouts, references, self.folders)
        if now != before:
            self.history.save_anchor(self.substance_at, now)
        return now

    @cached_property
    def survey(self) -> Survey:
        return self.context.services.surveyor.survey(self.checkouts, self.anchor.heads, self.substance_at)

    @property
    def commits(self) -> str:
        """Such as "2 commits since". A count that leaves something out is a lower bound."""
        survey = self.survey
        if not (survey.is_capped or survey.has_unknown):
            return f"{counted(survey.commits, 'commit')} since"
        return f"{survey.commits}+ commits since" if survey.commits or survey.is_capped else "commits since unknown"

    def witness(self) -> Baseline:
        """Call it as a write happens."""
        self.is_witnessed = True
        return self.anchor

    def take_as_written(self) -> None:
        """By this caller, here and now."""
        self.history.credit(self.notes.digest, self.context.author)
        self.move_home()
        if self.substance_at == self.reading.written_at:
            self.witness()

    def move_home(self) -> None:
        """Not to a folder outside git, nor to another repo for a word that the owner has typed there."""
        here = self.context.home_at(self.cwd)
        is_in_passing = self.context.actor == "owner" and not self.context.session
        if (
            here
            and self.home
            and here.repo != self.home.repo
            and (is_in_passing or not self.context.checkout_at(self.cwd))
        ):
            return
        if here and here != self.home:
            Locations(self.context.services.database).put(self.tranche.id, here)

    def require_way_back(self) -> None:
        """Call it before replacing text that only history would still have."""
        database, timeouts = self.context.services.database, self.context.services.timeouts
        if not database.flush(timeouts.state_seconds):
            raise timeouts.exhausted("Nothing was written: state.db is locked. Try again.")
        if self.notes.line_count and not self.history.holds(self.notes.digest):
            reason = database.problem or database.failure
            raise Refusal(f"Nothing was written: history cannot be kept, so there would be no way back. {reason}")


def take_note_of(context: Context, name: str, is_in_use: bool) -> None:
    """Records a change that nobody has asked about yet and, if the tranche is in use, counts its commits ahead."""
    with suppress(Refusal):  # a request will say what is wrong with them
        tranche = context.services.root.tranche(name)
        context.services.summaries.at(tranche)
        latest = History(context.services.database, tranche.id).latest()
        if is_in_use or tranche.moved or not latest or latest.digest != digest_of(tranche.read_bytes()[0]):
            workface = Workface(context, tranche)
            if is_in_use:
                workface.is_witnessed = workface.age_seconds < _WITNESS_SECONDS
                context.services.surveyor.warm(workface.checkouts, workface.anchor.heads)


def rewrite(context: Context, tranche: Tranche, edit: Callable[[Workface], Notes]) -> Workface:
    """Applies `edit` to the notes as they are now. Call it under the tranche's lock."""
    for _ in range(_ATTEMPTS_AGAINST_AN_EDITOR):
        before = Workface(context, tranche)
        edited = edit(before)
        if not before.notes.line_count and (latest := before.history.latest()):
            context.remarks.append(f"The notes had been emptied. `workface undo {latest.number}` brings them back.")
        context.services.database.flush()  # the version about to be replaced goes into history first
        if context.writer.replace(tranche, before.as_on_disk.data, edited.data):
            after = Workface(context, tranche, tranche.written(edited))
            if edited.data != before.notes.data:
                after.take_as_written()
                context.remarks += _undelivered(before, after)
            return after
    raise Refusal(f"Nothing was written: something else keeps changing {tranche.path}. Try again.")


def _undelivered(before: Workface, after: Workface) -> list[str]:
    """Return a warning if a write has put new lines where the owner's omissions hide them."""
    if not after.curated.omissions:
        return []
    known = set(before.notes.folded)
    known.update(after.notes.folded[index] for index in pointers(after.notes))
    hidden = after.curated.omitted_text - known
    if not hidden:
        return []
    return [
        f"{counted(len(hidden), 'new line')} will not be handed over: the owner has omitted that part of the notes."
    ]
