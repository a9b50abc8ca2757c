"""Hands the notes over, and keeps the receipt. Previews come from the same code as deliveries."""

from collections.abc import Iterator

from msgspec import Struct, structs

from workfaced.errors import Refusal
from workfaced.handover import brief as briefs
from workfaced.handover.brief import Brief, BriefKept
from workfaced.handover.compose import Handover, Occasion, compose
from workfaced.handover.quotes import PLACEHOLDER
from workfaced.handover.templates import paragraphs, render
from workfaced.notes.document import ENTRY_BUDGET, LINE_BUDGET
from workfaced.notes.text import ago, counted, stamp, utf16_len
from workfaced.session import conversation, notices, owner_notices, reality, sight, updates, visits
from workfaced.session.context import Context
from workfaced.session.workface import Workface
from workfaced.store.local.receipts import Receipt, Receipts
from workfaced.store.local.records import TrancheRecord
from workfaced.store.shared.folder_copy import FILE_NAME

_QUOTED_AT = {
    "compaction": conversation.own_words,
    "attach": conversation.left_off,
    "startup": conversation.left_off,
    "clear": conversation.left_off,
}


class Delivery(Struct, frozen=True):
    """Both are empty for a session that has nothing to receive."""

    for_agent: str = ""
    for_owner: tuple[str, ...] = ()


class Reminded(TrancheRecord, frozen=True):
    kind = "Reminded"

    # When the notes had last been written as the flush reminder went out; None until it does, in each cycle.
    flush_found_written_at: float | None = None
    over_lines: bool = False
    over_entries: bool = False


def deliver(context: Context, occasion: Occasion, brief: Brief | None = None, held: str = "") -> Delivery:
    """What the session is to be given. Notes that cannot be read become a line for the agent and one for the owner."""
    tranche, for_owner = None, []
    try:
        if tranche := context.attached():
            workface = Workface.or_last_good(context, tranche)
            text = hand_over(workface, occasion, brief, held)
            for_owner = [f"{workface.trouble} Its last good version was handed over."] * bool(workface.trouble)
            for_owner += [finding.text for finding in reality.damages(workface)]
            for_owner += owner_notices.take(workface)
            if workface.are_omissions_unreadable:
                for_owner.append(
                    f"Neither state.db nor {tranche.name}/{FILE_NAME} gave your omissions, so the notes went without "
                    f"them. Mend that file, or run `workface trust {tranche.name}` and omit the lines again."
                )
        else:
            for_owner = [*filter(None, [notices.take(context)])]
            text = _with_receipt(
                context, "", occasion, Handover(paragraphs(*(render("notice", text=n) for n in for_owner))), brief
            )
            for_owner = for_owner or notices.of_start(context, occasion == "compaction")
    except Refusal as refusal:
        notice = Handover(render("undelivered", reason=str(refusal)), left_out="all: the notes could not be read")
        text = _with_receipt(context, tranche.id if tranche else "", occasion, notice, brief)
        for_owner = [f"The notes were not delivered. {refusal}"]
    if text and context.services.database.notice():
        context.on_delivery.append(context.services.database.dismiss_notice)
    return Delivery(text, (*for_owner, *(context.warnings() if text else ())))


