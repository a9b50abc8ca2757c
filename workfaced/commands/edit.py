"""`edit`. The owner works on a private copy, so that what they change is known to be theirs and nothing else is."""

from contextlib import suppress
from typing import Annotated

from msgspec import structs

from workfaced.commands.arguments import Internal
from workfaced.commands.call import Call
from workfaced.commands.verb import Result, verb
from workfaced.errors import Refusal
from workfaced.gather.facts import facts_about
from workfaced.gather.owner_notices import pending_notices
from workfaced.notes.curated import Curated
from workfaced.notes.document import OWNER, Notes
from workfaced.notes.edits import MAX_ENTRY_CHARACTERS
from workfaced.notes.merge import merge
from workfaced.notes.paragraphs import key_of, match_key, paragraphs, paragraphs_by_key
from workfaced.notes.text import counted, fold
from workfaced.notes.tranche import Tranche
from workfaced.session import notices
from workfaced.session.facts import NotesSnapshot


@verb("edit", "Keep the notes", "anyone", writes=True)
def edit_notes(
    call: Call,
    base: Annotated[str | None, Internal("The notes as they were when the editor opened", is_stored=False)] = None,
    text: Annotated[str | None, Internal("The notes as the editor has left them")] = None,
) -> Result:
    """Open the notes in $VISUAL or $EDITOR. Your own notes can be added, reworded or removed there too."""
    caller = call.caller
    if caller.is_agent:
        raise Refusal(f"`edit` opens an editor for a person. Use {caller.format_command('set')}.")
    tranche = call.choose()
    if base is not None and text is not None and caller.actor == "owner":
        return _save(call, tranche, Notes(base.replace("\0", "").encode()), Notes(text.encode()))

    data = {"open": tranche.path, "tranche": tranche.name}
    with suppress(Refusal):  # notes that cannot be read are mended in place
        snapshot = call.snapshot()  # which also puts them in history, so that the edit can be undone
        if caller.actor == "owner" and caller.surface == "shell":
            data["copy"] = snapshot.notes.data.decode()
    return Result(f"Open {tranche.path}, or run `workface edit --tranche {tranche.name}` in a terminal.", data)


def _save(call: Call, tranche: Tranche, base: Notes, edited: Notes) -> Result:
    overlaps: list[int] = []

    def edit(now: NotesSnapshot) -> Notes:
        merged = merge(base, edited, now.notes)
        overlaps[:] = merged.overlaps
        return merged.notes

    call.services.timeouts.leave_loop()  # a merge can take quadratic time
    with call.editor.locked(tranche):
        written = _notes_written(base, edited)
        on_record = set(Curated(base, call.snapshot().curated.choices).note_lines.values())
        removed = [note for note in on_record if match_key([fold(note)]) not in paragraphs_by_key(edited)]
        after = call.editor.rewrite(tranche, edit, made=written, taken_back=removed)
    said = [f"Saved {tranche.name} ({after.size})."]
    if written:
        said.append(f"Recorded {counted(len(written), 'note')} as your own words.")
    if removed:
        said.append(f"Withdrew {counted(len(removed), 'note')}.")
    if overlaps:
        lines = ", ".join(map(str, overlaps))
        said.append(f"Someone changed the same text while you were editing, so both versions stand, at line {lines}.")
    snapshot = call.snapshot()
    facts = structs.replace(facts_about(call.gatherer, snapshot), notices=pending_notices(call.gatherer, snapshot))
    return Result(" ".join(said), outcome=notices.tell_pending(facts))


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
    too_long = [note for note in written if len(note) > MAX_ENTRY_CHARACTERS]
    if too_long:
        raise Refusal(f"A note of yours has {len(too_long[0]):,} characters; the limit is {MAX_ENTRY_CHARACTERS:,}.")
    return written
