"""Gathers what may go with a prompt or a tool's result. With nothing to say, it reads next to nothing."""

import os
from collections.abc import Callable
from itertools import dropwhile

from workfaced.gather import visibility, world
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.running import names_of
from workfaced.notes.choices import Choices, Item
from workfaced.notes.curated import curate
from workfaced.session import updates
from workfaced.session.events import Event, Fill, Prompted, ToolFinished, Turn
from workfaced.session.facts import Facts, NotesSnapshot, TurnFacts, Version
from workfaced.store.asks import Asks
from workfaced.tranche import notes_file

# For a route whose events do not say how full the context is.
ReadFill = Callable[[], Fill | None]

# Later than this, the version on disk may be someone else's. An echo does less harm than a lost update.
_OWN_EDIT_SECONDS = 3
_MOST_VERSIONS = 200
_MOST_VERSIONS_ON_THE_LOOP = 12


def turn_facts(
    gatherer: Gatherer, event: Turn, facts: Facts, snapshot: NotesSnapshot, read_fill: ReadFill | None
) -> TurnFacts:
    session = gatherer.caller.session
    fill = event.fill
    if read_fill and facts.state.reminders.written_at_when_reminded is None:
        fill = read_fill()

    is_own_edit = isinstance(event, ToolFinished) and _is_own_edit(gatherer, snapshot, event.edited)
    if is_own_edit:
        world.record_write(gatherer, snapshot)

    versions: tuple[Version, ...] = ()
    if updates.gets_updates(facts) and facts.state.cursor.digest != snapshot.notes.digest:
        versions = _versions_since(gatherer, snapshot, facts.state.cursor.digest, session if is_own_edit else None)
    return TurnFacts(
        fill=fill,
        asks=pending_asks(gatherer, event, snapshot),
        versions=versions,
        is_own_edit=is_own_edit,
        names=names_of(gatherer, (it.author for it in versions if it.author != session)),
    )


def pending_asks(gatherer: Gatherer, event: Event, snapshot: NotesSnapshot) -> tuple[Item, ...]:
    session = gatherer.caller.session
    if not (session and isinstance(event, Prompted) and event.is_owners):
        return ()
    return tuple(Asks(gatherer.services.database, snapshot.tranche.id).of(session))


def _is_own_edit(gatherer: Gatherer, snapshot: NotesSnapshot, edited: tuple[str, ...]) -> bool:
    if not edited or gatherer.request.now - snapshot.written_at >= _OWN_EDIT_SECONDS:
        return False
    paths = (os.path.join(gatherer.caller.cwd or "/", path) for path in edited if "\0" not in path)
    return os.path.realpath(snapshot.tranche.path) in map(os.path.realpath, paths)


def _versions_since(
    gatherer: Gatherer, snapshot: NotesSnapshot, digest: str, author: str | None
) -> tuple[Version, ...]:
    """Return the versions since that digest, oldest first. The last is `author`'s, unless history names another."""
    timeouts = gatherer.services.timeouts
    history = visibility.history(gatherer, snapshot.tranche, is_for_model=True)
    stored = history.versions(_MOST_VERSIONS_ON_THE_LOOP)
    if len(stored) == _MOST_VERSIONS_ON_THE_LOOP and all(version.digest != digest for version in stored):
        timeouts.leave_loop()
        stored = history.versions(_MOST_VERSIONS)

    authors = history.authors()
    # History may not have the snapshot's version yet, or may have later ones from another process.
    same = [it for it in stored if it.digest == snapshot.notes.digest]
    if same and (same[0] is stored[0] or same[0].written_at == snapshot.written_at):
        author = authors.get(same[0].number, author)
        stored = list(dropwhile(lambda it: it.number >= same[0].number, stored))
    digests = [version.digest for version in stored]
    if digest not in digests or stored[digests.index(digest)].number <= history.sealed_through:
        return ()

    omissions = Choices(snapshot.curated.omissions)
    versions = []
    for version in reversed(stored[: digests.index(digest) + 1]):
        notes = notes_file.parse(history.data(version.number) or b"", timeouts)
        versions.append(Version(authors.get(version.number), curate(notes, omissions)))
    return (*versions, Version(author, curate(snapshot.notes, omissions)))
