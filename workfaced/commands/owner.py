"""The owner's controls. A command names a line by its number and the panel by its id; both end up here."""

from collections.abc import Sequence
from typing import Annotated

from workfaced.commands.arguments import Internal, Number, Switch, Word, Words
from workfaced.commands.call import Call
from workfaced.commands.verb import Result, verb
from workfaced.errors import Refusal
from workfaced.gather.owner_notices import resemblance_keys
from workfaced.notes import edits
from workfaced.notes.choices import Choice, Choices, Item
from workfaced.notes.curated import Curated
from workfaced.notes.document import OWNER, Notes
from workfaced.notes.text import counted, fold, stamp
from workfaced.notes.tranche import Tranche
from workfaced.session.effects import MarkNoticesTold, SaveAsk, SaveChoices
from workfaced.session.facts import NotesSnapshot
from workfaced.session.outcome import Outcome
from workfaced.store.asks import ANY_SESSION, Asks
from workfaced.tranche.choices import ChoiceStore
from workfaced.view.clipping import clip

LineNumber = Annotated[Number, Word("The line's number, as `show` prints it")]
# A panel sends this too. It follows from the line's text, so a press acts on the line that the owner saw.
LineId = Annotated[str, Internal("The line's id", is_stored=False)]

_NAME_LENGTH = 80


@verb("omit", "Choose what survives", "owner", writes=True, example="12")
def omit(call: Call, number: LineNumber, id: LineId = "") -> Result:
    """Leave a line or a section out of every hand-over. N is a number that `show` prints."""
    snapshot = call.snapshot()
    index = _line(call, snapshot, number, id)
    if index in snapshot.notes.blocks.code and snapshot.notes.folded[index].startswith(("```", "~~~")):
        raise Refusal(f"Line {index + 1} only opens or closes a code block. Omit the lines inside it, or its section.")
    omission = snapshot.curated.omission_for(index)
    # The lines that are like it now are no news: the owner has just looked at them.
    alike = resemblance_keys(Curated(snapshot.notes, Choices((omission,))))
    outcome = _choose(call, snapshot.tranche, made=[omission])
    outcome += Outcome(write_now=(MarkNoticesTold(snapshot.tranche.id, tuple(alike)),))
    more = sum(bool(snapshot.notes.folded[line]) for line in snapshot.curated.lines_of(omission)) - 1
    extent = f" (and {counted(more, 'more line')})" if more > 0 else ""
    # A panel shows the way back beside the line.
    way_back = "" if id else f"\n{call.caller.format_command(f'restore {index + 1}')} brings it back."
    return Result(
        f"Omitted from every hand-over: {_name(snapshot, index)}{extent}{way_back}", {"id": omission.id}, outcome
    )


@verb("restore", "Choose what survives", "owner", writes=True)
def restore(
    call: Call,
    number: Annotated[Number | None, Word("The line's number, as `show` prints it")] = None,
    all: Annotated[bool, Switch("Restore everything")] = False,
    id: LineId = "",
) -> Result:
    """Put an omitted line back into the hand-overs."""
    if all:
        tranche = call.choose()
        choices = ChoiceStore(call.database, tranche).read().choices
        omissions = choices.omissions + choices.unverified_omissions
        return Result(
            f"Restored {counted(len(omissions), 'item')}.", outcome=_choose(call, tranche, taken_back=omissions)
        )

    snapshot = call.snapshot()
    curated = snapshot.curated
    index = _line(call, snapshot, number, id)
    if index not in curated.omitted:
        raise Refusal(f"Line {index + 1} is not omitted.")
    lines = curated.lines_of(curated.omitted[index])
    # The same lines may have been omitted twice, in two spellings.
    omissions = tuple(it for it in curated.omissions if curated.lines_of(it) == lines)
    return Result(
        f"Restored: {_name(snapshot, lines[0])}", outcome=_choose(call, snapshot.tranche, taken_back=omissions)
    )


