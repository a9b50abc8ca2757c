"""The log: adding to it, and archiving it."""

from typing import Annotated

from workfaced.commands.arguments import Number, Option, Words
from workfaced.commands.call import Call
from workfaced.commands.verb import Result, verb
from workfaced.errors import Refusal
from workfaced.notes import edits
from workfaced.notes.text import counted, stamp
from workfaced.session.effects import BackUpLogLine
from workfaced.session.facts import NotesSnapshot
from workfaced.session.outcome import Outcome
from workfaced.tranche import notes_file
from workfaced.tranche.archive import Archive
from workfaced.tranche.choices import ChoiceStore

KEEP_ENTRIES = 10


@verb("log", "Keep the notes", "tool", writes=True, example="the backfill passed on staging")
def log(call: Call, entry: Annotated[str, Words("What happened, in a line")]) -> Result:
    """Add one event to the log. The time is added for you."""
    tranche = call.choose()
    line = edits.log_line(entry, stamp(call.now))
    with call.editor.locked(tranche):
        after = call.editor.rewrite(tranche, lambda now: edits.append_to_log(now.notes, [line], now.curated.omitted))
    backup = Outcome(write_now=(BackUpLogLine(tranche.id, line),))
    return Result(f"Logged in {tranche.name} ({after.size}).", {"line": line}, backup)


@verb("archive", "Keep the notes", "tool", writes=True, is_slow=True, example="the schema migration --keep 5")
def archive(
    call: Call,
    summary: Annotated[str, Words("What the entries were about, in a line")],
    keep: Annotated[Number, Option("How many of the newest entries stay")] = KEEP_ENTRIES,
) -> Result:
    """Move all but the newest 10 log entries to the archive, with a one-line summary."""
    tranche = call.choose()
    summary = edits.one_line(summary, "summary")
    store = Archive(tranche)
    said = []
    with call.editor.locked(tranche):
        before = call.gatherer.reader.snapshot(tranche)
        notes = before.notes
        store.settle(notes)
        oldest = notes.oldest_first[: max(len(notes.entries) - keep, 0)]
        entries = sorted(oldest, key=lambda entry: entry.start)
        if not entries and not store.has_hand_kept_log():
            return Result(f"Nothing to archive: the log has {_entries(len(notes.entries))}, and {keep} are kept.")
        if store.has_hand_kept_log():
            store.import_hand_kept_log()
            said.append("Imported log.md.")
        _keep_omitted(call, before, entries)

        moved = [notes.text_of(entry) for entry in entries]
        try:
            new = store.without_known(notes, entries)
            if new:
                said.append(f"Archived {_entries(len(new))} to {store.begin_chunk(notes, new, summary)}.")
            if len(new) < len(entries):
                said.append(f"Took out {_entries(len(entries) - len(new))} that the archive has already.")
            pointer = store.pointer()
            after = call.editor.rewrite(tranche, lambda now: edits.archive_entries(now.notes, moved, pointer))
        except (OSError, Refusal):
            store.settle(notes_file.read(tranche)[0])
            raise
        store.finish_chunk()
    return Result(f"{' '.join(said)} {tranche.name} now has {after.size}.", {"archived": len(moved)})


def _keep_omitted(call: Call, snapshot: NotesSnapshot, entries: list[range]) -> None:
    """Omit by their own text the entries that are hidden by a heading, since in the archive they are not under it."""
    curated = snapshot.curated
    causes = {entry.start: curated.omitted[entry.start] for entry in entries if entry.start in curated.omitted}
    omissions = [(cause, curated.omission_for(index)) for index, cause in causes.items() if cause.line]
    ChoiceStore(call.database, snapshot.tranche).add_derived_omissions(omissions)


def _entries(number: int) -> str:
    return counted(number, "log entry", "log entries")
