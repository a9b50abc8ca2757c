"""The log: adding to it, archiving it, and putting back what an overwrite dropped."""

from workfaced.commands.verb import refuse_agents, verb
from workfaced.errors import Refusal
from workfaced.notes import edits
from workfaced.notes.text import counted, stamp
from workfaced.protocol import Command, Result
from workfaced.session.context import Context
from workfaced.session.workface import Workface, rewrite
from workfaced.store.shared.archive import Archive

KEEP_ENTRIES = 10


@verb("log ENTRY", "Keep the notes", "tool", "writes")
def log(context: Context, command: Command) -> Result:
    """Add one event to the log. The time is added for you."""
    tranche = context.choose(command.tranche)
    line = edits.log_line(command.entry or "", stamp(context.now))
    with context.writer.locked(tranche):
        after = rewrite(context, tranche, lambda now: edits.append_to_log(now.notes, [line], now.curated.omitted))
        after.logged.add(line)
    return Result(f"Logged in {tranche.name} ({after.size}).", {"line": line})


@verb("archive SUMMARY [--keep N]", "Keep the notes", "tool", "writes", "slow")
def archive(context: Context, command: Command) -> Result:
    """Move all but the newest 10 log entries to the archive, with a one-line summary."""
    tranche = context.choose(command.tranche)
    summary = edits.one_line(command.summary or "", "summary")
    keep = KEEP_ENTRIES if command.keep is None else command.keep
    store, done = Archive(tranche), []
    with context.writer.locked(tranche):
        notes = (before := Workface(context, tranche)).notes
        store.settle(notes)
        entries = sorted(notes.oldest_first[: max(len(notes.entries) - keep, 0)], key=lambda entry: entry.start)
        if not entries and not store.has_hand_kept_log():
            return Result(f"Nothing to archive: the log has {_entries(len(notes.entries))}, and {keep} are kept.")
        if store.has_hand_kept_log():
            store.import_hand_kept_log()
            done.append("Imported log.md.")
        # In the archive they are no longer under the heading by which they were omitted.
        causes = ((before.curated.omitted.get(entry.start), entry.start) for entry in entries)
        before.choices.extend((it, before.curated.omission_for(start)) for it, start in causes if it and it.line)
        moved = [notes.text_of(entry) for entry in entries]
        try:
            if new := store.without_known(notes, entries):
                done.append(f"Archived {_entries(len(new))} to {store.begin_chunk(notes, new, summary)}.")
            if known := len(entries) - len(new):
                done.append(f"Took out {_entries(known)} that the archive has already.")
            pointer = store.pointer()
            after = rewrite(context, tranche, lambda workface: edits.archive_entries(workface.notes, moved, pointer))
        except (OSError, Refusal):
            store.settle(tranche.read().notes)
            raise
        store.finish_chunk()
    return Result(f"{' '.join(done)} {tranche.name} now has {after.size}.", {"archived": len(moved)})


@verb("recover [--discard]", "Go back", "tool", "writes")
def recover(context: Context, command: Command) -> Result:
    """Put back log lines that an overwrite dropped."""
    if command.discard:
        refuse_agents(context, "recover --discard")
    tranche = context.choose(command.tranche)
    context.services.database.require()
    with context.writer.locked(tranche):
        workface = Workface(context, tranche)
        if not (lost := workface.lost):
            return Result("No log line is missing.")
        if command.discard:
            workface.logged.release(lost)
            return Result(f"Gave up {counted(len(lost), 'dropped log line')}.")
        lines = [entry.line for entry in lost]
        rewrite(context, tranche, lambda now: edits.append_to_log(now.notes, lines, now.curated.omitted))
    return Result(f"Put {counted(len(lost), 'line')} back in the log of {tranche.name}.")


def _entries(number: int) -> str:
    return counted(number, "log entry", "log entries")