def hand_over(workface: Workface, occasion: Occasion, brief: Brief | None = None, held: str = "") -> str:
    """The hand-over, whose reader is then on record as having seen it. Notes that it holds already are not repeated."""
    context, token = workface.context, updates.token_for(workface.context)
    reaches_agent = context.is_agent or context.surface != "shell"
    handover = prepare(workface, occasion, brief, with_quotes=reaches_agent)
    if held and held == handover.tag == workface.sight.tag:
        handover = structs.replace(
            handover, text=handover.facts and render("unchanged", facts=handover.facts), quoted=""
        )
        brief, token = None, workface.record(updates.Told).token  # none has been announced now
    if session := context.session:
        seen = sight.after_handover(workface.notes, workface.tranche.id, workface.cwd, handover.hidden, handover.tag)
        context.on_delivery.append(lambda: context.services.records.put(sight.key_of(session, reaches_agent), seen))
        if reaches_agent:
            context.on_delivery.append(lambda: workface.logged.mark_told(workface.lost))
            context.on_delivery.append(lambda: visits.arrive(context, workface.tranche.id))
            # A shell may be a subagent's, which must not use up the main session's updates.
            if not (occasion == "resume" and context.surface == "shell" and workface.record(updates.Told).token):
                context.remember(updates.as_of_now(workface, token * context.settings.updates))
        if not workface.home:
            workface.move_home()
        context.has_changed_state = True
    if occasion == "compaction" and (sent := workface.record(Reminded)).flush_found_written_at is not None:
        context.remember(structs.replace(sent, flush_found_written_at=None))
    context.has_handed_over, context.quoted = True, handover.quoted
    return _with_receipt(context, workface.tranche.id, occasion, handover, brief)


def prepare(workface: Workface, occasion: Occasion, brief: Brief | None = None, with_quotes: bool = False) -> Handover:
    """The notes' part of a hand-over, leaving room for the brief. It changes nothing."""
    context, host = workface.context, workface.context.host
    lines = counted(workface.notes.line_count, "line")
    opening = render(
        "handover",
        name=workface.tranche.name,
        path=workface.tranche.path,
        condition=f"{lines}, written {ago(workface.age_seconds)}, {workface.commits}",
        means=render("means_tool", tool=host.tool) if host.tool else render("means_shell"),
        line_budget=LINE_BUDGET,
        entry_budget=ENTRY_BUDGET,
    )
    if workface.trouble:
        opening = paragraphs(
            opening, render("last_good", when=stamp(workface.reading.written_at), reason=workface.trouble), between="\n"
        )
    if context.settings.updates and context.session and occasion != "reading":
        opening = paragraphs(opening, render("token", token=updates.token_for(context)))
    reserved = utf16_len(ahead) + 2 if (ahead := briefs.for_agent(brief)) else 0
    facts = [*_facts(workface, occasion), *reality.as_lines(reality.examine(workface))]
    handover = compose(workface.curated, opening, facts, reserved)
    quote, spare = _QUOTED_AT.get(occasion), handover.spare - conversation.FRAME_UNITS
    if not (with_quotes and quote and spare >= 0):
        return handover
    return structs.replace(handover, quoted=quote(workface, min(spare, context.settings.own_words)))


def preview(workface: Workface) -> str:
    handover = prepare(workface, "compaction", with_quotes=True)
    return paragraphs(handover.text, handover.quoted)


def _facts(workface: Workface, occasion: Occasion) -> Iterator[str]:
    if workface.are_omissions_unreadable:
        yield "- The owner's omissions could not be read, so they were not applied. Tell the owner."
    if occasion == "compaction" and workface.record(Reminded).flush_found_written_at == workface.reading.written_at:
        yield "- You were reminded to update these notes before the compaction, and they were not written."
    if lost := sum(not line.told for line in workface.lost):
        recover = workface.context.host.spell("recover")
        yield f"- An overwrite dropped {counted(lost, 'log line')} from the file; {recover} restores the log."


def _with_receipt(context: Context, tranche: str, occasion: Occasion, handover: Handover, brief: Brief | None) -> str:
    text, database = paragraphs(briefs.for_agent(brief), handover.text), context.services.database
    if text and context.settings.receipts and context.session:
        outcome, kept = brief.outcome if brief else "", brief.text if isinstance(brief, BriefKept) else ""
        about = (context.now, tranche, context.session, occasion, context.host.route)
        receipt = Receipt(
            0, *about, outcome, handover.left_out, kept, paragraphs(text, handover.quoted and PLACEHOLDER)
        )
        context.on_delivery.append(lambda: database.later(lambda: Receipts(database).add(receipt)))
    return paragraphs(text, handover.quoted)
