"""Hands the notes over, and keeps the receipt. Previews come from the same code as deliveries."""

from msgspec import Struct, structs

from workfaced.errors import Refusal
from workfaced.handover import brief as briefs
from workfaced.handover.brief import Brief, BriefKept
from workfaced.handover.compose import Circumstances, Handover, Occasion, compose, undelivered
from workfaced.handover.reminders import spell
from workfaced.handover.voice import paragraphs
from workfaced.notes.text import counted, units
from workfaced.operations import reality, sight
from workfaced.operations.context import Context
from workfaced.operations.workface import Workface
from workfaced.store.logged import LoggedLine
from workfaced.store.receipts import Receipt, Receipts


class Delivery(Struct, frozen=True):
    """Both are empty for a session that has nothing to receive."""

    for_agent: str = ""
    for_owner: tuple[str, ...] = ()


def prepare(workface: Workface, occasion: Occasion, brief: Brief | None = None) -> Handover:
    """The notes' part of a hand-over, leaving room for the brief. It changes nothing."""
    context = workface.context
    facts = []
    if occasion == "compaction" and workface.reminded.flush_found_written_at == workface.reading.written_at:
        facts.append("- You were reminded to update these notes before the compaction, and they were not written.")
    if lost := _untold_losses(workface):
        lines = counted(len(lost), "log line")
        facts.append(
            f"- An overwrite dropped {lines} from the file; {spell('recover', context.route)} restores the log."
        )
    facts += reality.as_lines(reality.examine(workface))
    about = Circumstances(
        name=workface.tranche.name,
        path=workface.tranche.path,
        age=workface.age,
        commits=workface.commits,
        route=context.route,
        facts=["Checked just now:", *facts] if facts else [],
    )
    ahead = briefs.for_agent(brief)
    return compose(workface.curated, about, reserved=units(ahead) + 2 if ahead else 0)


def deliver(context: Context, occasion: Occasion, brief: Brief | None = None) -> Delivery:
    """What the session is to be given. Notes that cannot be read become a line for the agent and one for the owner."""
    key, handover, failure = "", Handover("", frozenset(), ""), ""
    try:
        if tranche := context.attached():
            key = tranche.key
            handover = hand_over(Workface(context, tranche), occasion, brief)
    except Refusal as refusal:
        handover = Handover(undelivered(str(refusal)), frozenset(), "all: the notes could not be read")
        failure = f"The notes were not delivered. {refusal}"
    if not (text := paragraphs(briefs.for_agent(brief), handover.text)):
        return Delivery()
    keep_receipt(context, key, occasion, structs.replace(handover, text=text), brief)
    for_owner = tuple(filter(None, (failure, *context.warnings())))
    if context.services.database.notice():
        context.on_delivery.append(context.services.database.dismiss_notice)
    return Delivery(text, for_owner)


def hand_over(workface: Workface, occasion: Occasion, brief: Brief | None = None) -> Handover:
    """As `prepare`, and the session is on record as having seen it."""
    context = workface.context
    handover = prepare(workface, occasion, brief)
    context.remember(sight.after_handover(workface.tranche.key, workface.cwd, workface.notes, handover.hidden))
    if occasion == "compaction" and (sent := workface.reminded).flush_found_written_at is not None:
        context.remember(structs.replace(sent, flush_found_written_at=None))
    if context.session:
        context.on_delivery.append(lambda: workface.logged.mark_told(_untold_losses(workface)))
        context.has_changed_state = True
    return handover


def keep_receipt(
    context: Context, key: str, occasion: Occasion, handover: Handover, brief: Brief | None = None
) -> None:
    if not (context.settings.receipts and context.session):
        return
    outcome, kept = brief.outcome if brief else "", brief.text if isinstance(brief, BriefKept) else ""
    receipt = Receipt(
        0, context.now, key, context.session, occasion, context.route, outcome, handover.left_out, kept, handover.text
    )
    database = context.services.database
    context.on_delivery.append(lambda: database.later(lambda: Receipts(database).add(receipt)))


def _untold_losses(workface: Workface) -> list[LoggedLine]:
    return [line for line in workface.lost if not line.told]
