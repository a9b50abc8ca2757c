"""The verbs over what has been: versions, receipts and briefs."""

import difflib
from collections import Counter
from contextlib import suppress

from workfaced.errors import Refusal
from workfaced.files import read_or_empty
from workfaced.notes.curated import Curated
from workfaced.notes.document import Notes, digest_of
from workfaced.notes.text import counted, shorten, stamp
from workfaced.operations.context import Context
from workfaced.operations.sight import Sight
from workfaced.operations.workface import Workface
from workfaced.protocol import Command, Result
from workfaced.store.choices import Choices
from workfaced.store.history import History, Version
from workfaced.store.logged import Logged
from workfaced.store.receipts import Receipts
from workfaced.store.tranche import NotesGone, Tranche

_MOST_ROWS = 30
_MAX_DIFF_UNITS = 20_000
# It takes quadratic time. Longer notes get their removed and added lines, without context.
_MOST_LINES_FOR_DIFFLIB = 600


def history(context: Context, command: Command) -> Result:
    tranche, store = _history(context, command)
    if command.number is not None:
        before, after = store.data(command.number - 1) or b"", _version(context, store, command.number)
        diff = _diff(context, tranche, before, after, command.number)
        return Result(shorten(diff, _MAX_DIFF_UNITS), {"version": command.number, "diff": diff})
    versions = store.versions()
    rows = [_describe(store, version) for version in versions[:_MOST_ROWS]]
    if versions[_MOST_ROWS:]:
        rows.append(f"      and {len(versions) - _MOST_ROWS} more, back to version {versions[-1].number}")
    rows.append(f"{context.spell('history N')} shows what a version changed." if rows else "There is no history.")
    return Result("\n".join(rows), [{"version": v.number, "time": v.written_at, "lines": v.lines} for v in versions])


def undo(context: Context, command: Command) -> Result:
    tranche, store = _history(context, command)
    if store.latest():
        tranche.folder.mkdir(parents=True, exist_ok=True)
    with context.writer.locked(tranche):
        before = None
        with suppress(NotesGone):  # any other notes that we cannot read are in no history, so they stay
            before = Workface(context, tranche)
        if not context.services.database.flush(context.services.patience.state_seconds):
            raise context.services.patience.exhausted("Nothing was written: state.db is locked. Try again.")
        current = before.notes.data if before else b""
        earlier = (version.number for version in store.versions() if version.digest != digest_of(current))
        if (number := next(earlier, None) if command.number is None else command.number) is None:
            raise Refusal(f"There is no earlier version of {tranche.name}.")
        if not context.writer.replace(tranche, current, _version(context, store, number)):
            raise Refusal(f"Nothing was written: {tranche.path} has just changed. Try again.")
        after = Workface(context, tranche)
        after.logged.release(line for line in after.lost if before and line not in before.lost)
    return Result(f"Brought back version {number} of {tranche.name}. {context.spell('undo')} reverses this.")


def forget(context: Context, command: Command) -> Result:
    database = context.services.database
    database.require()
    database.flush(context.services.patience.state_seconds)
    versions = 0
    if command.tranche is None and context.session and not context.attached():
        erased = Receipts(database, session=context.session).erase()
    else:
        tranche = context.choose(command.tranche, may_be_gone=True)
        versions, erased = History(database, tranche.key).erase(), Receipts(database, tranche.key).erase()
        if not (versions or erased):
            context.choose(command.tranche)  # refuses a mistyped name
        Logged(database, tranche).erase()
        context.services.records.erase(Sight, tranche.key)
        _forget_stale_choices(context, tranche)
    context.services.readings.erase()
    database.scrub()
    return Result(
        f"Erased {counted(versions, 'version')} and {counted(erased, 'receipt')}. "
        "The notes, their archive and the host's own transcripts are untouched."
    )


