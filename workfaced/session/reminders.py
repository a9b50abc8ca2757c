"""What is added to a conversation between compactions: updates, reminders and the owner's asks."""

import os
from collections.abc import Callable, Iterable
from functools import partial

from msgspec import Struct, structs

from workfaced.errors import Refusal
from workfaced.handover.gate import SafeText, excerpt, sanitize
from workfaced.handover.templates import paragraphs, quote, render
from workfaced.notes.choices import Item
from workfaced.notes.curated import Curated
from workfaced.notes.document import ENTRY_BUDGET, LINE_BUDGET
from workfaced.notes.mark import OWNER_MARK
from workfaced.notes.text import shorten, utf16_len
from workfaced.session import notices, owner_notices
from workfaced.session.context import Context
from workfaced.session.delivery import Delivery, Reminded
from workfaced.session.updates import Told, update
from workfaced.session.workface import Workface

FLUSH_SHARE = 0.8
# Later than this, the version on disk may be someone else's. An echo does less harm than a lost update.
_OWN_EDIT_SECONDS = 3
_MAX_ASK_UNITS = 8000


class Fill(Struct, frozen=True):
    tokens: int
    threshold: int

    @property
    def calls_for_flush(self) -> bool:
        # At the threshold itself the reminder would arrive after the compaction.
        return FLUSH_SHARE <= self.tokens / self.threshold < 1


def at_turn(context: Context, fill: Callable[[], Fill | None], with_asks: bool, edited: Iterable[str] = ()) -> Delivery:
    """What goes with a prompt or a tool's result. `edited` are the paths that the tool has succeeded in writing."""
    if not (tranche := context.attached_quietly()):
        notice = notices.take(context)
        return Delivery(render("notice", text=notice), (notice,)) if notice else Delivery()
    try:
        workface = Workface(context, tranche)
    except Refusal as refusal:
        told = context.services.records.get(Told, context.session)
        if told.tranche != tranche.id or told.trouble:
            return Delivery()
        context.remember(structs.replace(told, trouble=str(refusal)))
        return Delivery(render("notice", text=str(refusal)), (str(refusal),))
    real = os.path.realpath
    is_own_edit = workface.age_seconds < _OWN_EDIT_SECONDS and any(
        real(os.path.join(context.cwd or "/", path)) == real(tranche.path) for path in edited if "\0" not in path
    )
    # What cannot be marked as told would come again with every tool call.
    for_owner = [] if context.services.database.problem else owner_notices.take(workface)
    return Delivery(paragraphs(update(workface, is_own_edit), _remind(workface, fill, with_asks)), tuple(for_owner))


def for_subagent(context: Context) -> str:
    if not (workface := Workface.attached(context)):
        return ""
    curated = workface.curated
    shown = [note for note in curated.owner_notes if not curated.is_note_omitted(note)]
    while utf16_len(marked := "\n".join(sanitize(note) + OWNER_MARK for note in shown)) > _MAX_ASK_UNITS:
        del shown[0]
    notes = SafeText(f"\nThe owner's own notes on it:\n{quote('owner', SafeText(marked))}" if marked else "")
    unverified = [note for note in curated.choices.unverified_notes if not curated.is_note_omitted(note)]
    if unverified:
        quoted = quote("unverified", shorten(sanitize("\n".join(unverified)), _MAX_ASK_UNITS))
        notes = SafeText(f"{notes}\n{render('unverified', notes=quoted)}")
    spell = context.host.spell  # in a shell, `resume` would count as the main session's
    return render(
        "subagent",
        path=workface.tranche.path,
        resume=spell("resume" if context.host.tool else "show"),
        search=spell("search"),
        notes=notes,
    )


def _remind(workface: Workface, fill: Callable[[], Fill | None], with_asks: bool) -> str:
    notes, path, spell = workface.notes, workface.tranche.path, workface.context.host.spell
    before, texts = workface.record(Reminded), [_asks(workface)] if with_asks else []
    now = structs.replace(
        before, over_lines=notes.line_count > LINE_BUDGET, over_entries=len(notes.entries) > ENTRY_BUDGET
    )
    if before.flush_found_written_at is None and (measured := fill()) and measured.calls_for_flush:
        now = structs.replace(now, flush_found_written_at=workface.reading.written_at)
        texts.append(render("flush", path=path, set=spell("set"), log=spell("log")))
    if now.over_lines > before.over_lines or now.over_entries > before.over_entries:
        budgets = {"line_budget": LINE_BUDGET, "entry_budget": ENTRY_BUDGET}
        texts.append(render("trim", path=path, size=workface.size, archive=spell("archive"), **budgets))
    if now != before:
        workface.context.remember(now)
    return paragraphs(*texts)


def _asks(workface: Workface) -> str:
    context = workface.context
    if not (context.session and (items := workface.asks.of(context.session))):
        return ""
    for item in items:
        drop = partial(workface.asks.drop, context.session, item)
        context.on_delivery.append(partial(context.services.database.later, drop))
    context.has_changed_state = True
    share = _MAX_ASK_UNITS // len(items)
    lines = "\n".join(shorten(_asked_text(workface.curated, item), max(share - 1, 1)) for item in items)
    return render("ask", name=workface.tranche.name, lines=quote("asked", lines))


def _asked_text(curated: Curated, item: Item) -> str:
    if not (lines := curated.lines_of(item)):
        return f"(no longer in the notes) {item.line or item.section}"
    # To point at an omitted line is to ask for it; to point at its section is not.
    return curated.notes.text_of(lines) if lines[0] in curated.omitted else excerpt(curated, lines).strip("\n")
