"""What is added to a conversation between compactions: updates, reminders and the owner's asks."""

from msgspec import structs

from workfaced.data.session_state import Reminders, SessionState
from workfaced.gate import NO_OMISSIONS, excerpt
from workfaced.handover.compose import MAX_UNITS, Occasion
from workfaced.handover.templates import paragraphs, quote, render
from workfaced.notes import rewording
from workfaced.notes.choices import Item
from workfaced.notes.curated import Curated
from workfaced.notes.document import ENTRY_BUDGET, LINE_BUDGET
from workfaced.notes.mark import OWNER_MARK
from workfaced.notes.text import utf16_len
from workfaced.safe_text import SafeText
from workfaced.session import delivery, notices, updates
from workfaced.session.effects import DropAsks, SetVersionAuthor
from workfaced.session.events import Fill, ToolFinished, Turn
from workfaced.session.facts import Facts, NotesSnapshot, UnreadableNotes
from workfaced.session.outcome import NOTHING, Outcome, on_delivery
from workfaced.settings import Settings

FLUSH_SHARE = 0.8
# For the lines that the owner points at, and for the owner's notes to a subagent; in UTF-16 units.
_MOST_QUOTED = 8000


def compaction_threshold(settings: Settings, hosts_own: int | None) -> int:
    """Return the fill at which the session compacts, or 0 if that is unknown. The owner's setting wins."""
    return settings.compact_threshold or max(hosts_own or 0, 0)


def is_owed_notes(event: Turn, state: SessionState) -> bool:
    """Return whether a hand-over is still owed, and no compaction has brought one meanwhile."""
    return event.is_owed_notes and not state.seen.tag


def handover_due(event: Turn, facts: Facts) -> Occasion | None:
    """Return the occasion for a hand-over, if the model is about to be called without the notes."""
    if is_owed_notes(event, facts.state):
        return "attach"
    if facts.is_summary_bare:
        return "compaction"
    if not facts.live_branch or facts.held_tag or facts.caller.host.pins_handover:
        return None
    if facts.lacks_handover_after_summary:
        return "compaction"
    return "resume" if facts.state.seen.tag else "attach"


def on_turn(event: Turn, facts: Facts, occasion: Occasion | None) -> Outcome:
    """Decide what goes with a prompt, or with a tool's result."""
    if occasion:
        outcome = delivery.deliver(facts, occasion, room=event.room if isinstance(event, ToolFinished) else None)
        return outcome + _asks(facts, facts.snapshot) if facts.snapshot and not _is_full(outcome) else outcome
    outcome = _between_handovers(facts)
    return outcome + facts.remember(told_at=facts.now) if outcome.for_agent else outcome


def _is_full(outcome: Outcome) -> bool:
    """Return whether the owner's asks must wait for the next prompt."""
    return utf16_len(outcome.for_agent) > MAX_UNITS - _MOST_QUOTED


def _between_handovers(facts: Facts) -> Outcome:
    outcome = NOTHING
    if facts.state.pending_text:
        outcome = Outcome(for_agent=SafeText(facts.state.pending_text)) + facts.remember(pending_text="")
    match facts.notes:
        case NotesSnapshot() as snapshot:
            outcome += _after_own_edit(facts, snapshot)
            outcome += updates.update(facts, snapshot)
            outcome += _asks(facts, snapshot)
            outcome += _reminders(facts, snapshot)
            return outcome + notices.tell_pending(facts) if facts.health.can_save else outcome
        case UnreadableNotes(reason, tranche) if tranche:
            return outcome + _report_error(facts, reason)
    return outcome + notices.tell_unattached(facts)


def on_subagent_start(facts: Facts) -> Outcome:
    snapshot = facts.snapshot
    if not snapshot:
        return NOTHING
    host = facts.caller.host
    text = render(
        "subagent",
        path=snapshot.tranche.path,
        # In a shell, `resume` would count as the main session's.
        resume=host.format_verb("resume" if host.tool else "show"),
        search=host.format_verb("search"),
        notes=_owner_notes_for_subagent(snapshot.curated),
    )
    return Outcome(for_agent=text)


