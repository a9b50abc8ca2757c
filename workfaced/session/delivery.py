"""Hands the notes over, and records that."""

from collections.abc import Iterator

from msgspec import structs

from workfaced.data import seen
from workfaced.data.attachment import WITHHELD, Attachment
from workfaced.data.receipt import Receipt
from workfaced.data.resumed import Resumed
from workfaced.data.session_state import SentCopy
from workfaced.handover.brief import Brief, BriefKept
from workfaced.handover.compose import Handover, Occasion
from workfaced.handover.templates import quote, render
from workfaced.notes.text import counted, stamp
from workfaced.session import notices, quoting, sharing, updates
from workfaced.session.composing import compose_handover, compose_without_notes, has_ignored_reminder
from workfaced.session.effects import (
    BeginAttachment,
    DismissStateNotice,
    MarkLeftOffTold,
    MarkLogLinesTold,
    SaveReceipt,
    save_record,
)
from workfaced.session.facts import Arrival, Facts, NotesSnapshot, UnreadableNotes
from workfaced.session.findings import DAMAGE
from workfaced.session.outcome import NOTHING, Outcome, Routine, on_delivery, tell_owner

# The tag that the reason is quoted in when the notes cannot be delivered.
UNDELIVERED = "undelivered"
_MOST_COPIES_REMEMBERED = 4


def deliver(
    facts: Facts, occasion: Occasion, brief: Brief | None = None, held_tag: str = "", room: int | None = None
) -> Outcome:
    """Give a session whatever it has to receive: its notes, or why it gets none; a brief; our own warnings."""
    match facts.notes:
        case NotesSnapshot() as snapshot:
            outcome = deliver_notes(facts, snapshot, occasion, brief, held_tag, room, tells_owner=True)
            outcome += tell_owner(*_about_the_notes(facts, snapshot))
            outcome += notices.tell_pending(facts)
        case UnreadableNotes(reason):
            text = render("undelivered", reason=quote(UNDELIVERED, facts.gate.clean(reason)))
            handover = compose_without_notes(facts, brief, text, room) if occasion == "compaction" else Handover(text)
            handover = structs.replace(handover, left_out="all: the notes could not be read")
            outcome = _with_receipt(facts, occasion, handover, brief)
            outcome += tell_owner(f"The notes were not delivered. {reason}")
        case None:
            outcome = _deliver_without_notes(facts, occasion, brief, room)
    if outcome.for_agent:
        outcome += tell_owner(*facts.health.warnings)
        if facts.health.has_state_notice:
            outcome += on_delivery(DismissStateNotice())
    return outcome


def deliver_earlier_session(facts: Facts) -> Outcome:
    """Give a session with no notes where the last one on its branch stopped."""
    return _with_receipt(facts, "resume", compose_without_notes(facts, None), None) + _record_as_resumed(facts)


def _deliver_without_notes(facts: Facts, occasion: Occasion, brief: Brief | None, room: int | None) -> Outcome:
    notice = notices.tell_unattached(facts)
    if occasion != "compaction":
        return notice
    handover = compose_without_notes(facts, brief, room=room)
    handover = structs.replace(handover, closing=notice.for_agent)
    outcome = _with_receipt(facts, occasion, handover, brief) + structs.replace(notice, for_agent="")
    parts = {
        "git's state": handover.checked,
        "a brief": handover.brief,
        "the working set": handover.working_set,
        "your messages": handover.messages,
    }
    if any(parts.values()):
        outcome = tell_owner(Routine(f"Restored {', '.join(name for name, text in parts.items() if text)}")) + outcome
    outcome += facts.remember(told_at=facts.now)
    return outcome if notice.for_owner else outcome + notices.suggest_start(facts)


def deliver_notes(
    facts: Facts,
    snapshot: NotesSnapshot,
    occasion: Occasion,
    brief: Brief | None = None,
    held_tag: str = "",
    room: int | None = None,
    tells_owner: bool = False,
) -> Outcome:
    """Send the notes, and record that their reader has seen them. Notes that it holds already are not repeated."""
    handover = compose_handover(facts, snapshot, occasion, brief, facts.caller.reaches_agent, room)
    token = facts.handover.token
    is_held = bool(held_tag) and held_tag == handover.tag == facts.state.seen.tag
    if is_held:
        text = render("unchanged", facts=handover.checked) if handover.checked else ""
        handover = Handover(text, hidden=handover.hidden, left_out=handover.left_out, tag=handover.tag)
        brief = None
        token = facts.state.cursor.token  # none has been announced now

    outcome = _with_receipt(facts, occasion, handover, brief) + quoting.tell_of_withheld(facts)
    synced_at = facts.handover.synced_at
    if synced_at and stamp(synced_at)[:10] < stamp(facts.now)[:10]:
        name = snapshot.tranche.name
        outcome += tell_owner(
            f"{name} was last synced on {stamp(synced_at)[:10]}. `workface sync {name}` in a terminal does it."
        )
    if tells_owner and not is_held:
        outcome = tell_owner(*_what_was_sent(facts, snapshot, occasion, handover)) + outcome
    if facts.caller.session:
        outcome += _record_as_seen(facts, snapshot, handover)
    if facts.caller.session and facts.caller.reaches_agent:
        outcome += _record_as_told(facts, snapshot, occasion, token, "" if is_held else handover.tag)
        outcome += _record_as_resumed(facts)
    return outcome


