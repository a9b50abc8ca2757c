"""The verbs with which the agent keeps its notes."""

from workfaced.errors import Refusal
from workfaced.handover.compose import MAX_UNITS
from workfaced.handover.voice import quote
from workfaced.notes import edits
from workfaced.notes.document import Notes, Section
from workfaced.notes.text import counted, stamp, units
from workfaced.operations.context import Context
from workfaced.operations.workface import Workface, rewrite
from workfaced.protocol import Command, Result
from workfaced.store.archive import Archive
from workfaced.store.logged import Logged

KEEP_ENTRIES = 10
_MAX_RETURNED_UNITS = MAX_UNITS - 10_000


def log(context: Context, command: Command) -> Result:
    tranche = context.choose(command.tranche)
    line = edits.log_line(command.entry or "", stamp(context.now))
    with context.writer.locked(tranche):
        notes = rewrite(context, tranche, lambda workface: edits.append_to_log(workface.notes, [line]))
        Logged(context.services.database, tranche).add(line)
    return Result(f"Logged in {tranche.name} ({_size(notes)}).", {"line": line})


def set_section(context: Context, command: Command) -> Result:
    tranche, name, done = context.choose(command.tranche), command.section or "", ""

    def edit(workface: Workface) -> Notes:
        nonlocal done
        if section := edits.find_section(workface.notes, name):
            _require_seen(workface, section)
        done = "Set" if section else "Added"
        return edits.set_section(workface.notes, name, command.text or "", workface.curated.omitted, stamp(context.now))

    with context.writer.locked(tranche):
        notes = rewrite(context, tranche, edit)
        after = Workface(context, tranche)
    section = edits.find_section(notes, name)
    if section and context.session and after.notes.data == notes.data:
        # Saved whether or not this reply arrives: the session knows what it wrote.
        context.services.records.put(context.session, after.sight.having_seen(notes, section, after.curated.omitted))
    what = f"'{title}'" if (title := edits.heading_title(name)) else "the head"
    if (command.text or "").strip():
        return Result(f"{done} {what} in {tranche.name} ({_size(notes)}).")
    return Result(
        f"Removed {what} from {tranche.name}, as the text was empty. {context.spell('history')} still has it."
    )


def archive(context: Context, command: Command) -> Result:
    tranche = context.choose(command.tranche)
    summary = edits.one_line(command.summary or "", "summary")
    keep = KEEP_ENTRIES if command.keep is None else command.keep
    store, done = Archive(tranche), []
    with context.writer.locked(tranche):
        notes = Workface(context, tranche).notes
        store.settle(notes)
        entries = notes.entries[: max(len(notes.entries) - keep, 0)]
        if not entries and not store.has_hand_kept_log():
            return Result(f"Nothing to archive: the log has {_entries(len(notes.entries))}, and {keep} are kept.")
        if store.has_hand_kept_log():
            store.import_hand_kept_log()
            done.append("Imported log.md.")
        moved = [notes.text_of(entry) for entry in entries]
        try:
            if entries:
                done.append(f"Archived {_entries(len(entries))} to {store.begin_chunk(notes, entries, summary)}.")
            pointer = store.pointer()
            notes = rewrite(context, tranche, lambda workface: edits.archive_entries(workface.notes, moved, pointer))
        except (OSError, Refusal):
            store.settle(tranche.read().notes)
            raise
        store.finish_chunk()
    return Result(f"{' '.join(done)} {tranche.name} now has {_size(notes)}.", {"archived": len(moved)})


def recover(context: Context, command: Command) -> Result:
    tranche = context.choose(command.tranche)
    context.services.database.require()
    with context.writer.locked(tranche):
        workface = Workface(context, tranche)
        if not (lost := workface.lost):
            return Result("No log line is missing.")
        if command.discard:
            workface.logged.release(lost)
            return Result(f"Gave up {counted(len(lost), 'dropped log line')}.")
        rewrite(context, tranche, lambda now: edits.append_to_log(now.notes, [entry.line for entry in lost]))
    return Result(f"Put {counted(len(lost), 'line')} back at the end of the log of {tranche.name}.")


def _require_seen(workface: Workface, section: Section) -> None:
    context, notes, curated = workface.context, workface.notes, workface.curated
    title = curated.title(section)
    context.services.database.require()  # without it, omitted lines could not be told from others
    if section.key and section.start in curated.omitted:
        raise Refusal(f"The owner has left '{title}' out of your notes, so it cannot be set.")
    current = curated.visible(section.body)
    if not context.session or not current.strip() or workface.sight.covers(notes, section, curated.omitted):
        return
    if units(current) > _MAX_RETURNED_UNITS:
        raise Refusal(f"Nothing was written: '{title}' is too long to show you whole. Edit {workface.tranche.path}.")
    context.remember(workface.sight.having_seen(notes, section, curated.omitted))
    raise Refusal(
        f"Nothing was written: '{title}' has changed since you last saw it, or you have not seen all of it. "
        f"Merge your change into its current text and set it again:\n{quote('section', current)}"
    )


def _size(notes: Notes) -> str:
    return f"{counted(notes.line_count, 'line')}, {_entries(len(notes.entries))}"


def _entries(number: int) -> str:
    return counted(number, "log entry", "log entries")
