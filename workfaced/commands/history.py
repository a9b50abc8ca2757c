"""`history` and `forget`: the versions of the notes."""

import difflib
import shutil
from collections import Counter
from contextlib import suppress
from typing import Annotated

from workfaced.commands.arguments import Number, Switch, Word
from workfaced.commands.call import Call
from workfaced.commands.verb import Result, ask_to_confirm, verb
from workfaced.errors import Refusal
from workfaced.gather import visibility
from workfaced.gather.running import names_of
from workfaced.notes.choices import Item
from workfaced.notes.document import LOG, OWNER, Notes
from workfaced.notes.text import counted, fold, stamp
from workfaced.notes.tranche import Tranche
from workfaced.safe_text import SafeText
from workfaced.session.caller import describe_author
from workfaced.store import erasing, session_states
from workfaced.store.asks import Asks
from workfaced.store.history import History, StoredVersion
from workfaced.store.log_backup import LogBackup
from workfaced.store.receipts import Receipts
from workfaced.tranche import archive, notes_file
from workfaced.tranche.choices import ChoiceStore

VersionNumber = Annotated[Number | None, Word("A version's number, as `history` lists it")]

_MOST_ROWS = 30
_MAX_DIFF_UNITS = 20_000
# It takes quadratic time. Longer notes get their removed and added lines, without context.
_MOST_LINES_FOR_DIFFLIB = 600


@verb("history", "Go back", "tool", only_reads=True, is_slow=True, shell_switches=("json",))
def history(call: Call, number: VersionNumber = None) -> Result:
    """List the versions of the notes, or show what one changed."""
    tranche, store = up_to_date_history(call)
    if number is not None:
        diff = _diff(call, tranche, store.data(number - 1) or b"", version_data(call, store, number), number)
        text = visibility.gate_for(call.gatherer, [tranche]).clean(diff) if call.caller.is_agent else SafeText(diff)
        return Result(text.shortened(_MAX_DIFF_UNITS), {"version": number, "diff": diff})

    versions = store.versions()
    authors = store.authors()
    names = names_of(call.gatherer, authors.values())
    by = {
        version.number: describe_author(authors.get(version.number), call.caller.session, names) for version in versions
    }
    rows = [
        f"{_describe(History(call.database, tranche.id), version)}, by {by[version.number]}"
        for version in versions[:_MOST_ROWS]
    ]
    if len(versions) > _MOST_ROWS:
        rows.append(f"      and {len(versions) - _MOST_ROWS} more, back to version {versions[-1].number}")
    rows.append(
        f"{call.caller.format_command('history N')} shows what a version changed." if rows else "There is no history."
    )
    data = [{"version": it.number, "time": it.written_at, "lines": it.lines, "by": by[it.number]} for it in versions]
    return Result("\n".join(rows), data)


@verb("forget", "Go back", "people", writes=True, is_slow=True)
def forget(call: Call, yes: Annotated[bool, Switch("Do not ask")] = False) -> Result:
    """Erase a tranche's history and receipts."""
    database = call.database
    database.require()
    # A session with no tranche may still have briefs.
    tranche = None if call.has_no_tranche else call.choose(may_be_gone=True)
    receipts = Receipts(database, tranche.id) if tranche else Receipts(database, session=call.caller.session)
    versions = History(database, tranche.id).versions() if tranche else []
    if tranche and not (versions or receipts.newest(limit=1)):
        call.choose()  # refuses a mistyped name

    what = f"{counted(len(versions), 'version')} and {counted(len(receipts.newest()), 'receipt')}"
    copies = erasing.old_copies(database)
    if copies:
        what += f", and {counted(len(copies), 'old copy', 'old copies')} of state.db"
    if call.caller.surface == "slash" and not yes:
        again = f"forget --tranche {call.tranche_name} --yes" if call.tranche_name else "forget --yes"
        return ask_to_confirm(f"This would erase {what}, for good, and leave nothing to undo.", again)

    with database.transaction():
        receipts.erase()
        if tranche:
            _erase_history(call, tranche)
    shutil.rmtree(call.services.scratch, ignore_errors=True)
    shutil.rmtree(call.services.sync_repository, ignore_errors=True)
    try:
        erasing.scrub(database)
    except Refusal as refusal:
        return Result(f"Erased {what}, but traces of them may remain: {refusal}", {"ok": False})
    return Result(f"Erased {what}. The notes, their archive and the host's own transcripts are untouched.")


