"""The state machine that all routes share."""

from typing import assert_never

from msgspec import structs

from workfaced.handover.compose import Occasion
from workfaced.session import auto_compact, beginning, compaction, delivery, going_back, pinning, turns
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
from workfaced.session.outcome import NOTHING, Outcome


def decide(event: Event, facts: Facts) -> Outcome:
    outcome = _decide(event, facts)
    if not facts.branch:
        return outcome
    writes = going_back.save_rewound(facts).write_on_delivery + outcome.write_on_delivery
    return structs.replace(outcome, write_on_delivery=writes) + going_back.after_survey(event, facts)


def _decide(event: Event, facts: Facts) -> Outcome:
    match event:
        case Started() if facts.caller.host.pins_handover:
            return pinning.on_start(event, facts)
        case Started():
            return beginning.on_start(event, facts, facts.held_tag)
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
            return NOTHING if facts.held_tag else delivery.deliver(facts, "compaction", event.brief)
        case SummaryWritten():
            return compaction.on_summary(event, facts)
        case ModelCalled():
            return pinning.on_model_call(event, facts)
        case Rested():
            return auto_compact.on_rest(event, facts)
        case Ended():
            return Outcome(write_now=(EndAttachment(facts.caller.session or "", facts.now),))
    assert_never(event)


def handover_due(event: Event, facts: Facts) -> Occasion | None:
    """Return the occasion for which `decide` will hand the notes over, if it will, so that its facts are gathered."""
    match event:
        case Started():
            return "compaction" if pinning.is_pinned_to_summary(facts.state) else beginning.occasion(event, facts)
        case Prompted() | ToolFinished():
            return turns.handover_due(event, facts)
        case Compacted():
            return None if facts.held_tag else "compaction"
        case ModelCalled():
            return pinning.handover_due(event, facts.state, facts.tranche_id)
    return None
