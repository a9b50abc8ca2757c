"""Hands the notes over. A preview comes from the same code as a delivery."""

import shlex
from collections.abc import Iterator

from msgspec import structs

from workfaced.handover import brief as briefs
from workfaced.handover.brief import Brief, BriefKept
from workfaced.handover.compose import MAX_UNITS, Handover, Occasion, compose
from workfaced.handover.placeholders import is_skeleton
from workfaced.handover.quotes import PLACEHOLDER
from workfaced.handover.templates import paragraphs, quote, render
from workfaced.notes.document import ENTRY_BUDGET, LINE_BUDGET
from workfaced.notes.text import ago, counted, stamp, utf16_len
from workfaced.session import notices, quoting, seen, updates
from workfaced.session.effects import (
    BeginAttachment,
    DismissStateNotice,
    MarkLeftOffTold,
    MarkLogLinesTold,
    Receipt,
    SaveLocation,
    SaveReceipt,
)
from workfaced.session.facts import Facts, NotesSnapshot, UnreadableNotes
from workfaced.session.findings import DAMAGE, format_findings
from workfaced.session.outcome import NOTHING, Outcome, on_delivery, tell_owner
from workfaced.session.state import SentCopy

# The tag that the reason is quoted in when the notes cannot be delivered.
UNDELIVERED = "undelivered"
_CLOCK_SLACK_SECONDS = 120
_MOST_COPIES_REMEMBERED = 4


def deliver(
    facts: Facts, occasion: Occasion, brief: Brief | None = None, held_tag: str = "", room: int | None = None
) -> Outcome:
    """Give a session whatever it has to receive: its notes, or why it gets none; a brief; our own warnings."""
    match facts.notes:
        case NotesSnapshot() as snapshot:
            outcome = deliver_notes(facts, snapshot, occasion, brief, held_tag, room)
            outcome += tell_owner(*_about_the_notes(facts, snapshot))
            outcome += notices.tell_pending(facts)
        case UnreadableNotes(reason):
            text = render("undelivered", reason=quote(UNDELIVERED, reason))
            outcome = _with_receipt(facts, occasion, Handover(text, left_out="all: the notes could not be read"), brief)
            outcome += tell_owner(f"The notes were not delivered. {reason}")
        case None:
            notice = notices.tell_unattached(facts)
            outcome = _with_receipt(facts, occasion, Handover(notice.for_agent), brief)
            outcome += structs.replace(notice, for_agent="")
            if occasion == "compaction" and not notice.for_owner:
                outcome += notices.suggest_start(facts)

    if outcome.for_agent:
        outcome += tell_owner(*facts.health.warnings)
        if facts.health.has_state_notice:
            outcome += on_delivery(DismissStateNotice())
    return outcome


def deliver_notes(
    facts: Facts,
    snapshot: NotesSnapshot,
    occasion: Occasion,
    brief: Brief | None = None,
    held_tag: str = "",
    room: int | None = None,
) -> Outcome:
    """Send the notes, and record that their reader has seen them. Notes that it holds already are not repeated."""
    handover = compose_handover(facts, snapshot, occasion, brief, facts.caller.reaches_agent, room)
    token = facts.handover.token
    is_held = bool(held_tag) and held_tag == handover.tag == facts.state.seen.tag
    if is_held:
        text = render("unchanged", facts=handover.checked) if handover.checked else ""
        handover = structs.replace(handover, text=text, quoted="")
        brief = None
        token = facts.state.cursor.token  # none has been announced now

    outcome = _with_receipt(facts, occasion, handover, brief)
    if facts.caller.session:
        outcome += _record_as_seen(facts, snapshot, handover)
    if facts.caller.session and facts.caller.reaches_agent:
        outcome += _record_as_told(facts, snapshot, occasion, token, "" if is_held else handover.tag)
    return outcome


def compose_handover(
    facts: Facts,
    snapshot: NotesSnapshot,
    occasion: Occasion,
    brief: Brief | None = None,
    with_quotes: bool = False,
    room: int | None = None,
) -> Handover:
    """Compose the notes' part of a hand-over, leaving room for the brief. `room` is for a route that has less."""
    brief_text = briefs.for_agent(brief)
    reserved = utf16_len(brief_text) + 2 if brief_text else 0
    if room:
        reserved += MAX_UNITS - room
    findings = [finding for finding in facts.handover.findings if finding.kind != "skeleton"]  # the opening says that
    checked = [*_warnings_for_agent(facts, snapshot, occasion), *format_findings(findings)]
    handover = compose(snapshot.curated, _opening(facts, snapshot, occasion), checked, reserved)
    if not with_quotes:
        return handover
    return structs.replace(handover, quoted=quoting.for_occasion(facts, snapshot, occasion, handover.spare))


def preview(facts: Facts, snapshot: NotesSnapshot) -> str:
    handover = compose_handover(facts, snapshot, "compaction", with_quotes=True)
    return paragraphs(handover.text, handover.quoted)


