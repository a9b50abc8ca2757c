"""The state machine that all routes share."""

from typing import assert_never

from workfaced.handover.compose import Occasion
from workfaced.session import auto_compact, beginning, compaction, delivery, pinning, turns
from workfaced.session.effects import EndAttachment
from workfaced.session.events import (
    BriefAnswered,
    Compacted,
    CompactionStarting,
    Ended,
    Event,
    Forked,
    ModelCalled,
    Prompted,
    Rested,
    Started,
    SubagentStarted,
    SummaryWritten,
    ToolFinished,
)
from workfaced.session.facts import Facts
from workfaced.session.outcome import Outcome
from workfaced.session.state import SessionState


def decide(event: Event, facts: Facts) -> Outcome:
    match event:
        case Started() if facts.caller.host.pins_handover:
            return pinning.on_start(event, facts)
        case Started():
            return beginning.on_start(event, facts)
        case Forked():
            return beginning.on_fork(facts)
        case Prompted() | ToolFinished():
            return turns.on_turn(event, facts)
        case SubagentStarted():
            return turns.on_subagent_start(facts)
        case CompactionStarting():
            return compaction.on_start(event, facts)
        case BriefAnswered():
            return compaction.on_brief(event, facts)
        case Compacted():
            return delivery.deliver(facts, "compaction", event.brief)
        case SummaryWritten():
            return compaction.on_summary(event, facts)
        case ModelCalled():
            return pinning.on_model_call(event, facts)
        case Rested():
            return auto_compact.on_rest(event, facts)
        case Ended():
            return Outcome(write_now=(EndAttachment(facts.caller.session or "", facts.now),))
    assert_never(event)


def handover_due(event: Event, state: SessionState, tranche_id: str) -> Occasion | None:
    """Return the occasion for which `decide` will hand the notes over, if it will, so that its facts are gathered."""
    match event:
        case Started():
            return "compaction" if pinning.is_pinned_to_summary(state) else event.source
        case Prompted() | ToolFinished():
            return "attach" if turns.is_owed_notes(event, state) else None
        case Compacted():
            return "compaction"
        case ModelCalled():
            return pinning.handover_due(event, state, tranche_id)
    return None
