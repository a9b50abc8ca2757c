"""The state machine that all routes share."""

from typing import assert_never

from msgspec import structs

from workfaced.handover.compose import Occasion
from workfaced.session import auto_compact, beginning, compaction, delivery, going_back, pinning, turns
from workfaced.session.effects import CheckBranches, EndAttachment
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
from workfaced.session.outcome import NOTHING, Outcome, on_delivery


def decide(event: Event, facts: Facts) -> Outcome:
    outcome = _with_going_back(event, facts)
    return pinning.pin(outcome, facts) if isinstance(event, Prompted) and event.must_pin else outcome


def _with_going_back(event: Event, facts: Facts) -> Outcome:
    outcome = _decide(event, facts)
    if not facts.live_branch:
        return outcome
    writes = going_back.save_rewound(facts).write_on_delivery + outcome.write_on_delivery
    return structs.replace(outcome, write_on_delivery=writes) + going_back.after_survey(event, facts)


def _decide(event: Event, facts: Facts) -> Outcome:
    occasion = handover_due(event, facts)
    match event:
        case Started() if facts.caller.host.pins_handover:
            return pinning.on_start(event, facts, occasion or event.source)
        case Started():
            return beginning.on_start(event, facts, occasion or event.source, facts.held_tag)
        case Forked():
            return beginning.on_fork(facts)
        case Prompted() | ToolFinished():
            return turns.on_turn(event, facts, occasion)
        case SubagentStarted():
            return turns.on_subagent_start(facts)
        case CompactionStarting():
            return compaction.on_start(event, facts)
        case BriefAnswered():
            return compaction.on_brief(event, facts)
        case Compacted():
            return delivery.deliver(facts, occasion, event.brief) if occasion else NOTHING
        case SummaryWritten():
            return compaction.on_summary(event, facts)
        case ModelCalled():
            return pinning.on_model_call(event, facts, occasion)
        case Rested():
            return auto_compact.on_rest(event, facts)
        case Ended():
            outcome = Outcome(write_now=(EndAttachment(facts.caller.session or "", facts.now),))
            # So that the next session knows if this one has merged its branch.
            cwd = facts.caller.cwd
            return outcome + on_delivery(CheckBranches(cwd)) if facts.tranche and cwd else outcome
    assert_never(event)


def handover_due(event: Event, facts: Facts) -> Occasion | None:
    """Decide whether a hand-over is due, and on which occasion. Gathering and the rules both go by this."""
    match event:
        case Started():
            return "compaction" if facts.lacks_handover_after_summary else event.source
        case Prompted() | ToolFinished():
            return turns.handover_due(event, facts)
        case Compacted() if event.is_late and not facts.notes:
            return "compaction" if facts.is_summary_bare else None
        case Compacted():
            return None if facts.held_tag else "compaction"
        case ModelCalled():
            return pinning.handover_due(event, facts)
    return None
