"""Reads, changes and writes a tranche's notes under its lock."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager

from workfaced.commit import commit
from workfaced.errors import Refusal
from workfaced.files import mode_for_file_in
from workfaced.gather import locations, world
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.snapshot import read_snapshot, snapshot_of
from workfaced.notes import edits
from workfaced.notes.document import Notes
from workfaced.notes.text import counted
from workfaced.notes.tranche import Tranche
from workfaced.session.effects import SetVersionAuthor
from workfaced.session.facts import NotesSnapshot
from workfaced.store.local.history import History
from workfaced.store.shared import notes_file
from workfaced.store.shared.writer import Writer

_ATTEMPTS_AGAINST_AN_EDITOR = 5


class Editor:
    """Writes notes for one request. What the caller should know of a write is added to `warnings`."""

    def __init__(self, gatherer: Gatherer, writer: Writer, warnings: list[str]) -> None:
        self._gatherer = gatherer
        self._services = gatherer.services
        self._writer = writer
        self._warnings = warnings

    def locked(self, tranche: Tranche) -> AbstractContextManager[None]:
        return self._writer.locked(tranche)

    def rewrite(self, tranche: Tranche, edit: Callable[[NotesSnapshot], Notes]) -> NotesSnapshot:
        """Apply `edit` to the notes as they are now, and return the result. Call it under the tranche's lock."""
        for _ in range(_ATTEMPTS_AGAINST_AN_EDITOR):
            before = read_snapshot(self._gatherer, tranche)
            edited = edit(before)
            self.bring_history_up_to_date()
            latest = None if before.notes.line_count else History(self._services.database, tranche.id).latest()
            after = self.replace(tranche, before.on_disk, edited)
            if after:
                if latest:
                    self._warnings.append(
                        f"The notes had been emptied. `workface undo {latest.number}` brings them back."
                    )
                self._warn_of_hidden_lines(before, after)
                return after
        raise Refusal(f"Nothing was written: something else keeps changing {tranche.path}. Try again.")

    def create(self, tranche: Tranche, notes: Notes, written_at: float | None) -> bool:
        """Write a tranche's first notes, as of now or of an earlier time. Return False if it has some after all."""
        mode = mode_for_file_in(tranche.folder)
        if written_at is None:
            return self.replace(tranche, b"", notes, mode) is not None
        if not self._writer.replace(tranche, b"", notes.data, mode):
            return False
        os.utime(tranche.path, (written_at, written_at))
        # How the repo stands now says nothing of how it stood then, so only the place is recorded.
        gatherer = self._gatherer
        here = locations.location_at(gatherer, gatherer.caller.cwd)
        locations.record_write(gatherer, read_snapshot(gatherer, tranche), *here)
        return True

    def replace(self, tranche: Tranche, expected: bytes, notes: Notes, mode: int | None = None) -> NotesSnapshot | None:
        """Write `notes` and record it as the caller's work. Return None if the file no longer holds `expected`."""
        if not self._writer.replace(tranche, expected, notes.data, mode):
            return None
        written_at = os.stat(tranche.path).st_mtime
        after = snapshot_of(self._gatherer, tranche, notes_file.keep_parse(notes), written_at)
        if notes.data != expected:
            self._record_write(after)
        return after

    def bring_history_up_to_date(self, seconds: float = 0.02) -> bool:
        """Record the versions that this request has seen. Return False if state.db is locked."""
        commit(self._services, self._gatherer.upkeep)
        self._gatherer.upkeep.clear()
        return self._services.writes.flush(seconds)

    def require_way_back(self, snapshot: NotesSnapshot) -> None:
        """Refuse to go on unless history has these notes. Call it before replacing text that nothing else holds."""
        services = self._services
        if not self.bring_history_up_to_date(services.timeouts.database_seconds):
            raise services.timeouts.timeout_error("Nothing was written: state.db is locked. Try again.")
        if snapshot.notes.line_count and not History(services.database, snapshot.tranche.id).holds(
            snapshot.notes.digest
        ):
            reason = services.database.problem or services.writes.failure
            raise Refusal(f"Nothing was written: history cannot be kept, so there would be no way back. {reason}")

    def _record_write(self, snapshot: NotesSnapshot) -> None:
        gatherer = self._gatherer
        gatherer.upkeep.append(SetVersionAuthor(snapshot.tranche.id, snapshot.notes.digest, gatherer.caller.author))
        world.record_write(gatherer, snapshot)

    def _warn_of_hidden_lines(self, before: NotesSnapshot, after: NotesSnapshot) -> None:
        if not after.curated.omissions:
            return
        archive_pointers = (after.notes.folded[index] for index in edits.pointers(after.notes))
        hidden = after.curated.omitted_text.difference(before.notes.folded, archive_pointers)
        if hidden:
            lines = counted(len(hidden), "new line")
            self._warnings.append(f"{lines} will not be handed over: the owner has omitted that part of the notes.")