@verb("ask", "Choose what survives", "owner", writes=True)
def ask(
    call: Call,
    number: LineNumber,
    id: LineId = "",
    is_wanted: Annotated[bool | None, Internal("Whether to ask or to take back, if it is not to toggle")] = None,
) -> Result:
    """Quote a line or a section to the agent with your next prompt. Asking again cancels that."""
    snapshot = call.snapshot()
    index = _line(call, snapshot, number, id)
    item = snapshot.curated.items[index]
    session = call.caller.session or ANY_SESSION
    call.lock(snapshot.tranche)
    if is_wanted is None:
        is_wanted = item not in Asks(call.database, snapshot.tranche.id).of(session)
    outcome = Outcome(write_now=(SaveAsk(snapshot.tranche.id, session, item, is_wanted),))
    return Result(
        f"{'Goes with your next prompt' if is_wanted else 'Taken back'}: {_name(snapshot, index)}", outcome=outcome
    )


@verb("note", "Choose what survives", "owner", writes=True, example="keep the old column until Friday")
def note(call: Call, text: Annotated[str, Words("What the agent is to know")]) -> Result:
    """Add a note that is handed over as your own words."""
    tranche = call.choose()
    line = edits.owner_line(text, stamp(call.now))

    def edit(now: NotesSnapshot) -> Notes:
        if line in now.curated.recorded.values():
            return now.notes
        return edits.append_owner_note(now.notes, line, now.curated.omitted)

    with call.editor.locked(tranche):
        call.editor.rewrite(tranche, edit, made=[line])
    return Result(f"Noted in {tranche.name}, as your own words.")


@verb("withdraw", "Choose what survives", "owner", writes=True)
def withdraw(call: Call, number: LineNumber, id: LineId = "") -> Result:
    """Take one of your notes back."""
    snapshot = call.snapshot()
    record = _note(call, snapshot, number, id)

    def edit(now: NotesSnapshot) -> Notes:
        return now.notes.without(index for index, its in now.curated.note_lines.items() if its == record)

    with call.editor.locked(snapshot.tranche):
        call.editor.rewrite(snapshot.tranche, edit, taken_back=[record])
    return Result(f"Withdrawn: {clip(record, _NAME_LENGTH)}")


def _choose(call: Call, tranche: Tranche, made: Sequence[Choice] = (), taken_back: Sequence[Choice] = ()) -> Outcome:
    entries = ChoiceStore(call.database, tranche).read().entries_for(made, taken_back)
    return Outcome(write_now=(SaveChoices(tranche, entries),))


def _line(call: Call, snapshot: NotesSnapshot, number: int | None, line_id: str) -> int:
    """Return the index of the line with that id or, with no id given, with that number."""
    items = snapshot.curated.items
    if line_id:
        matches = [index for index, item in items.items() if item.id == line_id]
        if not matches:
            raise Refusal("That line has just changed, so nothing was done.")
        return min(matches, key=lambda index: abs(index + 1 - (number or 0)))
    show = call.caller.format_command("show")
    if number is None:
        raise Refusal(f"Give a line's number, as {show} prints it.")
    if number - 1 not in items:
        raise Refusal(f"There is no text on line {number}. {show} prints the numbers.")
    return number - 1


def _note(call: Call, snapshot: NotesSnapshot, number: int, line_id: str) -> str:
    curated = snapshot.curated
    notes = curated.note_lines | curated.absent_notes
    if not line_id:
        if number - 1 not in notes:
            listing = (f"{index + 1:>4}  {clip(note, _NAME_LENGTH)}" for index, note in sorted(notes.items()))
            which = "\n".join(("These are, by their numbers:", *listing)) if notes else "You have none here."
            raise Refusal(f"Line {number} is not one of your notes. {which}")
        return notes[number - 1]
    for index, record in notes.items():
        if line_id == Item(OWNER, fold(record)).id or (
            index in curated.note_lines and line_id == curated.items[index].id
        ):
            return record
    raise Refusal("That note has been withdrawn already.")


def _name(snapshot: NotesSnapshot, index: int) -> str:
    return clip(snapshot.notes.folded[index], _NAME_LENGTH)
