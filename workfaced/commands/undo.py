"""`undo`: brings back an earlier version, without what others have logged since being lost."""

from collections import Counter
from contextlib import suppress

from workfaced.commands.call import Call
from workfaced.commands.history import VersionNumber, up_to_date_history, version_data
from workfaced.commands.verb import Result, verb
from workfaced.errors import Refusal
from workfaced.gate import gate_of
from workfaced.gather import visibility
from workfaced.gather.lost_lines import lost_log_lines
from workfaced.gather.running import names_of
from workfaced.notes import edits
from workfaced.notes.choices import Choices
from workfaced.notes.curated import Curated
from workfaced.notes.document import Notes
from workfaced.notes.merge import merge
from workfaced.notes.paragraphs import key_of
from workfaced.notes.text import counted, listed
from workfaced.notes.tranche import Tranche
from workfaced.session.caller import BY_SYNC, describe_author
from workfaced.session.effects import ForgetBackedUpLogLines
from workfaced.session.facts import NotesSnapshot
from workfaced.session.outcome import Outcome
from workfaced.store.history import History
from workfaced.tranche import notes_file


@verb("undo", "Go back", "anyone", writes=True, is_slow=True, example="7")
def undo(call: Call, number: VersionNumber = None) -> Result:
    """Bring back version N, but keep others' later log lines. With no N, undo the last write, or an agent's own."""
    call.database.require()
    tranche, history = up_to_date_history(call)
    if history.latest():
        call.services.root.make_folder(tranche.folder)
    with call.editor.locked(tranche):
        return _bring_back(call, tranche, history, number)


def _bring_back(call: Call, tranche: Tranche, history: History, number: int | None) -> Result:
    before = None
    with suppress(notes_file.NotesGone):  # any other notes that we cannot read are in no history, so they stay
        before = call.gatherer.reader.snapshot(tranche)
        call.editor.require_way_back(before)
    current = before.notes if before else Notes(b"")
    latest_version = history.latest()
    is_intact = before and latest_version and latest_version.digest == current.digest
    if number is None and call.caller.is_agent and before and is_intact:
        own = _own_last_write(call, history)
        if own != history.versions(1)[0].number:
            return _take_back(call, before, history, own)
    if number is None:
        number = next((it.number for it in history.versions() if it.digest != current.digest), None)
    if number is None:
        raise Refusal(f"There is no earlier version of {tranche.name}.")

    old = Notes(version_data(call, history, number))
    if number <= visibility.history(call.gatherer, tranche, is_for_model=True).sealed_through:
        call.warnings.append("That version is older than a redaction on another machine. Check it for that text.")
    # If the notes are gone or emptied, what others had logged is in the last version that had any text.
    latest = Notes(version_data(call, history, history.versions(1)[0].number))
    kept = _entries_to_keep(call, history, number, old, latest)
    restored = _with_later_additions(old, latest, kept, before.curated.choices if before else Choices())
    if kept and restored.folded == current.folded:
        raise Refusal(
            f"Nothing was changed: since version {number}, others have only added to the log, which `undo` keeps. "
            f"{call.caller.format_command('history')} lists the earlier versions."
        )

    if before and restored.folded == current.folded != old.folded:
        raise Refusal(
            f"Nothing was changed: since version {number}, only the owner's own notes were added, which `undo` keeps. "
            f"{call.caller.format_command('withdraw N')} takes one back."
        )

    writers = _writers_after(call, history, number)
    whose = f"The later writing was by {writers}." if writers else ""
    after, outcome = _write(call, tranche, before, restored)

    said = [f"Brought back version {number} of {tranche.name}.", whose, _describe_changes(call, current, after.curated)]
    if kept:
        said.append(f"Kept {counted(len(kept), 'log line')} that others added since.")
    said.append(f"{call.caller.format_command('undo')} reverses this.")
    return Result(" ".join(filter(None, said)), outcome=outcome)


def _own_last_write(call: Call, history: History) -> int:
    """Return the latest version that the caller made. Raises Refusal if there is none."""
    own = [number for number, author in history.authors().items() if author == call.caller.author]
    if not own:
        last = history.versions(1)[0].number
        raise Refusal(
            f"Nothing was changed: no write is known to be yours. The last was by "
            f"{_writers_after(call, history, last - 1)}. {call.caller.format_command('undo N')} brings back version N."
        )
    return max(own)


