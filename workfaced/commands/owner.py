"""The owner's controls. Commands name a line by its number and the panel by its text; both end up here."""

from collections.abc import Sequence

from workfaced.commands.verb import verb
from workfaced.errors import Refusal
from workfaced.notes import edits
from workfaced.notes.choices import Item
from workfaced.notes.document import Notes
from workfaced.notes.text import counted, shorten, stamp
from workfaced.protocol import Command, Result
from workfaced.session import owner_notices
from workfaced.session.context import Context
from workfaced.session.workface import Workface, rewrite
from workfaced.store.choices import ChoiceStore
from workfaced.store.local.asks import ANY_SESSION
from workfaced.store.local.owner_notices import OwnerNotices
from workfaced.store.shared.folder_copy import Choice
from workfaced.store.shared.notes_file import Tranche


@verb("omit N", "Choose what survives", "owner", "writes")
def omit(context: Context, command: Command) -> Result:
    """Leave a line or a section out of every hand-over. N is a number that `show` prints."""
    workface, index = _line(context, command)
    omission = workface.curated.omission_for(index)
    change_choices(context, workface.tranche, made=[omission])
    lines = workface.curated.lines_of(omission)
    more = f" (and {counted(len(lines) - 1, 'more line')})" if lines[1:] else ""
    return Result(f"Omitted from every hand-over: {_name(workface, index)}{more}", {"id": omission.id})


@verb("restore [N] [--all]", "Choose what survives", "owner", "writes")
def restore(context: Context, command: Command) -> Result:
    """Take an omission back."""
    if command.all:
        tranche = context.choose(command.tranche)
        choices = ChoiceStore(context.services.database, tranche).read().choices
        omissions = choices.omissions + choices.unverified_omissions
        change_choices(context, tranche, taken_back=omissions)
        return Result(f"Restored {counted(len(omissions), 'item')}.")
    workface, index = _line(context, command)
    if index not in workface.curated.omitted:
        raise Refusal(f"Line {index + 1} is not omitted.")
    omission = workface.curated.omitted[index]
    restore_item(workface, omission)
    return Result(f"Restored: {_name(workface, workface.curated.lines_of(omission)[0])}")


def restore_item(workface: Workface, item: Item) -> None:
    """Take an omission back, with any other that was made of the same lines in another spelling."""
    curated = workface.curated
    lines = curated.lines_of(item)
    same = [it for it in curated.omissions if it == item or (lines and curated.lines_of(it) == lines)]
    change_choices(workface.context, workface.tranche, taken_back=same)


def change_choices(
    context: Context, tranche: Tranche, made: Sequence[Choice] = (), taken_back: Sequence[Choice] = ()
) -> None:
    database = context.services.database
    if warning := ChoiceStore(database, tranche).change(made, taken_back):
        context.remarks.append(warning)
    for choice in made:  # if it comes to no longer match, that is news again
        OwnerNotices(database, tranche.id).forget(owner_notices.key_for(choice))


@verb("ask N", "Choose what survives", "owner", "writes")
def ask(context: Context, command: Command) -> Result:
    """Put a line or a section on your next prompt. Asking again takes it back."""
    workface, index = _line(context, command)
    item, session = workface.curated.items[index], context.session or ANY_SESSION
    with context.writer.locked(workface.tranche):
        is_asked = item not in workface.asks.of(session)
        (workface.asks.add if is_asked else workface.asks.drop)(session, item)
        context.services.journal.record(context.envelope.id)  # applied twice, it would take itself back
    return Result(f"{'Goes with your next prompt' if is_asked else 'Taken back'}: {_name(workface, index)}")


@verb("note TEXT", "Choose what survives", "owner", "writes")
def note(context: Context, command: Command) -> Result:
    """Add a note that is handed over as your own words."""
    tranche = context.choose(command.tranche)
    line = edits.owner_line(command.text or "", stamp(context.now))
    choices = ChoiceStore(context.services.database, tranche)

    def edit(workface: Workface) -> Notes:
        is_there = line in workface.curated.recorded.values()
        return workface.notes if is_there else edits.append_owner_note(workface.notes, line, workface.curated.omitted)

    with context.writer.locked(tranche):
        # The record comes first: it is handed over even if a crash keeps the line from the file.
        is_new = line not in choices.read().choices.owner_notes
        change_choices(context, tranche, made=[line])
        try:
            rewrite(context, tranche, edit)
        except Exception:
            if is_new:
                choices.change(taken_back=[line])
            raise
    return Result(f"Noted in {tranche.name}, as your own words.")


@verb("withdraw N", "Choose what survives", "owner", "writes")
def withdraw(context: Context, command: Command) -> Result:
    """Take one of your notes back."""
    workface = Workface.chosen(context, command.tranche)
    records = workface.curated.note_lines | workface.curated.absent_notes
    if (record := records.get((command.number or 0) - 1)) is None:
        raise Refusal(f"Line {command.number} is not one of your notes. {context.spell('show')} marks them with ◆.")
    return withdraw_record(workface, record)


def withdraw_record(workface: Workface, record: str) -> Result:
    def edit(now: Workface) -> Notes:
        return now.notes.without(index for index, recorded in now.curated.note_lines.items() if recorded == record)

    with workface.context.writer.locked(workface.tranche):
        if record in workface.curated.note_lines.values():
            rewrite(workface.context, workface.tranche, edit)
        change_choices(workface.context, workface.tranche, taken_back=[record])
    return Result(f"Withdrawn: {shorten(record, 80)}")


def find_item(workface: Workface, item_id: str) -> Item:
    """Raises Refusal if no line has that text any more."""
    for item in (*workface.curated.items.values(), *workface.curated.omissions):
        if item.id == item_id:
            return item
    raise Refusal("That line has just changed, so nothing was done.")


def _line(context: Context, command: Command) -> tuple[Workface, int]:
    workface = Workface.chosen(context, command.tranche)
    if command.number is None:
        raise Refusal(f"Give a line's number, as {context.spell('show')} prints it.")
    if command.number - 1 not in workface.curated.items:
        raise Refusal(f"There is no text on line {command.number}. {context.spell('show')} prints the numbers.")
    return workface, command.number - 1


def _name(workface: Workface, index: int) -> str:
    return shorten(workface.notes.folded[index], 80)
