"""Tells the owner, once, when a choice of theirs no longer does what they may think.

The lines name no omitted text, since a host may show them to the model too.
"""

from collections.abc import Iterator
from functools import partial

from workfaced.notes import rewording
from workfaced.notes.choices import Item
from workfaced.notes.curated import Curated, curate
from workfaced.notes.text import counted
from workfaced.session.workface import Workface
from workfaced.store.choice_copies import digest_of_entries
from workfaced.store.local.owner_notices import Notice, OwnerNotices
from workfaced.store.shared.folder_copy import FILE_NAME, Choice, key_of
from workfaced.store.shared.notes_file import parse

_MOST_VERSIONS_SEARCHED = 20


def key_for(choice: Choice) -> str:
    return f"changed {key_of(choice)}"


def pending(workface: Workface) -> list[Notice]:
    """Return the notices that have yet to be told. One with no text only needs marking."""
    stored = OwnerNotices(workface.context.services.database, workface.tranche.id).stored()
    known = {notice.key for notice in stored}
    fresh = [*workface.copies.damage_notices(workface.tranche.name), *_of_the_folder(workface)]
    if workface.notes.line_count:
        fresh += _of_changed_notes(workface)
        unmatched = (it for it in rewording.unmatched(workface.curated) if key_for(it) not in known)
        fresh += (_of_unmatched(workface, omission) for omission in unmatched)
    return [notice for notice in stored if notice.text] + [notice for notice in fresh if notice.key not in known]


def take(workface: Workface) -> list[str]:
    """Return the lines to tell now. They count as told once the reply has been delivered."""
    notices = pending(workface)
    database = workface.context.services.database
    if notices:
        mark_told = partial(OwnerNotices(database, workface.tranche.id).mark_told, notices)
        workface.context.on_delivery.append(partial(database.later, mark_told))
    return [notice.text for notice in notices if notice.text]


def _of_the_folder(workface: Workface) -> Iterator[Notice]:
    copies, name = workface.copies, workface.tranche.name
    if copies.folder.state == "from a newer release":
        yield Notice("newer folder", f"{name}/{FILE_NAME} is from a newer workfaced, so we only read it. Upgrade.")
    if copies.untrusted:
        yield Notice(
            f"trust {digest_of_entries(copies.untrusted)}",
            f"The folder of {name} has {counted(len(copies.untrusted), 'change')} to your omissions and notes that "
            "this machine has not verified. A line is left out if either side omits it, and only notes verified here "
            f"get your mark. Run `workface trust {name}` in a terminal to review and accept.",
        )


def _of_changed_notes(workface: Workface) -> Iterator[Notice]:
    curated, name = workface.curated, workface.tranche.name
    for number, note in enumerate(curated.deleted_notes, workface.notes.line_count + 1):
        if not curated.is_note_omitted(note):
            yield Notice(
                key_for(note),
                f"A note of yours was changed or removed in the file of {name}, and we cannot tell by whom, so it is "
                f"still delivered as you wrote it. `workface withdraw {number} --tranche {name}` takes it back; "
                "`workface edit` changes notes as your own act.",
            )


def _of_unmatched(workface: Workface, omission: Item) -> Notice:
    index = rewording.successor(omission, _last_matching_version(workface, omission), workface.curated)
    if index is None:
        return Notice(key_for(omission), "")
    name = workface.tranche.name
    return Notice(
        key_for(omission),
        f"Something that you omitted from {name} has been reworded and no longer matches, so it is delivered again. "
        f"It seems to be line {index + 1} now: `workface omit {index + 1} --tranche {name}` leaves it out.",
    )


def _last_matching_version(workface: Workface, omission: Item) -> Curated | None:
    history, timeouts = workface.history, workface.context.services.timeouts
    for version in history.versions(_MOST_VERSIONS_SEARCHED):
        curated = curate(parse(history.data(version.number) or b"", timeouts), workface.curated.choices)
        if curated.lines_of(omission):
            return curated
    return None
