"""Changes a tranche's notes: under its lock, with the owner's choices that go with the change, and into history."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

from workfaced.errors import Refusal
from workfaced.files import mode_for_file_in
from workfaced.notes import edits, rewording
from workfaced.notes.choices import Choice
from workfaced.notes.document import Notes
from workfaced.notes.text import counted
from workfaced.notes.tranche import Tranche
from workfaced.session.effects import SetVersionAuthor
from workfaced.session.facts import NotesSnapshot
from workfaced.store.history import History
from workfaced.store.write_queue import WriteQueue
from workfaced.tranche import folder, notes_file
from workfaced.tranche.choices import ChoiceStore
from workfaced.tranche.snapshot import SnapshotReader
from workfaced.tranche.writer import Writer

_ATTEMPTS_AGAINST_AN_EDITOR = 5


@dataclass(frozen=True, kw_only=True)
class Editor:
    """Writes notes for one request."""

    reader: SnapshotReader
    writer: Writer
    writes: WriteQueue
    author: str
    # It adds what the caller should know of a write.
    warnings: list[str]
    # It is given each new version, to record how the world stood.
    after_write: Callable[[NotesSnapshot], None]

    def locked(self, tranche: Tranche) -> AbstractContextManager[None]:
        return self.writer.locked(tranche)

    def rewrite(
        self,
        tranche: Tranche,
        edit: Callable[[NotesSnapshot], Notes],
        made: Sequence[Choice] = (),
        taken_back: Sequence[Choice] = (),
    ) -> NotesSnapshot:
        """Apply `edit` to the notes as they are now, and return the result. Call it under the tranche's lock.

        The choices that are `made` are saved first, so that they hold even if a crash keeps the edit from the file.
        """
        store = ChoiceStore(self.reader.database, tranche)
        if made or taken_back:
            self.reader.database.require()
        known = self.reader.snapshot(tranche).curated.choices if made else None
        new = [it for it in made if known and it not in (*known.omissions, *known.owner_notes)]
        if new:
            self._warn(store.change(made=new))
            self.reader.timeouts.note_write()
        try:
            after = self._rewrite(tranche, edit)
        except Exception:
            if new:
                store.change(taken_back=new)
            raise
        if taken_back:
            self._warn(store.change(taken_back=taken_back))
        return after

    def create(self, tranche: Tranche, notes: Notes, written_at: float | None) -> NotesSnapshot | None:
        """Write a tranche's first notes, as of now or of an earlier time. Return None if it has some after all."""
        if not folder.id_of(tranche):
            folder.replace_id(tranche)
        mode = mode_for_file_in(tranche.folder)
        if written_at is None:
            return self.replace(tranche, b"", notes, mode)
        if not self._land(tranche, b"", notes, mode):
            return None
        os.utime(tranche.path, (written_at, written_at))
        return self.reader.snapshot(tranche)

    def replace(self, tranche: Tranche, expected: bytes, notes: Notes, mode: int | None = None) -> NotesSnapshot | None:
        """Write `notes` and record it as the caller's work. Return None if the file no longer holds `expected`."""
        if not self._land(tranche, expected, notes, mode):
            return None
        after = self.reader.snapshot_of(tranche, notes_file.keep_parse(notes), os.stat(tranche.path).st_mtime)
        if notes.data != expected:
            self.reader.catch_up.append(SetVersionAuthor(tranche.id, after.notes.digest, self.author))
            self.after_write(after)
        return after

    def save_to_history(self, snapshot: NotesSnapshot, seconds: float = 0.02) -> bool:
        """Record a version now, if history lacks it. Return False if state.db is locked."""
        history = History(self.reader.database, snapshot.tranche.id)
        latest = history.latest()
        if not latest or (latest.digest, latest.written_at) != (snapshot.notes.digest, snapshot.written_at):
            self.writes.add(partial(self.reader.root.identities.record, snapshot.tranche))
            self.writes.add(
                partial(history.record, snapshot.notes, snapshot.written_at, latest.number if latest else 0)
            )
        return self.writes.flush(seconds)

    def require_way_back(self, snapshot: NotesSnapshot) -> None:
        """Refuse to go on unless history has these notes. Call it before replacing text that nothing else holds."""
        database = self.reader.database
        timeouts = self.reader.timeouts
        if not self.save_to_history(snapshot, timeouts.database_seconds):
            raise timeouts.timeout_error("Nothing was written: state.db is locked. Try again.")
        if snapshot.notes.line_count and not History(database, snapshot.tranche.id).holds(snapshot.notes.digest):
            reason = database.problem or self.writes.failure
            raise Refusal(f"Nothing was written: history cannot be kept, so there would be no way back. {reason}")

    def _rewrite(self, tranche: Tranche, edit: Callable[[NotesSnapshot], Notes]) -> NotesSnapshot:
        for _ in range(_ATTEMPTS_AGAINST_AN_EDITOR):
            before = self.reader.snapshot(tranche)
            edited = edit(before)
            self.save_to_history(before)
            latest = None if before.notes.line_count else History(self.reader.database, tranche.id).latest()
            after = self.replace(tranche, before.on_disk, edited)
            if after:
                if latest:
                    self._warn(f"The notes had been emptied. `workface undo {latest.number}` brings them back.")
                self._warn_of_hidden_lines(before, after)
                return after
        raise Refusal(f"Nothing was written: something else keeps changing {tranche.path}. Try again.")

    def _land(self, tranche: Tranche, expected: bytes, notes: Notes, mode: int | None) -> bool:
        has_landed = self.writer.replace(tranche, expected, notes.data, mode)
        if has_landed:
            self.reader.timeouts.note_write()
        return has_landed

    def _warn(self, warning: str) -> None:
        if warning:
            self.warnings.append(warning)

    def _warn_of_hidden_lines(self, before: NotesSnapshot, after: NotesSnapshot) -> None:
        if not after.curated.omissions:
            return
        archive_pointers = (after.notes.folded[index] for index in edits.pointers(after.notes))
        hidden = after.curated.omitted_text.difference(before.notes.folded, archive_pointers)
        if hidden:
            lines = counted(len(hidden), "new line")
            self._warn(f"{lines} will not be handed over: the owner has omitted that part of the notes.")
        self._warn(rewording.warning_for_writer(before.curated, after.curated))
