"""`recover`: puts back what an overwrite dropped."""

from typing import Annotated

from workfaced.commands.arguments import Switch
from workfaced.commands.call import Call
from workfaced.commands.verb import Result, verb
from workfaced.gather.lost_lines import lost_log_lines, lost_text
from workfaced.notes import edits
from workfaced.notes.curated import curate
from workfaced.notes.document import Notes
from workfaced.notes.merge import merge
from workfaced.notes.text import counted, fold, listed
from workfaced.session.effects import ForgetBackedUpLogLines, MarkNoticesTold
from workfaced.session.facts import NotesSnapshot
from workfaced.session.outcome import Outcome
from workfaced.store.history import History
from workfaced.tranche import archive


@verb("recover", "Go back", "tool", writes=True, is_slow=True)
def recover(call: Call, discard: Annotated[bool, Switch("Accept the loss, and stop reporting it")] = False) -> Result:
    """Put back what an overwrite dropped."""
    if discard:
        call.refuse_agents("recover --discard")
    tranche = call.choose()
    call.database.require()
    call.lock(tranche)
    before = call.gatherer.reader.snapshot(tranche)
    call.editor.require_way_back(before)
    entries = lost_log_lines(call.gatherer, before)
    overwrites = lost_text(call.gatherer, before)
    if not (entries or overwrites):
        return Result("No log line is missing, and no older copy has replaced the notes.")
    count = len(entries) + sum(len(it.lost_lines) for it in overwrites)
    outcome = Outcome(write_now=(MarkNoticesTold(tranche.id, tuple(it.key for it in overwrites)),))
    if discard:
        outcome += Outcome(write_now=(ForgetBackedUpLogLines(tuple(entry.id for entry in entries)),))
        return Result(
            f"Gave up {counted(count, 'dropped line' if overwrites else 'dropped log line')}.", outcome=outcome
        )
    history = History(call.database, tranche.id)
    overlaps: list[int] = []

    def edit(now: NotesSnapshot) -> Notes:
        notes = now.notes
        for overwrite in overwrites:
            base = Notes(history.data(overwrite.base) or b"") if overwrite.base else None
            replaced = Notes(history.data(overwrite.replaced) or b"")
            merged = merge(base, notes, replaced, ("the older copy", "before the overwrite"))
            notes = archive.without_archived(tranche, merged.notes, kept=now.notes)
            overlaps[:] = merged.overlaps
        merged_in = set(notes.folded).difference(now.notes.folded)
        lines = [entry.line for entry in entries if fold(entry.line) not in merged_in]
        return edits.append_to_log(notes, lines, curate(notes, now.curated.choices).omitted) if lines else notes

    call.editor.rewrite(tranche, edit)
    text = f"Put {counted(count, 'line')} back in {'' if overwrites else 'the log of '}{tranche.name}."
    if overlaps:
        text += f" Both had changed the same text, so both versions stand, at line {listed(list(map(str, overlaps)))}."
    return Result(text, outcome=outcome)
