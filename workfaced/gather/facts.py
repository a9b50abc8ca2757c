"""Gathers the facts for an event. How much is read depends on the event."""

from contextlib import suppress

from msgspec import structs

from workfaced.data.session_state import SessionState
from workfaced.errors import Refusal
from workfaced.gather import visibility, working_trees, world
from workfaced.gather.arrival import arrival_at_start, with_earlier_session
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.handover import with_handover_facts
from workfaced.gather.live_branch import has_bare_summary, live_branch_facts
from workfaced.gather.others import with_others
from workfaced.gather.owner_notices import pending_notices
from workfaced.gather.quoting_again import quoted_again
from workfaced.gather.turn import ReadFill, pending_asks, turn_facts
from workfaced.notes.tranche import Tranche
from workfaced.session import beginning, events, going_back, machine, pinning, turns
from workfaced.session.effects import MendFolder
from workfaced.session.events import Event
from workfaced.session.facts import Arrival, Facts, HandoverFacts, Health, NotesSnapshot, TurnFacts, UnreadableNotes
from workfaced.store import session_states
from workfaced.store.redacted import EVERY_TRANCHE, Redacted

_LONGEST_COMPACTION_SECONDS = 600
# After a manual compaction, such a host may wait for the next prompt. What git said is then too old.
_SUMMARY_TO_HANDOVER_SECONDS = 10


def gather(gatherer: Gatherer, event: Event, read_fill: ReadFill | None = None) -> Facts:
    try:
        tranche = gatherer.attached()
    except Refusal as bad_marker:
        return facts_about(gatherer, UnreadableNotes(str(bad_marker)))

    arrival = None if tranche else _arrival(gatherer, event)
    if arrival and isinstance(event, events.Started):
        tranche = beginning.tranche_to_join(event, arrival, _state(gatherer, None), gatherer.request.settings)
    state = _state(gatherer, tranche)
    notes = _read_notes(gatherer, tranche, event, state) if tranche else None
    if isinstance(notes, NotesSnapshot) and notes.needs_mending:
        gatherer.catch_up.append(MendFolder(notes.tranche))
    facts = Facts(caller=gatherer.caller, settings=gatherer.request.settings, now=gatherer.request.now, state=state)
    facts = structs.replace(
        facts, notes=notes, arrival=arrival, health=_health(gatherer), redactions=_redactions(gatherer)
    )
    if isinstance(notes, NotesSnapshot) and going_back.needs_survey(event, state, gatherer.caller.host.pins_handover):
        branch = live_branch_facts(gatherer, event, state, notes)
        facts = structs.replace(
            facts, live_branch=branch, state=going_back.rewound(state, branch.survey, branch.held_tag)
        )
    elif not notes and gatherer.caller.host.hands_over_late and going_back.needs_survey(event, state, is_pinned=False):
        facts = structs.replace(facts, is_summary_bare=has_bare_summary(gatherer, state))
    facts = _with_what_the_event_needs(gatherer, event, facts, read_fill)
    # Again, since any of those reads may have met a row that does not decode.
    return structs.replace(facts, health=_health(gatherer)) if gatherer.services.database.bad_rows else facts


def facts_about(gatherer: Gatherer, notes: NotesSnapshot | UnreadableNotes | None) -> Facts:
    """Return the facts that every request has, for notes that have been read already."""
    return Facts(
        caller=gatherer.caller,
        settings=gatherer.request.settings,
        now=gatherer.request.now,
        state=_state(gatherer, notes.tranche if notes else None),
        notes=notes,
        health=_health(gatherer),
        redactions=_redactions(gatherer),
    )


def warnings(gatherer: Gatherer) -> tuple[str, ...]:
    """Return what the owner should hear about our own settings and state."""
    return _health(gatherer).warnings


def _with_what_the_event_needs(gatherer: Gatherer, event: Event, facts: Facts, read_fill: ReadFill | None) -> Facts:
    snapshot = facts.snapshot
    if isinstance(event, events.CompactionStarting | events.BriefAnswered) and event.answer:
        facts = structs.replace(facts, conversation_gate=visibility.conversation_gate(gatherer, facts.tranches))
    if isinstance(event, events.ModelCalled):
        facts = structs.replace(facts, quoted_again=quoted_again(gatherer, pinning.missing_pins(event, facts)))
    occasion = machine.handover_due(event, facts)
    if occasion:
        if snapshot:
            turn = TurnFacts(asks=pending_asks(gatherer, event, snapshot))
            facts = structs.replace(facts, turn=turn, notices=pending_notices(gatherer, snapshot))
        is_compacting = isinstance(event, events.Compacted) and not event.is_late
        return with_handover_facts(gatherer, facts, occasion, is_compacting)

    match event:
        case events.Prompted() | events.ToolFinished() if snapshot:
            turn = turn_facts(gatherer, event, facts, snapshot, read_fill)
            if isinstance(event, events.Prompted) or turn.versions:
                facts = with_others(gatherer, facts, snapshot)
            return structs.replace(facts, turn=turn, notices=pending_notices(gatherer, snapshot))
        case events.CompactionStarting():
            working_trees.start_ahead(gatherer, snapshot, _LONGEST_COMPACTION_SECONDS)
            return facts if event.is_copied_to_context else with_handover_facts(gatherer, facts, None)
        case events.SummaryWritten() if event.precedes_handover:
            working_trees.start_ahead(gatherer, snapshot, _SUMMARY_TO_HANDOVER_SECONDS)
        case events.Rested() if snapshot:
            commits = world.count_commits(gatherer, snapshot)
            return structs.replace(facts, handover=HandoverFacts(commits=commits))
    return facts


def _read_notes(
    gatherer: Gatherer, tranche: Tranche, event: Event, state: SessionState
) -> NotesSnapshot | UnreadableNotes:
    # Between hand-overs, notes that cannot be read are news, and their last good version is none.
    is_between = isinstance(event, events.Prompted | events.ToolFinished) and not turns.is_owed_notes(event, state)
    try:
        return gatherer.reader.snapshot(tranche) if is_between else gatherer.reader.snapshot_or_last_good(tranche)
    except Refusal as refusal:
        return UnreadableNotes(str(refusal), tranche)


def _arrival(gatherer: Gatherer, event: Event) -> Arrival | None:
    if isinstance(event, events.Started) and event.source != "resume":
        return arrival_at_start(gatherer, event)
    if isinstance(event, events.Forked):
        with suppress(Refusal):
            return with_earlier_session(gatherer, Arrival(is_fork=True), event.parent)
    return None


def _state(gatherer: Gatherer, tranche: Tranche | None) -> SessionState:
    return session_states.load(gatherer.services.database, gatherer.caller.session, tranche.id if tranche else "")


def _redactions(gatherer: Gatherer) -> int:
    if not gatherer.caller.host.pins_handover:
        return 0
    return len(Redacted(gatherer.services.database, EVERY_TRANCHE).fingerprints())


def _health(gatherer: Gatherer) -> Health:
    services = gatherer.services
    database = services.database
    notices = [*database.notices.pending(), *database.bad_row_notices()]
    problems = (services.daemon_warning, database.problem, services.writes.failure, *notices)
    if gatherer.name_in_environment() and not services.root.markers.can_be_written():
        problems += (f"{services.root.path} cannot be written, so the notes can be read but not kept up to date.",)
    return Health(
        setting_problems=gatherer.request.setting_problems,
        state_problems=tuple(dict.fromkeys(filter(None, problems))),
        has_state_notice=bool(notices),
        can_save=not (database.problem or services.writes.is_blocked),
    )