def receipts(context: Context, command: Command) -> Result:
    store = _receipts(context, command)
    if command.number is not None:
        if not (receipt := store.find(command.number)):
            raise Refusal(f"There is no receipt {command.number}. {context.spell('receipts')} lists them.")
        if context.actor == "agent" and Choices(context.services.database, receipt.tranche).omissions():
            raise Refusal("That receipt may hold lines that the owner has since omitted, so it is theirs to read.")
        return Result(receipt.text, receipt)
    found, rows = store.newest(), []
    for r in found[:_MOST_ROWS]:
        details = (r.tranche, f"session {r.session[:8]}", r.route, r.brief_outcome and f"brief {r.brief_outcome}")
        rows.append(
            f"{r.number:>4}  {stamp(r.time)}  {r.occasion:<10}  {' · '.join(filter(None, (*details, r.left_out)))}"
        )
    rows.append(f"{context.spell('receipts N')} shows the exact text." if rows else _nothing_kept(context, "receipt"))
    listed = [
        {field: getattr(r, field) for field in r.__struct_fields__ if field not in ("brief", "text")} for r in found
    ]
    return Result("\n".join(rows), listed)


def brief(context: Context, command: Command) -> Result:
    for receipt in _receipts(context, command).newest(limit=1, with_brief=True):
        data = {"time": receipt.time, "session": receipt.session, "tranche": receipt.tranche, "text": receipt.brief}
        return Result(
            f"Handoff brief of {stamp(receipt.time)}, session {receipt.session[:8]}:\n\n{receipt.brief}", data
        )
    return Result(_nothing_kept(context, "handoff brief"))


def _history(context: Context, command: Command) -> tuple[Tranche, History]:
    """History is of most use when the notes are gone or spoilt, so they need not be readable."""
    database = context.services.database
    database.require()
    tranche = context.choose(command.tranche, may_be_gone=True)
    with suppress(Refusal):
        Workface(context, tranche)
    database.flush()
    if not (store := History(database, tranche.key)).latest():
        context.choose(command.tranche)  # refuses a mistyped name
    return tranche, store


def _describe(store: History, version: Version) -> str:
    old, new = (Counter((store.data(number) or b"").splitlines()) for number in (version.number - 1, version.number))
    change = f"+{(new - old).total()} -{(old - new).total()}"
    return f"{version.number:>4}  {stamp(version.written_at)}  {change:<9} {counted(version.lines, 'line')}"


def _version(context: Context, store: History, number: int) -> bytes:
    if (data := store.data(number)) is None:
        raise Refusal(f"There is no version {number}. {context.spell('history')} lists them.")
    return data


def _diff(context: Context, tranche: Tranche, before: bytes, after: bytes, number: int) -> str:
    omissions = Choices(context.services.database, tranche.key).omissions() if context.actor == "agent" else ()
    omitted_now = Workface(context, tranche).curated.omitted_text if omissions else frozenset()
    sides = (Curated(Notes(data), omissions, ()) for data in (before, after))
    old, new = (
        side.visible([i for i, line in enumerate(side.notes.folded) if line not in omitted_now]).split("\n")
        for side in sides
    )
    if max(len(old), len(new)) <= _MOST_LINES_FOR_DIFFLIB:
        diff = list(difflib.unified_diff(old, new, f"version {number - 1}", f"version {number}", lineterm="", n=2))
    else:
        removed, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
        diff = [*(f"-{line}" for line in removed.elements()), *(f"+{line}" for line in added.elements())]
    return "\n".join(diff) or "No line differs from the version before."


def _forget_stale_choices(context: Context, tranche: Tranche) -> None:
    """An omission or an ask holds its line's text, so one whose line has gone may hold the secret."""
    choices = Choices(context.services.database, tranche.key)
    with suppress(ValueError):
        curated = Curated(Notes(read_or_empty(tranche.path)), (), ())
        for item in choices.omissions():
            if not curated.lines_of(item):
                choices.restore(item)
    choices.drop_asks()


def _receipts(context: Context, command: Command) -> Receipts:
    database = context.services.database
    database.require()
    Receipts(database).expire(context.now)
    if command.tranche is not None:
        return Receipts(database, context.choose(command.tranche).key)
    return Receipts(database, session=context.session)


def _nothing_kept(context: Context, what: str) -> str:
    return f"There is no {what} yet." if context.settings.receipts else f"No {what} is kept while `receipts` is off."
