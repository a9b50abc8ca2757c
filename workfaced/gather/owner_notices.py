"""Finds the owner's choices that no longer do what the owner may think.

The notices quote no omitted text, since a host may show them to the model too.
"""

from collections.abc import Iterator

from workfaced.data.notice import Notice
from workfaced.gather.gatherer import Gatherer
from workfaced.notes import rewording
from workfaced.notes.choices import Choice, Item, key_of
from workfaced.notes.curated import Curated, curate
from workfaced.session.facts import NotesSnapshot
from workfaced.store.history import History
from workfaced.store.owner_notices import OwnerNotices
from workfaced.tranche import choices, notes_file

_MOST_VERSIONS_SEARCHED = 20
_MOST_AT_ONCE = 5


def _key_for(choice: Choice) -> str:
    return choices.notice_key(key_of(choice))


def pending_notices(gatherer: Gatherer, snapshot: NotesSnapshot) -> tuple[Notice, ...]:
    """Return the notices that have yet to be told. One with no text only needs marking."""
    stored = OwnerNotices(gatherer.services.database, snapshot.tranche.id).stored()
    known = {notice.key for notice in stored}
    fresh = list(snapshot.folder_notices)
    if snapshot.notes.line_count:
        fresh += _about_changed_notes(snapshot)
        unmatched = (it for it in rewording.unmatched(snapshot.curated) if _key_for(it) not in known)
        successors = {it: _successor(gatherer, snapshot, it) for it in unmatched}
        fresh += (_about_unmatched(snapshot, omission, index) for omission, index in successors.items())
        fresh += _about_resembling(snapshot, known, named=set(successors.values()))
    return (*(it for it in stored if it.text), *(it for it in fresh if it.key not in known))


def _about_changed_notes(snapshot: NotesSnapshot) -> Iterator[Notice]:
    curated = snapshot.curated
    name = snapshot.tranche.name
    for index, note in curated.absent_notes.items():
        if note in curated.owner_notes and not curated.is_note_omitted(note):
            yield Notice(
                _key_for(note),
                f"A note of yours was changed or removed in the file of {name}, and we cannot tell by whom, so it is "
                f"still delivered as you wrote it. `workface withdraw {index + 1} --tranche {name}` takes it back; "
                "`workface edit` is the way to reword one.",
            )


def resemblance_keys(curated: Curated) -> dict[str, int]:
    """Map the key of each notice about a line that is like an omitted one to that line."""
    return {f"resembles {curated.items[index].id}": index for index in rewording.resembling(curated)}


def _about_resembling(snapshot: NotesSnapshot, known: set[str], named: set[int | None]) -> Iterator[Notice]:
    """`named` are the lines that another notice is about."""
    name = snapshot.tranche.name
    new = [(key, index) for key, index in resemblance_keys(snapshot.curated).items() if key not in known]
    for key, index in new[:_MOST_AT_ONCE]:
        text = (
            f"Line {index + 1} of {name} is new, and much like one that you omitted. It is delivered, since it may "
            f"be a correction: `workface omit {index + 1} --tranche {name}` leaves it out."
        )
        yield Notice(key, "" if index in named else text)


def _successor(gatherer: Gatherer, snapshot: NotesSnapshot, omission: Item) -> int | None:
    return rewording.successor(omission, _last_matching_version(gatherer, snapshot, omission), snapshot.curated)


def _about_unmatched(snapshot: NotesSnapshot, omission: Item, index: int | None) -> Notice:
    if index is None:
        return Notice(_key_for(omission), "")
    name = snapshot.tranche.name
    return Notice(
        _key_for(omission),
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
