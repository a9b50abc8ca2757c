"""A session's beginning: which tranche it joins by itself, and what it inherits when its id changes."""

from msgspec import structs

from workfaced.conversation.live_branch import Checkpoint
from workfaced.data.session_state import SessionState, Unattached
from workfaced.handover.compose import Occasion
from workfaced.handover.templates import render
from workfaced.notes.text import ago, how_old, listed, printable
from workfaced.notes.tranche import Tranche
from workfaced.session import delivery, notices
from workfaced.session.effects import Attach, CheckBranches, MarkNoticesTold, save_session
from workfaced.session.events import Started
from workfaced.session.facts import Arrival, Facts
from workfaced.session.outcome import NOTHING, Outcome, Routine, on_delivery, tell_owner
from workfaced.settings import Settings


def on_start(event: Started, facts: Facts, occasion: Occasion, held_tag: str) -> Outcome:
    outcome = delivery.deliver(facts, occasion, held_tag=held_tag)
    if facts.arrival:
        outcome += _arrive(event, facts, facts.arrival)
    if not facts.notes and facts.caller.session:
        outcome += on_delivery(delivery.begin_attachment(facts, "", is_headless=not event.is_interactive))
    if facts.arrival and facts.arrival.nearby and facts.caller.cwd:
        outcome += on_delivery(CheckBranches(facts.caller.cwd))
    # A mistake in the settings may be the very reason why the session is not attached.
    return outcome + tell_owner(*facts.health.setting_problems)


def on_fork(facts: Facts) -> Outcome:
    """Put a copy of a conversation on its parent's tranche. It has seen what the parent had."""
    session = facts.caller.session
    if not (session and facts.arrival and facts.arrival.earlier):
        return NOTHING
    tranche = facts.arrival.earlier
    parent = facts.arrival.earlier_state
    # It may have left the parent's branch anywhere. With a position that no message has, the next look finds where.
    checkpoint = Checkpoint(position="the parent's end", time=facts.now, checked_at=facts.now)
    told = {name: getattr(parent, name) for name in ("seen", "cursor", "sent_copies", "told_at")}
    inherited = save_session(session, tranche.id, checkpoint=checkpoint, **told)
    return Outcome(write_now=(Attach(session, tranche), inherited, delivery.begin_attachment(facts, tranche.id)))


def without_a_marker(outcome: Outcome, reason: str) -> Outcome:
    """Change the outcome of an event that was to attach its session, and could not."""
    _, rest = outcome.split_promised()
    told = notices.tell_both(f"{reason} It can read the notes, but cannot keep them up to date.")
    return structs.replace(rest, for_owner=()) + told


def tranche_to_join(event: Started, arrival: Arrival, state: SessionState, settings: Settings) -> Tranche | None:
    """Return the tranche that a new session attaches to without being told to."""
    if _follows_earlier(event, arrival, settings):
        return arrival.earlier
    if not _may_attach_by_cwd(event, arrival, state):
        return None
    if arrival.assigned:
        return arrival.assigned
    if len(arrival.nearby) != 1 or not arrival.nearby[0].is_same_branch or arrival.nearby[0].has_ended:
        return None
    nearby = arrival.nearby[0]
    if settings.follow_branch is not None:
        return nearby.tranche if settings.follow_branch else None
    is_kept_clean = event.source == "clear" and settings.follow_clear is False
    is_wanted = event.is_interactive and arrival.is_on_a_side_branch and not is_kept_clean
    return nearby.tranche if is_wanted and nearby.is_own and not nearby.is_foreign else None


def _arrive(event: Started, facts: Facts, arrival: Arrival) -> Outcome:
    """Attach the session if it is to be attached, and tell the owner how things stand."""
    tranche = tranche_to_join(event, arrival, facts.state, facts.settings)
    if tranche:
        attach = Outcome(write_now=(Attach(facts.caller.session or "", tranche),))
        if _follows_earlier(event, arrival, facts.settings):
            return attach
        if not arrival.assigned and facts.settings.follow_branch is None:
            detach = f"{facts.caller.host.command_prefix}detach"
            return attach + tell_owner(f"Attached to {tranche.name}, the tranche of this branch. {detach} leaves it.")
        cause = arrival.assigned_by if arrival.assigned else "the setting follow_branch"
        return attach + tell_owner(f"Attached to {tranche.name}, by {cause}.")

    if event.source == "branch" or arrival.has_marker:
        return NOTHING
    if _was_detached_on_purpose(event, arrival, facts.state):
        return facts.remember(unattached=Unattached(is_by_choice=True))
    if arrival.error:
        return notices.tell_both(f"This session is not attached, and has no notes. {arrival.error}")
    return (
        tell_owner(_offer(facts, arrival)) + _tell_of_ended_branches(arrival) + _point_to_earlier_work(facts, arrival)
    )


def _tell_of_ended_branches(arrival: Arrival) -> Outcome:
    told = (MarkNoticesTold(tranche, (notice.key,)) for tranche, notice in arrival.notices)
    return tell_owner(*(printable(notice.text) for _, notice in arrival.notices)) + on_delivery(*told)


def _point_to_earlier_work(facts: Facts, arrival: Arrival) -> Outcome:
    """Say that it exists, and none of what it was: people open a new session to get a clean one."""
    host = facts.caller.host
    if arrival.earlier_work_at is None:
        return NOTHING
    when = ago(facts.now - arrival.earlier_work_at)
    # Beside the offer of a tranche, the owner has to choose between the two.
    which = "A session with no notes also" if arrival.nearby else "A session"
    outcome = tell_owner(
        Routine(f"{which} worked on this branch {when}. {host.command_prefix}resume hands over where it stopped.")
    )
    if not (host.tool or host.has_shell):
        return outcome
    verbs = {verb: f"{host.tool} {host.format_verb(verb)}".strip() for verb in ("resume", "search")}
    return outcome + Outcome(for_agent=render("earlier_work", when=when, **verbs))


def _offer(facts: Facts, arrival: Arrival) -> str:
    attach = f"{facts.caller.host.command_prefix}attach"
    if arrival.earlier:
        return f"This new session has no notes. {attach} {arrival.earlier.name} joins again."
    if not arrival.nearby:
        return ""
    names = []
    for nearby in arrival.nearby:
        details = filter(None, (how_old(facts.now - nearby.written_at), nearby.origin))
        names.append(f"{nearby.tranche.name} ({', '.join(details)})")
    command = f"{attach} NAME" if len(names) > 1 else attach
    return printable(f"Notes are kept here for {listed(names)}. {command} joins.")


def _follows_earlier(event: Started, arrival: Arrival, settings: Settings) -> bool:
    """Return whether the session takes its predecessor's tranche: always after a fork, and after /clear if set."""
    return arrival.earlier is not None and (event.source == "branch" or bool(settings.follow_clear))


def _may_attach_by_cwd(event: Started, arrival: Arrival, state: SessionState) -> bool:
    if event.source == "branch" or arrival.has_marker or arrival.error:
        return False
    return not _was_detached_on_purpose(event, arrival, state)


def _was_detached_on_purpose(event: Started, arrival: Arrival, state: SessionState) -> bool:
    """Return whether the owner detached this session, or the one that /clear has just replaced."""
    is_after_clear = event.source == "clear" and event.previous and not arrival.earlier
    return (arrival.earlier_state if is_after_clear else state).unattached.is_by_choice
