"""Keeps the notes on the live branch, whatever the owner rewinds, edits or forks."""

from msgspec import structs

from workfaced.conversation.live_branch import Checkpoint, Survey
from workfaced.data.session_state import Reminders, SessionState
from workfaced.handover.templates import quote, render
from workfaced.notes.text import counted
from workfaced.session import pinning
from workfaced.session.effects import save_session
from workfaced.session.events import Compacted, Event, Prompted, Started, ToolFinished
from workfaced.session.facts import Facts
from workfaced.session.outcome import NOTHING, Outcome, on_delivery, tell_owner

_MOST_QUOTED = 1500


def needs_survey(event: Event, state: SessionState, is_pinned: bool) -> bool:
    """Return whether the branch may have changed behind our back. After a plain tool call it cannot have."""
    match event:
        case Prompted():
            return True
        case Started():
            return event.source in ("resume", "branch") and not is_pinned
        case Compacted():
            return event.is_late
        case ToolFinished():
            return state.checkpoint.is_provisional
    return False


def sent_tags(state: SessionState) -> list[str]:
    """Return the tags by which the session's copies of these notes are known, the newest first."""
    tags = (state.seen.tag, *(copy.tag for copy in state.sent_copies), state.checkpoint.held_tag)
    return list(filter(None, tags))


def held_tag(event: Event, state: SessionState, survey: Survey, is_pinned: bool) -> str:
    """Return the tag of the copy that the model will have without our doing anything."""
    if is_pinned:
        standing = tuple(pin for pin in state.pins if not any(gap.covers(pin.version) for gap in survey.gaps))
        # A gap may take the last summary's hand-over with it. Updates then start again from the copy before.
        earlier = pinning.latest_tag(standing) if survey.gaps else ""
        return pinning.held_tag(structs.replace(state, pins=standing)) or earlier
    if isinstance(event, Prompted) and event.seems_rewound:
        return ""
    if isinstance(event, Prompted | ToolFinished) and _is_on_its_way(state, survey):
        return state.seen.tag or state.checkpoint.held_tag
    # Updates can start again only from a copy whose cursor we still have.
    if _has_lost_something(state, survey) and all(copy.tag != survey.held_tag for copy in state.sent_copies):
        return ""
    return survey.held_tag


def rewound(state: SessionState, survey: Survey, held: str) -> SessionState:
    """Return what the session still knows, now that it has lost what it was told in the turns that were taken back."""
    if not survey.gaps:
        return state
    state = structs.replace(state, next_brief=None)
    if not _has_lost_something(state, survey):
        return state
    cursor = next((copy.cursor for copy in state.sent_copies if copy.tag == held), state.cursor)
    return structs.replace(state, cursor=cursor, reminders=Reminders())


def after_survey(event: Event, facts: Facts) -> Outcome:
    """Say what has been taken back, and note how far the branch has been read."""
    branch = facts.live_branch
    if not branch:
        return NOTHING
    survey = branch.survey
    checkpoint = Checkpoint(survey.position, survey.time, survey.held_tag, facts.now)
    if isinstance(event, Prompted) and event.position:
        checkpoint = structs.replace(checkpoint, position=event.position, time=event.time or facts.now)
    if not survey.position:  # with no transcript to go by, our record is all that there is
        checkpoint = structs.replace(checkpoint, held_tag=branch.held_tag)
    elif isinstance(event, Prompted):
        checkpoint = structs.replace(checkpoint, is_provisional=event.may_be_rewound)
    elif isinstance(event, ToolFinished) and survey.position == facts.state.checkpoint.position:
        return NOTHING  # the host has yet to write the prompt down
    return _tell_of_retracted(facts) + facts.remember(checkpoint=checkpoint)


def save_rewound(facts: Facts) -> Outcome:
    """Save the fields that `rewound` has set back. Whatever else the event saves comes after this."""
    if not (facts.live_branch and facts.live_branch.survey.gaps and facts.caller.session):
        return NOTHING
    state = facts.state
    fields = {"cursor": state.cursor, "reminders": state.reminders, "next_brief": state.next_brief}
    return on_delivery(save_session(facts.caller.session, facts.tranche_id, **fields))


def _is_on_its_way(state: SessionState, survey: Survey) -> bool:
    """Return whether the last copy was sent so lately that the transcript need not show it yet."""
    sent_at = state.sent_copies[0].time if state.sent_copies else 0
    return survey.answered_at <= sent_at and not any(gap.covers(sent_at) for gap in survey.gaps)


def _has_lost_something(state: SessionState, survey: Survey) -> bool:
    # A pinned text goes with the message that it follows, which the host may have dated after our reply.
    anchors = (pin.after for pin in state.pins if pin.after)
    last_told_at = max(state.told_at, *(copy.time for copy in state.sent_copies), *anchors, 0)
    return any(gap.since < last_told_at for gap in survey.gaps)


def _tell_of_retracted(facts: Facts) -> Outcome:
    retracted = facts.live_branch.retracted if facts.live_branch else None
    snapshot = facts.snapshot
    if not (retracted and snapshot):
        return NOTHING
    rows = [*(f"- {line}" for line in retracted.removed), *(f"+ {line}" for line in retracted.added)]
    diff = quote("diff", snapshot.gate.clean("\n".join(rows)).shortened(_MOST_QUOTED))
    prefix = facts.caller.host.command_prefix
    way_back = f"`{prefix}history {retracted.first_version}` shows where that began"
    if retracted.can_be_undone:
        way_back = f"`{prefix}undo {retracted.first_version - 1}` reverts that"
    changed = (
        f"In the turns that you took back, the agent changed {counted(len(rows), 'line')} of {snapshot.tranche.name}"
    )
    return Outcome(for_agent=render("retracted", diff=diff)) + tell_owner(f"{changed}. {way_back}.")
