"""Gathers what a session's live branch holds, and what the session wrote in turns that have been taken back."""

from collections import Counter
from collections.abc import Sequence

from workfaced.conversation.branch import Gap, survey
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.sessions import read_own_conversation
from workfaced.notes.choices import Choices
from workfaced.notes.curated import curate
from workfaced.notes.damage import masked_lines
from workfaced.notes.text import fold
from workfaced.session import going_back
from workfaced.session.events import Event
from workfaced.session.facts import BranchFacts, NotesSnapshot, RetractedWrites
from workfaced.session.state import SessionState
from workfaced.store.local.history import History
from workfaced.store.shared import notes_file

# A hand-over may follow, which reads the conversation too.
_MOST_SECONDS = 0.5
_MOST_VERSIONS_ON_THE_LOOP = 6


def branch_facts(gatherer: Gatherer, event: Event, state: SessionState, snapshot: NotesSnapshot) -> BranchFacts:
    now = gatherer.request.now
    tags = going_back.sent_tags(state)
    # A session from an earlier release has a tag, but no time for it.
    first_sent_at = min((copy.time for copy in state.sent_copies), default=0 if tags else now)
    found = survey(read_own_conversation(gatherer, seconds=_MOST_SECONDS), state.checkpoint, tags, first_sent_at, now)
    return BranchFacts(
        survey=found,
        held_tag=going_back.held_tag(event, state, found, gatherer.caller.host.pins_handover),
        retracted=_retracted_writes(gatherer, snapshot, found.gaps) if found.gaps else None,
    )


def _retracted_writes(gatherer: Gatherer, snapshot: NotesSnapshot, gaps: Sequence[Gap]) -> RetractedWrites | None:
    history = History(gatherer.services.database, snapshot.tranche.id)
    authors = history.authors()
    versions = history.versions()
    own = (it for it in versions if authors.get(it.number) == gatherer.caller.session)
    retracted = {it.number for it in own if any(gap.covers(it.written_at) for gap in gaps)}
    if not retracted:
        return None
    if len(retracted) > _MOST_VERSIONS_ON_THE_LOOP:
        gatherer.services.timeouts.leave_loop()

    def visible_lines(data: bytes) -> Counter[str]:
        notes = notes_file.parse(data, gatherer.services.timeouts)
        shown = curate(notes, Choices(snapshot.curated.omissions)).visible(range(notes.line_count))
        # A heading changes with its "as of", which says nothing.
        texts = (fold(masked_lines(notes)[index]) for index in shown if index not in notes.blocks.headings)
        return Counter(filter(None, texts))

    change = Counter[str]()
    for number in sorted(retracted):
        change.update(visible_lines(history.data(number) or b""))
        change.subtract(visible_lines(history.data(number - 1) or b""))
    present = visible_lines(snapshot.notes.data)
    added = tuple(line for line, count in change.items() if count > 0 and line in present)
    removed = tuple(line for line, count in change.items() if count < 0 and line not in present)
    if not (added or removed):
        return None

    # `undo` keeps what others have added to the log, and takes out everything else.
    first = min(retracted)
    substance = {it.number: it.substance for it in versions}
    others = [it for it in versions if it.number > first and it.number not in retracted]
    can_be_undone = first - 1 in substance and versions[0].digest == snapshot.notes.digest
    for version in others:
        is_own = authors.get(version.number) == gatherer.caller.session
        can_be_undone &= version.substance == substance.get(version.number - 1) and not is_own
    return RetractedWrites(added, removed, first, can_be_undone)