def begin_attachment(facts: Facts, tranche: str, is_headless: bool = False) -> BeginAttachment:
    caller = facts.caller
    arrival = facts.arrival or Arrival()
    attachment = Attachment(
        session=caller.session or "",
        tranche=tranche,
        host=caller.host.name,
        transcript=caller.transcript,
        pid=caller.pid,
        since=facts.now,
        worktree=facts.handover.worktree or arrival.worktree,
        name=facts.handover.session_name,
        is_headless=int(is_headless),
    )
    # Only a fork has the earlier session's messages.
    return BeginAttachment(attachment, arrival.earlier_session if arrival.is_fork else "")


def _what_was_sent(facts: Facts, snapshot: NotesSnapshot, occasion: Occasion, handover: Handover) -> Iterator[str]:
    curated = snapshot.curated
    parts = [counted(snapshot.notes.line_count - len(handover.hidden), "line")]
    own_notes = sum(not curated.is_note_omitted(note) for note in curated.owner_notes)
    if own_notes:
        parts.append(f"{own_notes} of your notes")
    if handover.brief:
        parts.append("a brief")
    verb = "Restored" if occasion in ("compaction", "resume") else "Handed over"
    left_out = f" ({handover.left_out})" if handover.left_out else ""
    yield Routine(f"{verb} {snapshot.tranche.name}: {', '.join(parts)}{left_out}")
    if has_ignored_reminder(facts, snapshot, occasion):
        yield "The agent was reminded to update the notes before this compaction, and did not."


def _about_the_notes(facts: Facts, snapshot: NotesSnapshot) -> Iterator[str]:
    """Yield what the owner should hear about the notes that have just been handed over."""
    if snapshot.read_error:
        yield f"{snapshot.read_error} Its last good version was handed over."
    yield from (finding.text for finding in facts.handover.findings if finding.kind in DAMAGE)
    if snapshot.are_omissions_unreadable:
        name = snapshot.tranche.name
        yield (
            f"Some omissions of {name} cannot be read, in state.db or in its folder, so the notes went without them. "
            f"Repair the damaged file there, or run `workface trust {name}` and omit the lines again."
        )


def _record_as_seen(facts: Facts, snapshot: NotesSnapshot, handover: Handover) -> Outcome:
    """Remember which sections the reader has been shown, so that its `set` may replace them."""
    sections = seen.after_handover(snapshot.notes, facts.handover.cwd, handover.hidden, handover.tag)
    outcome = facts.remember(seen=sections) if facts.caller.reaches_agent else facts.remember(seen_by_others=sections)
    if facts.handover.first_location:
        outcome += on_delivery(facts.handover.first_location)
    return outcome + Outcome(announces_change=True)


def _record_as_told(facts: Facts, snapshot: NotesSnapshot, occasion: Occasion, token: str, sent_tag: str) -> Outcome:
    """Record that the session is on the tranche, and start its updates from this version."""
    caller = facts.caller
    outcome = on_delivery(
        begin_attachment(facts, snapshot.tranche.id),
        *(MarkLeftOffTold(session, facts.now) for session in facts.handover.ended_sessions),
    )
    if facts.handover.withheld:
        outcome += on_delivery(MarkLeftOffTold(facts.handover.withheld.span.session, WITHHELD))
    if facts.handover.lost_log_lines:
        outcome += on_delivery(MarkLogLinesTold(facts.handover.lost_log_lines))
    # A shell may be a subagent's, which must not use up the main session's updates.
    may_be_subagent = occasion == "resume" and caller.surface == "shell" and facts.state.cursor.token
    cursor = updates.cursor_at(snapshot, token if facts.settings.updates else "")
    cursor = structs.replace(cursor, about_others=sharing.about_others(facts, snapshot))
    if not may_be_subagent:
        outcome += facts.remember(cursor=cursor)
    if sent_tag:
        copies = (SentCopy(sent_tag, facts.now, cursor), *facts.state.sent_copies)
        outcome += facts.remember(sent_copies=copies[:_MOST_COPIES_REMEMBERED])
    if occasion == "compaction":
        outcome += facts.remember(reminders=structs.replace(facts.state.reminders, written_at_when_reminded=None))
    return outcome


def _record_as_resumed(facts: Facts) -> Outcome:
    caller = facts.caller
    if not (facts.handover.is_earlier_session and caller.session and caller.reaches_agent) or caller.is_subagent:
        return NOTHING
    return on_delivery(save_record(Resumed.of(facts.handover.span), caller.session))


def _with_receipt(facts: Facts, occasion: Occasion, handover: Handover, brief: Brief | None) -> Outcome:
    text = handover.storable
    recipe = (
        quoting.recipe_for(facts, handover.spare) if facts.caller.host.pins_handover and text != handover.text else None
    )
    outcome = Outcome(for_agent=handover.text, storable_text=text, recipe=recipe)
    if not (text and facts.settings.receipts and facts.caller.session):
        return outcome if outcome.for_agent else NOTHING
    receipt = Receipt(
        time=facts.now,
        tranche=facts.tranche_id,
        session=facts.caller.session,
        occasion=occasion,
        route=facts.caller.host.route,
        brief_outcome=brief.outcome if brief else "",
        left_out=handover.left_out,
        brief=brief.text if isinstance(brief, BriefKept) else "",
        text=text,
    )
    return outcome + on_delivery(SaveReceipt(receipt))