def _owner_notes_for_subagent(curated: Curated) -> SafeText:
    marked = [
        NO_OMISSIONS.clean(note) + OWNER_MARK for note in curated.owner_notes if not curated.is_note_omitted(note)
    ]
    while utf16_len("\n".join(marked)) > _MOST_QUOTED:
        del marked[0]
    unverified = [note for note in curated.choices.unverified_notes if not curated.is_note_omitted(note)]

    lines = [""]
    if marked:
        lines += ["The owner's own notes on it:", quote("owner", SafeText("\n".join(marked)))]
    if unverified:
        quoted = quote("unverified", NO_OMISSIONS.clean("\n".join(unverified)).shortened(_MOST_QUOTED))
        lines.append(render("unverified", notes=quoted))
    return SafeText("\n".join(lines))


def _report_error(facts: Facts, reason: str) -> Outcome:
    """Say once that the notes cannot be read, to a session that has had them."""
    cursor = facts.state.cursor
    if not cursor.digest or cursor.reported_error:
        return NOTHING
    return notices.tell_both(reason) + facts.remember(cursor=structs.replace(cursor, reported_error=reason))


def _after_own_edit(facts: Facts, snapshot: NotesSnapshot) -> Outcome:
    if not (facts.turn.is_own_edit and facts.caller.session):
        return NOTHING
    credit = SetVersionAuthor(snapshot.tranche.id, snapshot.notes.digest, facts.caller.session)
    versions = facts.turn.versions
    warning = rewording.warning_for_writer(versions[-2].curated, snapshot.curated) if len(versions) > 1 else ""
    return Outcome(for_agent=warning and render("notice", text=warning), write_now=(credit,))


def _reminders(facts: Facts, snapshot: NotesSnapshot) -> Outcome:
    format_verb = facts.caller.host.format_verb
    path = snapshot.tranche.path
    before = facts.state.reminders
    outcome = NOTHING

    written_at_when_reminded = before.written_at_when_reminded
    if written_at_when_reminded is None and _calls_for_flush(facts.turn.fill, facts.settings):
        written_at_when_reminded = snapshot.written_at
        outcome += Outcome(for_agent=render("flush", path=path, set=format_verb("set"), log=format_verb("log")))

    over_lines = snapshot.notes.line_count > LINE_BUDGET
    over_entries = len(snapshot.notes.entries) > ENTRY_BUDGET
    if (over_lines and not before.over_lines) or (over_entries and not before.over_entries):
        budgets = {"line_budget": LINE_BUDGET, "entry_budget": ENTRY_BUDGET}
        text = render("trim", path=path, size=snapshot.size, archive=format_verb("archive"), **budgets)
        outcome += Outcome(for_agent=text)
    return outcome + facts.remember(reminders=Reminders(written_at_when_reminded, over_lines, over_entries))


def _calls_for_flush(fill: Fill | None, settings: Settings) -> bool:
    if not fill:
        return False
    threshold = compaction_threshold(settings, fill.threshold)
    # At the threshold itself the reminder would arrive after the compaction.
    return FLUSH_SHARE * threshold <= fill.tokens < threshold


def _asks(facts: Facts, snapshot: NotesSnapshot) -> Outcome:
    items = facts.turn.asks
    if not items:
        return NOTHING
    share = max(_MOST_QUOTED // len(items) - 1, 1)
    lines = paragraphs(*(_asked_text(snapshot.curated, item).shortened(share) for item in items), between="\n")
    text = render("ask", name=snapshot.tranche.name, lines=quote("asked", lines))
    dropped = DropAsks(snapshot.tranche.id, facts.caller.session or "", items)
    return Outcome(for_agent=text, announces_change=True) + on_delivery(dropped)


def _asked_text(curated: Curated, item: Item) -> SafeText:
    lines = curated.lines_of(item)
    if not lines:
        return NO_OMISSIONS.clean(f"(no longer in the notes) {item.line or item.section}")
    # To point at an omitted line is to ask for it; to point at its section is not.
    if lines[0] in curated.omitted:
        return NO_OMISSIONS.clean(curated.notes.text_of(lines))
    return excerpt(curated, lines).trimmed("\n")