def _opening(facts: Facts, snapshot: NotesSnapshot, occasion: Occasion) -> str:
    lines = counted(snapshot.notes.line_count, "line")
    opening = render(
        "handover",
        name=snapshot.tranche.name,
        path=snapshot.tranche.path,
        condition=f"{lines}, written {_when_written(snapshot, facts.now)}, {facts.handover.commits}",
        means=_means(facts),
        line_budget=LINE_BUDGET,
        entry_budget=ENTRY_BUDGET,
    )
    if snapshot.read_error:
        last_good = render("last_good", when=stamp(snapshot.written_at), reason=snapshot.read_error)
        opening = paragraphs(opening, last_good, between="\n")
    if is_skeleton(snapshot.notes) and occasion != "reading":
        opening = paragraphs(opening, render("skeleton_request"))
    if facts.settings.updates and facts.caller.session and occasion != "reading":
        opening = paragraphs(opening, render("token", token=facts.handover.token))
    return opening


def _means(facts: Facts) -> str:
    """Say how this session can write its notes."""
    host = facts.caller.host
    if host.tool:
        return render("means_tool", tool=host.tool)
    if not host.has_shell:
        return render("means_none")
    path = facts.handover.cli_off_path
    return paragraphs(render("means_shell"), render("means_path", path=shlex.quote(path)) if path else "", between=" ")


def _when_written(snapshot: NotesSnapshot, now: float) -> str:
    if snapshot.written_at > now + _CLOCK_SLACK_SECONDS:
        return "at an unknown time, since the file's is ahead of the clock"
    return ago(snapshot.age_seconds(now))


def _warnings_for_agent(facts: Facts, snapshot: NotesSnapshot, occasion: Occasion) -> Iterator[str]:
    if snapshot.are_omissions_unreadable:
        yield "- The owner's omissions could not be read, so they were not applied. Tell the owner."
    if occasion == "compaction" and facts.state.reminders.written_at_when_reminded == snapshot.written_at:
        yield "- You were reminded to update these notes before the compaction, and they were not written."
    if facts.handover.lost_log_lines:
        lost = counted(len(facts.handover.lost_log_lines), "log line")
        recover = facts.caller.host.format_verb("recover")
        yield f"- An overwrite dropped {lost} from the file; {recover} restores the log."


def _about_the_notes(facts: Facts, snapshot: NotesSnapshot) -> Iterator[str]:
    """Yield what the owner should hear about the notes that have just been handed over."""
    if snapshot.read_error:
        yield f"{snapshot.read_error} Its last good version was handed over."
    yield from (finding.text for finding in facts.handover.findings if finding.kind in DAMAGE)
    if snapshot.are_omissions_unreadable:
        name = snapshot.tranche.name
        yield (
            f"Neither state.db nor the folder of {name} gave your omissions, so the notes went without them. "
            f"Mend its .workface.json, or run `workface trust {name}` and omit the lines again."
        )


def _record_as_seen(facts: Facts, snapshot: NotesSnapshot, handover: Handover) -> Outcome:
    """Remember which sections the reader has been shown, so that its `set` may replace them."""
    sections = seen.after_handover(snapshot.notes, facts.handover.cwd, handover.hidden, handover.tag)
    outcome = facts.remember(seen=sections) if facts.caller.reaches_agent else facts.remember(seen_by_others=sections)
    if facts.handover.first_location:
        outcome += on_delivery(SaveLocation(snapshot.tranche.id, facts.handover.first_location))
    return outcome + Outcome(announces_change=True)


def _record_as_told(facts: Facts, snapshot: NotesSnapshot, occasion: Occasion, token: str, sent_tag: str) -> Outcome:
    """Record that the session is on the tranche, and start its updates from this version."""
    caller = facts.caller
    outcome = on_delivery(
        BeginAttachment(
            caller.session or "", snapshot.tranche.id, caller.host.name, caller.transcript, caller.pid, facts.now
        ),
        *(MarkLeftOffTold(session, facts.now) for session in facts.handover.ended_sessions),
    )
    if facts.handover.lost_log_lines:
        outcome += on_delivery(MarkLogLinesTold(facts.handover.lost_log_lines))
    # A shell may be a subagent's, which must not use up the main session's updates.
    may_be_subagent = occasion == "resume" and caller.surface == "shell" and facts.state.cursor.token
    cursor = updates.cursor_at(snapshot, token if facts.settings.updates else "")
    if not may_be_subagent:
        outcome += facts.remember(cursor=cursor)
    if sent_tag:
        copies = (SentCopy(sent_tag, facts.now, cursor), *facts.state.sent_copies)
        outcome += facts.remember(sent_copies=copies[:_MOST_COPIES_REMEMBERED])
    if occasion == "compaction":
        outcome += facts.remember(reminders=structs.replace(facts.state.reminders, written_at_when_reminded=None))
    return outcome


def _with_receipt(facts: Facts, occasion: Occasion, handover: Handover, brief: Brief | None) -> Outcome:
    text = paragraphs(briefs.for_agent(brief), handover.text)
    outcome = Outcome(for_agent=paragraphs(text, handover.quoted), quoted=handover.quoted)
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
        text=paragraphs(text, PLACEHOLDER if handover.quoted else ""),
    )
    return outcome + on_delivery(SaveReceipt(receipt))
