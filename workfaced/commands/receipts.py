"""Receipts: what was handed over, and the briefs among it."""

from msgspec import structs

from workfaced.commands.verb import verb
from workfaced.errors import Refusal
from workfaced.handover.gate import SafeText
from workfaced.notes.secrets import masked
from workfaced.notes.text import stamp
from workfaced.protocol import Command, Result
from workfaced.session.context import Context
from workfaced.store.choices import ChoiceStore
from workfaced.store.local.receipts import Receipt, Receipts
from workfaced.store.shared.notes_file import Tranche

_MOST_ROWS = 30


@verb("receipts [N] [--json]", "Look", "anyone")
def receipts(context: Context, command: Command) -> Result:
    """List the hand-overs, or show the exact text of one."""
    store = _receipts(context, command)
    if command.number is not None:
        if not (receipt := store.find(command.number)):
            raise Refusal(f"There is no receipt {command.number}. {context.spell('receipts')} lists them.")
        choices = ChoiceStore(context.services.database, _subject(context, receipt)).read().choices
        if context.is_agent and (choices.omissions or choices.unverified_omissions):
            raise Refusal("That receipt may hold lines that the owner has since omitted, so it is theirs to read.")
        # It passed the gate when it was sent, but an older release knew fewer credentials.
        receipt = structs.replace(receipt, text=SafeText(masked(receipt.text)))
        return Result(receipt.text, receipt, is_exact=True)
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


@verb("brief [--json]", "Look", "anyone")
def brief(context: Context, command: Command) -> Result:
    """The latest handoff brief."""
    for receipt in _receipts(context, command).newest(limit=1, with_brief=True):
        _subject(context, receipt)
        data = {"time": receipt.time, "session": receipt.session, "tranche": receipt.tranche, "text": receipt.brief}
        return Result(
            f"Handoff brief of {stamp(receipt.time)}, session {receipt.session[:8]}:\n\n{receipt.brief}", data
        )
    return Result(_nothing_kept(context, "handoff brief"))


def _receipts(context: Context, command: Command) -> Receipts:
    database = context.services.database
    database.require(to_write=False)
    if not database.problem:
        Receipts(database).expire(context.now)
    if command.tranche is not None:
        return Receipts(database, context.choose(command.tranche).id)
    return Receipts(database, session=context.session)


def _subject(context: Context, receipt: Receipt) -> Tranche:
    context.subjects.add(tranche := context.services.root.at(receipt.tranche))
    return tranche


def _nothing_kept(context: Context, what: str) -> str:
    return f"There is no {what} yet." if context.settings.receipts else f"No {what} is kept while `receipts` is off."
