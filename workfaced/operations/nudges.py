"""What is added to a conversation between compactions: reminders, and the owner's asks."""

from collections.abc import Callable
from functools import partial

from workfaced.handover import reminders
from workfaced.handover.reminders import Fill
from workfaced.handover.voice import paragraphs, quote, say
from workfaced.notes.curated import Curated, Item
from workfaced.notes.mark import defuse
from workfaced.notes.text import shorten
from workfaced.operations.context import Context
from workfaced.operations.workface import Workface, attached_workface

_MAX_ASK_UNITS = 8000


def nudges(context: Context, measure_fill: Callable[[], Fill | None], with_asks: bool) -> str:
    if not (workface := attached_workface(context)):
        return ""
    path, before = defuse(workface.tranche.path), workface.reminded
    fill = measure_fill() if before.flush_found_written_at is None else None
    sent, flush = reminders.flush(before, fill, path, workface.reading.written_at, context.route)
    sent, trim = reminders.trim(sent, workface.notes, path, context.route)
    if sent != before:
        context.remember(sent)
    return paragraphs(_asks(workface) if with_asks else "", flush, trim)


def _asks(workface: Workface) -> str:
    context = workface.context
    if not (context.session and (items := workface.choices.asks(context.session))):
        return ""
    for item in items:
        drop = partial(workface.choices.drop_ask, context.session, item)
        context.on_delivery.append(partial(context.services.database.later, drop))
    context.has_changed_state = True
    share = _MAX_ASK_UNITS // len(items)
    lines = "\n".join(shorten(_asked_text(workface.curated, item), max(share - 1, 1)) for item in items)
    return say("ask", name=defuse(workface.tranche.name), lines=quote("asked", lines))


def _asked_text(curated: Curated, item: Item) -> str:
    if not (lines := curated.lines_of(item)):
        return defuse(f"(no longer in the notes) {item.line or item.section}")
    # To point at an omitted line is to ask for it; to point at its section is not.
    return (
        "\n".join(curated.defused[index] for index in lines) if lines[0] in curated.omitted else curated.visible(lines)
    )
