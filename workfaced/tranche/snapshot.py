"""Reads a tranche: its notes, with the owner's choices and what all machines have recorded. It writes nothing."""

from dataclasses import dataclass

from msgspec import structs

from workfaced.data.notice import Notice
from workfaced.notes.curated import curate
from workfaced.notes.document import Notes
from workfaced.notes.redaction import Fingerprint, Redaction, notes_without_redacted
from workfaced.notes.tranche import Tranche
from workfaced.session.effects import Effect, ExpectId, FollowMove, FollowRedaction, RecordPlace, RecordVersion
from workfaced.session.facts import NotesSnapshot
from workfaced.store.database import Database
from workfaced.store.history import History
from workfaced.timeouts import Timeouts
from workfaced.tranche import folder, notes_file, redacted_elsewhere
from workfaced.tranche.choices import ChoiceStore
from workfaced.tranche.notes_file import NotesUnreadable
from workfaced.tranche.root import Root
from workfaced.tranche.seals import Seals


@dataclass(frozen=True)
class SnapshotReader:
    """Reads a tranche's notes and the owner's choices from its folder."""

    root: Root
    database: Database
    timeouts: Timeouts
    home: str
    # It adds what state.db is to catch up on, such as a version that history lacks.
    catch_up: list[Effect]

    def snapshot(self, tranche: Tranche) -> NotesSnapshot:
        """Raises Refusal, naming the file, if the notes are gone or cannot be read."""
        return self.snapshot_of(tranche, *notes_file.read(tranche, self.timeouts))

    def snapshot_or_last_good(self, tranche: Tranche) -> NotesSnapshot:
        """Fall back on the latest version in history, if the file is there but is too large or is no text."""
        try:
            return self.snapshot(tranche)
        except NotesUnreadable as error:
            history = History(self.database, tranche.id, Seals(self.database, tranche).present().version)
            latest = history.latest()
            data = history.data(latest.number) if latest else None
            if not (latest and data):
                raise
            return self.snapshot_of(tranche, notes_file.parse(data, self.timeouts), latest.written_at, str(error))

    def snapshot_of(self, tranche: Tranche, on_disk: Notes, written_at: float, read_error: str = "") -> NotesSnapshot:
        """Build the snapshot of notes that have just been read or written."""
        store = ChoiceStore(self.database, tranche)
        copies = store.read()
        choices = copies.choices
        notices = store.notices(copies)
        is_copy = self._check_identity(tranche)
        if is_copy:
            text = f"{tranche.name} has the id of another tranche, as a copied folder has. It counts as one of its own."
            notices.append(Notice("copied folder", text))
        newly_redacted = self.redacted_elsewhere(tranche)
        if newly_redacted:
            choices = structs.replace(choices, redacted=choices.redacted + newly_redacted)
        # An editor may have saved a redacted text again. Only the file itself gets to hold it.
        notes = notes_without_redacted(on_disk, choices.redacted)
        history = History(self.database, tranche.id)
        latest = history.latest()
        if not latest or (latest.digest, latest.written_at) != (notes.digest, written_at):
            self.catch_up.append(RecordVersion(tranche.id, notes.data, written_at, latest.number if latest else 0))
        live_state_at = history.live_state_at(notes, written_at, latest)
        repos = self.root.repos.read(tranche)
        # A copy of the folder has a new time, and here it may have no history.
        record = repos.record_of(notes.live_state)
        has_no_copy = copies.format_file.state != "earlier" and not (copies.files or folder.id_of(tranche))
        return NotesSnapshot(
            tranche=tranche,
            curated=curate(notes, choices),
            on_disk=on_disk.data,
            written_at=written_at,
            substance_at=history.substance_at(notes, written_at, latest),
            live_state_at=min(live_state_at, record.time) if record else live_state_at,
            repos=repos,
            is_done=notes_file.is_done(tranche),
            recorded_lines=latest.lines if latest else 0,
            read_error=read_error,
            are_omissions_unreadable=bool(copies.unreadable) or (has_no_copy and self.database.are_choices_missing()),
            folder_notices=tuple(notices),
            needs_mending=copies.needs_mending or is_copy,
        )

    def redacted_elsewhere(self, tranche: Tranche) -> tuple[Fingerprint, ...]:
        """Return the fingerprints of what another machine has redacted since this one last looked."""
        signs = Seals(self.database, tranche).unseen_signs()
        if not signs:
            return ()
        planned = (it for it in self.catch_up if isinstance(it, FollowRedaction) and it.tranche.id == tranche.id)
        effect = next(planned, None)
        if not effect:
            effect = FollowRedaction(tranche, signs, redacted_elsewhere.texts(self.database, tranche))
            self.catch_up.append(effect)
        return tuple(Redaction(*effect.texts).fingerprints())

    def _check_identity(self, tranche: Tranche) -> bool:
        """Have state.db follow the folder's place and id. Return whether the folder is a copy of another tranche's."""
        identities = self.root.identities
        if tranche.moved and not self.database.problem:
            self.timeouts.leave_loop()  # every marker will be read
            self.catch_up.append(FollowMove(tranche.id, *tranche.moved, self.home))
        if not identities.is_recorded(tranche):
            self.catch_up.append(RecordPlace(tranche))
        in_folder = folder.id_of(tranche)
        if in_folder in ("", tranche.id):
            return False
        if identities.places_of(in_folder):
            return True
        self.catch_up.append(ExpectId(tranche.id, in_folder))
        return False
