"""Finds what an overwrite has dropped: log lines that were written through us, and the text of a newer version."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from workfaced.errors import Refusal
from workfaced.gather import visibility
from workfaced.gather.gatherer import Gatherer
from workfaced.notes.document import Notes, stamp_of
from workfaced.notes.paragraphs import match_key, paragraphs_by_key
from workfaced.notes.redacted_lines import earlier_forms
from workfaced.notes.redaction import notes_without_redacted
from workfaced.notes.secrets import kind_in
from workfaced.notes.text import fold
from workfaced.session.effects import ForgetBackedUpLogLines
from workfaced.session.facts import NotesSnapshot
from workfaced.store.log_backup import BackedUpLine, LogBackup
from workfaced.store.owner_notices import OwnerNotices
from workfaced.tranche import archive, notes_file, overwrites
from workfaced.tranche.overwrites import Overwrite
from workfaced.tranche.seals import Seals


def lost_log_lines(gatherer: Gatherer, snapshot: NotesSnapshot) -> list[BackedUpLine]:
    """Return the backed-up lines that are in neither the notes nor the archive."""
    tranche = snapshot.tranche
    backed_up = LogBackup(gatherer.services.database, tranche.id).lines()
    if not backed_up or snapshot.read_error or not _absent(backed_up, snapshot.notes):
        return []
    if Seals(gatherer.services.database, tranche).unseen_signs():
        return []  # the backup may hold redacted text, and is about to be erased
    # Another process may have logged a line after the snapshot was taken. A second reading is later than its backup.
    notes = snapshot.notes
    with suppress(Refusal):
        notes = notes_file.read(tranche, gatherer.services.timeouts)[0]
    absent = _absent(backed_up, notes_without_redacted(notes, snapshot.curated.choices.redacted))
    archived = [fold(line) for _, lines in archive.chunks(tranche) for line in lines]
    redacted = {form.line for form in earlier_forms((it.line for it in absent), [*notes.lines, *archived])}
    # To delete a line with a credential in it is no accident.
    lost = [it for it in _not_among(absent, archived) if not kind_in(it.line) and fold(it.line) not in redacted]
    released = tuple(it.id for it in absent if it not in lost)
    if released:
        gatherer.catch_up.append(ForgetBackedUpLogLines(released))
    # A sync tool may bring the notes before the chunk that their entries have gone to.
    through = archive.awaited_through(tranche, notes)
    return [it for it in lost if stamp_of(it.line)[:10] > through]


def lost_text(gatherer: Gatherer, snapshot: NotesSnapshot) -> list[Overwrite]:
    """Return the overwrites by an older copy that the owner has neither had merged nor accepted."""
    if snapshot.read_error:
        return []
    history = visibility.history(gatherer, snapshot.tranche, is_for_model=True)
    found = overwrites.find(history, snapshot, gatherer.services.timeouts)
    settled = {it.key for it in OwnerNotices(gatherer.services.database, snapshot.tranche.id).stored()} if found else ()
    return [it for it in found if it.key not in settled]


def _absent(backed_up: list[BackedUpLine], notes: Notes) -> list[BackedUpLine]:
    """Return the lines that the notes lack, however a formatter may have set them."""
    if not _not_among(backed_up, notes.folded):
        return []  # as is usual, and quicker to see
    found = Counter[str]()
    absent = []
    for entry in backed_up:
        key = match_key([fold(entry.line)])
        found[key] += 1
        if found[key] > len(paragraphs_by_key(notes).get(key, ())):
            absent.append(entry)
    return absent


def _not_among(backed_up: list[BackedUpLine], folded_lines: Iterable[str]) -> list[BackedUpLine]:
    # Without their bullets, which may have been changed.
    present = Counter(line[2:] for line in folded_lines)
    absent = []
    for entry in backed_up:
        text = fold(entry.line)[2:]
        if present[text]:
            present[text] -= 1
        else:
            absent.append(entry)
    return absent
