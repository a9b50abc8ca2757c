"""`edit`. The owner works on a private copy, so that what they change is known to be theirs and nothing else is."""

from contextlib import suppress

from workfaced.commands.owner import change_choices
from workfaced.commands.verb import verb
from workfaced.errors import Refusal
from workfaced.notes.curated import Curated
from workfaced.notes.document import OWNER, Notes
from workfaced.notes.edits import MAX_ENTRY_CHARACTERS
from workfaced.notes.merge import merge
from workfaced.notes.paragraphs import key_of, match_key, paragraphs, paragraphs_by_key
from workfaced.notes.text import counted, fold
from workfaced.protocol import Command, Result
from workfaced.session import owner_notices
from workfaced.session.context import Context
from workfaced.session.workface import Workface, rewrite
from workfaced.store.shared.notes_file import Tranche


@verb("edit", "Keep the notes", "anyone", "writes")
def edit_notes(context: Context, command: Command) -> Result:
    """Open the notes in $VISUAL or $EDITOR. What the owner does to their own notes there counts as their act."""
    if context.is_agent:
        raise Refusal(f"`edit` opens an editor for a person. Use {context.spell('set')}.")
    tranche = context.choose(command.tranche)
    if command.base is not None and command.text is not None and context.actor == "owner":
        return _save(context, tranche, Notes(command.base.encode()), Notes(command.text.encode()))

    data = {"open": tranche.path, "tranche": tranche.name}
    with suppress(Refusal):  # notes that cannot be read are mended in place
        workface = Workface(context, tranche)  # which also puts them in history, so that the edit can be undone
        if context.actor == "owner" and context.surface == "shell":
            data["copy"] = workface.notes.data.decode()
    return Result(f"Open {tranche.path}, or run `workface edit --tranche {tranche.name}` in a terminal.", data)


def _save(context: Context, tranche: Tranche, base: Notes, edited: Notes) -> Result:
    overlaps: list[int] = []

    def edit(now: Workface) -> Notes:
        merged = merge(base, edited, now.notes)
        overlaps[:] = merged.overlaps
        return merged.notes

    with context.writer.locked(tranche):
        choices = Workface(context, tranche).curated.choices
        written = _notes_written(base, edited)
        on_record = Curated(base, choices).note_lines.values()
        removed = [note for note in set(on_record) if match_key([fold(note)]) not in paragraphs_by_key(edited)]
        if written or removed:
            context.services.database.require()
        after = rewrite(context, tranche, edit)
        if written or removed:
            change_choices(context, tranche, made=written, taken_back=removed)

    said = [f"Saved {tranche.name} ({after.size})."]
    if written:
        said.append(f"Recorded {counted(len(written), 'note')} as your own words.")
    if removed:
        said.append(f"Withdrew {counted(len(removed), 'note')}.")
    if overlaps:
        lines = ", ".join(map(str, overlaps))
        said.append(f"Someone changed the same text while you were editing, so both versions stand, at line {lines}.")
    context.remarks += owner_notices.take(Workface(context, tranche))
    return Result(" ".join(said))


def _notes_written(base: Notes, edited: Notes) -> list[str]:
    """Return the paragraphs in the owner's section whose words were nowhere in the file before."""
    section = edited.find(OWNER)
    written = []
    for index in section.body if section else ():
        paragraph = paragraphs(edited).get(index)
        if not paragraph or paragraph.start != index or index in edited.blocks.headings or index in edited.blocks.code:
            continue
        if key_of(edited, paragraph) not in paragraphs_by_key(base):
            written.append(fold(edited.text_of(paragraph)))
    if too_long := [note for note in written if len(note) > MAX_ENTRY_CHARACTERS]:
        raise Refusal(f"A note of yours has {len(too_long[0]):,} characters; the limit is {MAX_ENTRY_CHARACTERS:,}.")
    return written