def up_to_date_history(call: Call) -> tuple[Tranche, History]:
    """Choose the tranche, and return it with its history. The notes need not be readable: then history matters most."""
    call.database.require(to_write=False)
    tranche = call.choose(may_be_gone=True)
    with suppress(Refusal):
        call.editor.save_to_history(call.gatherer.reader.snapshot(tranche))
    store = visibility.history(call.gatherer, tranche, call.caller.is_agent)
    if not store.latest():
        call.choose()  # refuses a mistyped name
    return tranche, store


def version_data(call: Call, store: History, number: int) -> bytes:
    if 0 < number <= store.sealed_through:
        raise Refusal(f"Version {number} is older than a redaction on another machine, so it is only the owner's.")
    data = store.data(number)
    if data is None:
        raise Refusal(f"There is no version {number}. {call.caller.format_command('history')} lists them.")
    return data


def _describe(store: History, version: StoredVersion) -> str:
    old = Counter((store.data(version.number - 1) or b"").splitlines())
    new = Counter((store.data(version.number) or b"").splitlines())
    change = f"+{(new - old).total()} -{(old - new).total()}"
    return f"{version.number:>4}  {stamp(version.written_at)}  {change:<9} {counted(version.lines, 'line')}"


def _diff(call: Call, tranche: Tranche, before: bytes, after: bytes, number: int) -> str:
    old, new = (_lines_for_caller(call, tranche, Notes(data)) for data in (before, after))
    if max(len(old), len(new)) <= _MOST_LINES_FOR_DIFFLIB:
        diff = list(difflib.unified_diff(old, new, f"version {number - 1}", f"version {number}", lineterm="", n=2))
    else:
        removed = Counter(old) - Counter(new)
        added = Counter(new) - Counter(old)
        diff = [*(f"-{line}" for line in removed.elements()), *(f"+{line}" for line in added.elements())]
    return "\n".join(diff) or "No line differs from the version before."


def _lines_for_caller(call: Call, tranche: Tranche, version: Notes) -> list[str]:
    if not call.caller.is_agent:
        return version.lines[: version.line_count]
    return list(visibility.gate_for(call.gatherer, [tranche]).visible_lines(version).values())


def _erase_history(call: Call, tranche: Tranche) -> None:
    History(call.database, tranche.id).erase()
    LogBackup(call.database, tranche.id).erase()
    session_states.forget_text(call.database, tranche.id)
    Asks(call.database, tranche.id).drop_all()
    with suppress(Refusal):  # of notes that cannot be read, we do not know what has gone
        _drop_stale_omissions(call, tranche)


def _drop_stale_omissions(call: Call, tranche: Tranche) -> None:
    """Drop each omission whose line has gone from everywhere. It holds that line's text, which may be the secret."""
    store = ChoiceStore(call.database, tranche)
    curated = store.applied_to(notes_file.read(tranche)[0])
    if not curated.notes.line_count:
        return
    archived = (fold(line) for _, lines in archive.chunks(tranche) for line in lines)
    elsewhere = {*map(fold, curated.owner_notes), *archived}
    stale = [
        item
        for item in curated.omissions
        if not curated.lines_of(item)
        and elsewhere.isdisjoint(item.line.split("\n"))
        and item not in (Item(LOG), Item(OWNER))
    ]
    if stale:
        store.change(taken_back=stale)
