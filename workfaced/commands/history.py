"""History: the versions of the notes."""

import difflib
import shutil
from collections import Counter
from contextlib import suppress

from workfaced.commands.verb import verb
from workfaced.errors import Refusal
from workfaced.notes.choices import Choices, Item
from workfaced.notes.curated import Curated
from workfaced.notes.damage import masked_lines
from workfaced.notes.document import LOG, OWNER, Notes
from workfaced.notes.text import counted, fold, shorten, stamp
from workfaced.protocol import Command, Result
from workfaced.session.context import Context
from workfaced.session.updates import Told
from workfaced.session.workface import Workface
from workfaced.store.choices import ChoiceStore
from workfaced.store.local.asks import Asks
from workfaced.store.local.history import History, Version, author_named
from workfaced.store.local.log_backup import LogBackup
from workfaced.store.local.receipts import Receipts
from workfaced.store.shared.archive import chunks
from workfaced.store.shared.notes_file import Tranche

_MOST_ROWS = 30
_MAX_DIFF_UNITS = 20_000
# It takes quadratic time. Longer notes get their removed and added lines, without context.
_MOST_LINES_FOR_DIFFLIB = 600


@verb("history [N] [--json]", "Go back", "tool", "slow", "reads")
def history(context: Context, command: Command) -> Result:
    """List the versions of the notes, or show what one changed."""
    tranche, store = history_of(context, command)
    if command.number is not None:
        before, after = store.data(command.number - 1) or b"", version_data(context, store, command.number)
        diff = _diff(context, tranche, before, after, command.number)
        return Result(shorten(diff, _MAX_DIFF_UNITS), {"version": command.number, "diff": diff})
    versions = store.versions()
    authors = store.authors()
    by = {version.number: author_named(authors.get(version.number), context.session) for version in versions}
    rows = [f"{_describe(store, version)}, by {by[version.number]}" for version in versions[:_MOST_ROWS]]
    if versions[_MOST_ROWS:]:
        rows.append(f"      and {len(versions) - _MOST_ROWS} more, back to version {versions[-1].number}")
    rows.append(f"{context.spell('history N')} shows what a version changed." if rows else "There is no history.")
    return Result(
        "\n".join(rows),
        [{"version": v.number, "time": v.written_at, "lines": v.lines, "by": by[v.number]} for v in versions],
    )


@verb("forget [--yes]", "Go back", "people", "writes", "slow")
def forget(context: Context, command: Command) -> Result:
    """Erase a tranche's history and receipts."""
    database = context.services.database
    database.require()
    database.flush(context.services.timeouts.state_seconds)
    if command.tranche is None and context.session and not context.attached():
        tranche, versions, receipts = None, [], Receipts(database, session=context.session)
    else:
        tranche = context.choose(command.tranche, may_be_gone=True)
        versions, receipts = History(database, tranche.id).versions(), Receipts(database, tranche.id)
        if not (versions or receipts.newest(limit=1)):
            context.choose(command.tranche)  # refuses a mistyped name
    what = f"{counted(len(versions), 'version')} and {counted(len(receipts.newest()), 'receipt')}"
    what += (
        f", and {counted(len(copies), 'old copy', 'old copies')} of state.db" if (copies := database.copies()) else ""
    )
    if context.surface == "slash" and not command.yes:
        again = f"forget --tranche {command.tranche} --yes" if command.tranche else "forget --yes"
        return Result(f"This would erase {what}, for good, and leave nothing to undo.", {"confirm": again})
    with database.transaction():
        receipts.erase()
        if tranche:
            History(database, tranche.id).erase()
            LogBackup(database, tranche).erase()
            context.services.records.erase(tranche.id, but=Told.kind)
            _drop_stale_choices(context, tranche)
    shutil.rmtree(context.services.scratch, ignore_errors=True)
    try:
        database.scrub()
    except Refusal as refusal:
        return Result(f"Erased {what}, but traces of them may remain: {refusal}", {"ok": False})
    return Result(f"Erased {what}. The notes, their archive and the host's own transcripts are untouched.")


def history_of(context: Context, command: Command) -> tuple[Tranche, History]:
    """History is of most use when the notes are gone or spoilt, so they need not be readable."""
    database = context.services.database
    database.require(to_write=False)
    tranche = context.choose(command.tranche, may_be_gone=True)
    with suppress(Refusal):
        Workface(context, tranche)
    database.flush()
    if not (store := History(database, tranche.id)).latest():
        context.choose(command.tranche)  # refuses a mistyped name
    return tranche, store


def _describe(store: History, version: Version) -> str:
    old, new = (Counter((store.data(number) or b"").splitlines()) for number in (version.number - 1, version.number))
    change = f"+{(new - old).total()} -{(old - new).total()}"
    return f"{version.number:>4}  {stamp(version.written_at)}  {change:<9} {counted(version.lines, 'line')}"


def version_data(context: Context, store: History, number: int) -> bytes:
    if (data := store.data(number)) is None:
        raise Refusal(f"There is no version {number}. {context.spell('history')} lists them.")
    return data


def _diff(context: Context, tranche: Tranche, before: bytes, after: bytes, number: int) -> str:
    choices = ChoiceStore(context.services.database, tranche).read().choices
    omissions = choices.omissions + choices.unverified_omissions if context.is_agent else ()
    omitted_now = Workface(context, tranche).curated.omitted_text if omissions else frozenset()
    sides = (Curated(Notes(data), Choices(omissions)) for data in (before, after))
    old, new = (
        [
            (masked_lines(side.notes) if context.is_agent else side.notes.lines)[i]
            for i in side.visible(range(side.notes.line_count))
            if side.notes.folded[i] not in omitted_now
        ]
        for side in sides
    )
    if max(len(old), len(new)) <= _MOST_LINES_FOR_DIFFLIB:
        diff = list(difflib.unified_diff(old, new, f"version {number - 1}", f"version {number}", lineterm="", n=2))
    else:
        removed, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
        diff = [*(f"-{line}" for line in removed.elements()), *(f"+{line}" for line in added.elements())]
    return "\n".join(diff) or "No line differs from the version before."


def _drop_stale_choices(context: Context, tranche: Tranche) -> None:
    """An omission or an ask holds its line's text, so one whose line has gone from everywhere may hold the secret."""
    choices = ChoiceStore(context.services.database, tranche)
    with suppress(Refusal):  # of notes that cannot be read, we do not know what has gone
        curated = choices.applied_to(tranche.read().notes)
        elsewhere = {*map(fold, curated.owner_notes), *(fold(line) for _, lines in chunks(tranche) for line in lines)}
        for item in curated.omissions if curated.notes.line_count else ():
            is_elsewhere = not elsewhere.isdisjoint(item.line.split("\n"))
            if not (curated.lines_of(item) or is_elsewhere or item in (Item(LOG), Item(OWNER))):
                choices.change(taken_back=[item])
    Asks(context.services.database, tranche.id).drop_all()