def _take_back(call: Call, before: NotesSnapshot, history: History, number: int) -> Result:
    """Reverse what that one version changed, and keep all that has been written since."""
    earlier = next((it.number for it in history.versions() if it.number < number), None)
    if earlier is None:
        raise Refusal(f"There is no version of {before.tranche.name} from before your last write.")
    written, old = (Notes(version_data(call, history, it)) for it in (number, earlier))
    merged = merge(written, before.notes, old)
    others = _writers_after(call, history, number)
    if merged.overlaps or merged.notes.folded == before.notes.folded:
        raise Refusal(
            f"Nothing was changed: what you wrote in version {number} has since been changed by {others}. "
            f"{call.caller.format_command(f'history {number}')} shows your change."
        )
    after, outcome = _write(call, before.tranche, before, merged.notes)
    said = [
        f"Took back your own last write to {before.tranche.name}, version {number}, and kept the later writing by "
        f"{others}.",
        _describe_changes(call, before.notes, after.curated),
        f"{call.caller.format_command('undo')} reverses this.",
    ]
    return Result(" ".join(filter(None, said)), outcome=outcome)


def _write(call: Call, tranche: Tranche, before: NotesSnapshot | None, notes: Notes) -> tuple[NotesSnapshot, Outcome]:
    """Replace the notes. The log lines that this takes out are not to be reported as lost."""
    lost_before = lost_log_lines(call.gatherer, before) if before else []
    after = call.editor.replace(tranche, before.on_disk if before else b"", notes, notes_file.mode_of(tranche))
    if not after:
        raise Refusal(f"Nothing was written: {tranche.path} has just changed. Try again.")
    undone = [line.id for line in lost_log_lines(call.gatherer, after) if before and line not in lost_before]
    return after, Outcome(write_now=(ForgetBackedUpLogLines(tuple(undone)),))


def _writers_after(call: Call, history: History, number: int) -> str:
    known = history.authors()
    authors = dict.fromkeys(known.get(it.number) for it in reversed(history.versions()) if it.number > number)
    names = names_of(call.gatherer, authors)
    reader = call.caller.session if call.caller.is_agent else None
    return listed([describe_author(author, reader, names) for author in authors]) if authors else ""


def _entries_to_keep(call: Call, history: History, number: int, old: Notes, latest: Notes) -> list[range]:
    """Return the log entries that have been added since version `number`, less those that the caller is undoing."""
    known = Counter(key_of(old, entry) for entry in old.entries)
    added = []
    for entry in latest.oldest_first:
        if known[key_of(latest, entry)]:
            known[key_of(latest, entry)] -= 1
        else:
            added.append(entry)

    later = [version.number for version in reversed(history.versions()) if version.number > number]
    authors = history.authors()
    kept = []
    for version in later:
        data = history.data(version) or b""
        lines = set(data.splitlines())
        its_own = [entry for entry in added if latest.lines[entry.start].encode() in lines]
        added = [entry for entry in added if entry not in its_own]
        is_callers = call.caller.session is not None and authors.get(version) == call.caller.session
        # A caller with no session can be known only as the author of the very last write.
        is_sync = authors.get(version, "").startswith(BY_SYNC)
        is_callers_last_write = version == later[-1] == number + 1 and (
            is_sync or authors.get(version) == call.caller.author
        )
        # To keep the entries of an edit that rewrote the log would be to have each twice.
        is_rewrite = version == number + 1 and version not in authors and _lacks_an_entry(Notes(data), old)
        if not (is_callers or is_callers_last_write or is_rewrite):
            kept += its_own
    return sorted(kept, key=latest.oldest_first.index)


def _lacks_an_entry(notes: Notes, old: Notes) -> bool:
    return not {key_of(old, entry) for entry in old.entries} <= {key_of(notes, entry) for entry in notes.entries}


def _with_later_additions(old: Notes, latest: Notes, entries: list[range], choices: Choices) -> Notes:
    """Add the entries to `old`, and the owner's notes, which stand until they are withdrawn."""
    notes = old
    for note in Curated(old, choices).deleted_notes:
        if note in Curated(latest, choices).recorded.values():
            notes = edits.append_owner_note(notes, note, Curated(notes, choices).omitted)
    texts = [latest.text_of(entry) for entry in entries]
    return edits.append_to_log(notes, texts, Curated(notes, choices).omitted) if texts else notes


def _describe_changes(call: Call, before: Notes, after: Curated) -> str:
    def lines_by_section(notes: Notes) -> Counter[tuple[str, str]]:
        return Counter((part.key, notes.folded[i]) for part in notes.parts for i in part.body if notes.folded[i])

    removed = lines_by_section(before) - lines_by_section(after.notes)
    added = lines_by_section(after.notes) - lines_by_section(before)
    changed = {key for key, _ in (*removed, *added)}
    names: dict[str, str] = {}
    for curated in (Curated(before, after.choices), after):
        shown = (it for it in curated.notes.parts if not (call.caller.is_agent and it.start in curated.omitted))
        names |= {
            part.key: f"'{gate_of(after).clean(part.name).shortened(40)}'" for part in shown if part.key in changed
        }
    where = f" in {listed(list(names.values()))}" if names else ""
    return f"That took out {counted(removed.total(), 'line')} and put back {added.total()}{where}." if changed else ""
