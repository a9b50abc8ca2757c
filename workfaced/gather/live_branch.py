"""Gathers what a session's live branch holds, and what the session wrote in turns that have been taken back."""

from collections import Counter
from collections.abc import Sequence

from workfaced.conversation.live_branch import Gap, is_summary_bare, survey
from workfaced.data.session_state import SessionState
from workfaced.gather import visibility
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.sessions import read_own_conversation
from workfaced.notes.choices import Choices
from workfaced.notes.curated import curate
from workfaced.notes.damage import masked_lines
from workfaced.notes.text import fold
from workfaced.session import going_back
from workfaced.session.events import Event
from workfaced.session.facts import LiveBranchFacts, NotesSnapshot, RetractedWrites
from workfaced.tranche import notes_file

# A hand-over may follow, which reads the conversation too.
_MOST_SECONDS = 0.5
_MOST_VERSIONS_ON_THE_LOOP = 6


def live_branch_facts(
    gatherer: Gatherer, event: Event, state: SessionState, snapshot: NotesSnapshot
) -> LiveBranchFacts:
    now = gatherer.request.now
    tags = going_back.sent_tags(state)
    # After `forget`, a session has a tag but no time for it.
    first_sent_at = min((copy.time for copy in state.sent_copies), default=0 if tags else now)
    found = survey(read_own_conversation(gatherer, seconds=_MOST_SECONDS), state.checkpoint, tags, first_sent_at, now)
    return LiveBranchFacts(
        survey=found,
        held_tag=going_back.held_tag(event, state, found, gatherer.caller.host.pins_handover),
        retracted=_retracted_writes(gatherer, snapshot, found.gaps) if found.gaps else None,
    )


def has_bare_summary(gatherer: Gatherer, state: SessionState) -> bool:
    return is_summary_bare(read_own_conversation(gatherer, seconds=_MOST_SECONDS), state.told_at)


def _retracted_writes(gatherer: Gatherer, snapshot: NotesSnapshot, gaps: Sequence[Gap]) -> RetractedWrites | None:
    history = visibility.history(gatherer, snapshot.tranche, is_for_model=True)
    authors = history.authors()
    versions = history.versions()
    # What a version changed shows only beside the one before it.
    first_open = history.sealed_through + 2 if history.sealed_through else 0
    own = (it for it in versions if authors.get(it.number) == gatherer.caller.session and it.number >= first_open)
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
