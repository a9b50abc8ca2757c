"""Reads a tranche's notes together with the owner's choices."""

from workfaced.gather.gatherer import Gatherer
from workfaced.notes.curated import curate
from workfaced.notes.document import Notes
from workfaced.notes.redaction import notes_without_redacted
from workfaced.notes.text import counted
from workfaced.notes.tranche import Tranche
from workfaced.session.effects import FollowMove, RecordVersion, SyncFolderChoices
from workfaced.session.facts import NotesSnapshot, Notice
from workfaced.store.choice_copies import Copies, digest_of_entries
from workfaced.store.choices import ChoiceStore
from workfaced.store.local.history import History
from workfaced.store.shared import notes_file, whereabouts
from workfaced.store.shared.folder_copy import FILE_NAME
from workfaced.store.shared.notes_file import NotesUnreadable


def read_snapshot(gatherer: Gatherer, tranche: Tranche) -> NotesSnapshot:
    """Raises Refusal, naming the file, if the notes are gone or cannot be read."""
    notes, written_at = notes_file.read(tranche, gatherer.services.timeouts)
    return snapshot_of(gatherer, tranche, notes, written_at)


def read_snapshot_or_last_good(gatherer: Gatherer, tranche: Tranche) -> NotesSnapshot:
    """Fall back on the latest version in history, if the file is there but is too large or is no text."""
    try:
        return read_snapshot(gatherer, tranche)
    except NotesUnreadable as error:
        history = History(gatherer.services.database, tranche.id)
        latest = history.latest()
        data = history.data(latest.number) if latest else None
        if not (latest and data):
            raise
        notes = notes_file.parse(data, gatherer.services.timeouts)
        return snapshot_of(gatherer, tranche, notes, latest.written_at, read_error=str(error))


def snapshot_of(
    gatherer: Gatherer, tranche: Tranche, on_disk: Notes, written_at: float, read_error: str = ""
) -> NotesSnapshot:
    """Build the snapshot of notes that have just been read or written."""
    database = gatherer.services.database
    if tranche.moved and not database.problem:
        gatherer.services.timeouts.leave_loop()  # every marker will be read
        gatherer.upkeep.append(FollowMove(tranche.id, *tranche.moved, gatherer.request.home))

    copies = _read_choices(gatherer, tranche)
    # An editor may have saved a redacted text again. Only the file itself gets to hold it.
    notes = notes_without_redacted(on_disk, copies.choices.redacted)
    history = History(database, tranche.id)
    latest = history.latest()
    if not latest or (latest.digest, latest.written_at) != (notes.digest, written_at):
        gatherer.upkeep.append(RecordVersion(tranche.id, notes.data, written_at))

    live_state_at = history.live_state_at(notes, written_at, latest)
    recorded = whereabouts.read(tranche)
    # A copy of the folder has a new time, and here it may have no history.
    if recorded.live_state.digest == notes.live_state:
        live_state_at = min(live_state_at, recorded.live_state.time)

    is_folders_copy_lost = copies.folder.state in ("missing", "damaged")
    return NotesSnapshot(
        tranche=tranche,
        curated=curate(notes, copies.choices),
        on_disk=on_disk.data,
        written_at=written_at,
        substance_at=history.substance_at(notes, written_at, latest),
        live_state_at=live_state_at,
        whereabouts=recorded,
        is_done=notes_file.is_done(tranche),
        recorded_lines=latest.lines if latest else 0,
        read_error=read_error,
        are_omissions_unreadable=copies.is_only_copy_damaged
        or (is_folders_copy_lost and database.are_choices_missing()),
        folder_notices=(*copies.damage_notices(tranche.name), *_difference_notices(copies, tranche.name)),
    )


def _read_choices(gatherer: Gatherer, tranche: Tranche) -> Copies:
    store = ChoiceStore(gatherer.services.database, tranche)
    copies = store.read()
    # Outside the root the folder may be a repo's, so it gets a file of ours only for the owner's choices.
    if (copies.local or gatherer.services.root.holds(tranche)) and store.needs_sync(copies):
        gatherer.upkeep.append(SyncFolderChoices(tranche))
    return copies


def _difference_notices(copies: Copies, name: str) -> list[Notice]:
    notices = []
    if copies.folder.state == "from a newer release":
        text = f"{name}/{FILE_NAME} is from a newer workfaced, so we only read it. Upgrade."
        notices.append(Notice("newer folder", text))
    if copies.untrusted:
        text = (
            f"The folder of {name} has {counted(len(copies.untrusted), 'change')} to your omissions and notes that "
            "this machine has not verified. A line is left out if either side omits it, and only notes verified here "
            f"count as your words. Run `workface trust {name}` in a terminal to review and accept."
        )
        notices.append(Notice(f"trust {digest_of_entries(copies.untrusted)}", text))
    return notices
