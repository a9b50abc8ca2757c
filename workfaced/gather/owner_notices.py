"""Finds the owner's choices that no longer do what the owner may think.

The notices quote no omitted text, since a host may show them to the model too.
"""

from collections.abc import Iterator

from workfaced.gather.gatherer import Gatherer
from workfaced.notes import rewording
from workfaced.notes.choices import Item
from workfaced.notes.curated import Curated, curate
from workfaced.session.facts import NotesSnapshot, Notice
from workfaced.store.local.history import History
from workfaced.store.local.owner_notices import OwnerNotices
from workfaced.store.shared import notes_file
from workfaced.store.shared.folder_copy import Choice, key_of

_MOST_VERSIONS_SEARCHED = 20


def notice_key(choice: Choice) -> str:
    return f"changed {key_of(choice)}"


def pending_notices(gatherer: Gatherer, snapshot: NotesSnapshot) -> tuple[Notice, ...]:
    """Return the notices that have yet to be told. One with no text only needs marking."""
    stored = OwnerNotices(gatherer.services.database, snapshot.tranche.id).stored()
    known = {notice.key for notice in stored}
    fresh = list(snapshot.folder_notices)
    if snapshot.notes.line_count:
        fresh += _about_changed_notes(snapshot)
        unmatched = (it for it in rewording.unmatched(snapshot.curated) if notice_key(it) not in known)
        fresh += (_about_unmatched(gatherer, snapshot, omission) for omission in unmatched)
    return (*(it for it in stored if it.text), *(it for it in fresh if it.key not in known))


def _about_changed_notes(snapshot: NotesSnapshot) -> Iterator[Notice]:
    curated = snapshot.curated
    name = snapshot.tranche.name
    for index, note in curated.absent_notes.items():
        if note in curated.owner_notes and not curated.is_note_omitted(note):
            yield Notice(
                notice_key(note),
                f"A note of yours was changed or removed in the file of {name}, and we cannot tell by whom, so it is "
                f"still delivered as you wrote it. `workface withdraw {index + 1} --tranche {name}` takes it back; "
                "`workface edit` is the way to reword one.",
            )


def _about_unmatched(gatherer: Gatherer, snapshot: NotesSnapshot, omission: Item) -> Notice:
    index = rewording.successor(omission, _last_matching_version(gatherer, snapshot, omission), snapshot.curated)
    if index is None:
        return Notice(notice_key(omission), "")
    name = snapshot.tranche.name
    return Notice(
        notice_key(omission),
        f"Something that you omitted from {name} has been reworded and no longer matches, so it is delivered again. "
        f"It seems to be line {index + 1} now: `workface omit {index + 1} --tranche {name}` leaves it out.",
    )


def _last_matching_version(gatherer: Gatherer, snapshot: NotesSnapshot, omission: Item) -> Curated | None:
    history = History(gatherer.services.database, snapshot.tranche.id)
    for version in history.versions(_MOST_VERSIONS_SEARCHED):
        notes = notes_file.parse(history.data(version.number) or b"", gatherer.services.timeouts)
        curated = curate(notes, snapshot.curated.choices)
        if curated.lines_of(omission):
            return curated
    return None
