"""Receipts: what was handed over, and the briefs among it."""

from typing import Annotated

from msgspec import structs

from workfaced.commands.arguments import Number, Word
from workfaced.commands.call import Call
from workfaced.commands.verb import Result, verb
from workfaced.data.receipt import Receipt
from workfaced.errors import Refusal
from workfaced.gather import visibility
from workfaced.gather.running import names_of
from workfaced.notes.text import printable, stamp
from workfaced.notes.tranche import Tranche
from workfaced.safe_text import SafeText
from workfaced.store.receipts import Receipts

_MOST_ROWS = 30


@verb("receipts", "Look", "anyone", shell_switches=("json",), is_verbatim=True)
def receipts(call: Call, number: Annotated[Number | None, Word("A receipt's number")] = None) -> Result:
    """List the hand-overs, or show the exact text of one."""
    store = _receipts_in_scope(call)
    if number is not None:
        return _one_receipt(call, store.find(number), number)
    found = store.newest()
    names = names_of(call.gatherer, (it.session for it in found[:_MOST_ROWS]))
    rows = [printable(_describe(receipt, names)) for receipt in found[:_MOST_ROWS]]
    if len(found) > _MOST_ROWS:
        rows.append(f"      and {len(found) - _MOST_ROWS} older")
    rows.append(f"{call.caller.format_command('receipts N')} shows the exact text." if rows else _none(call, "receipt"))
    listed = [{key: value for key, value in structs.asdict(it).items() if key not in ("brief", "text")} for it in found]
    return Result("\n".join(rows), listed)


@verb("brief", "Look", "anyone", shell_switches=("json",))
def brief(call: Call) -> Result:
    """The latest handoff brief of the tranche or, if it has none, of this session."""
    call.database.require(to_write=False)
    session = call.caller.session
    found = [] if call.has_no_tranche else _of_tranche(call, call.choose()).newest(limit=1, with_brief=True)
    if not found and session and call.tranche_name is None:
        found = Receipts(call.database, "", session).newest(limit=1, with_brief=True)
    if not found:
        return Result(_none(call, "handoff brief"))
    receipt = found[0]
    name = names_of(call.gatherer, [receipt.session])[receipt.session]
    text = f"Handoff brief of {stamp(receipt.time)}, session {name}:\n\n{receipt.brief}"
    data = {"time": receipt.time, "session": receipt.session, "tranche": receipt.tranche, "text": receipt.brief}
    return Result(text, data, about=_tranche_of(call, receipt))


def _one_receipt(call: Call, receipt: Receipt | None, number: int) -> Result:
    if not receipt:
        raise Refusal(f"There is no receipt {number}. {call.caller.format_command('receipts')} lists them.")
    tranche = _tranche_of(call, receipt)
    if call.caller.is_agent and tranche:
        if not _of_tranche(call, tranche).find(number):
            raise Refusal("That receipt is older than a redaction on another machine, so it is the owner's to read.")
        if visibility.hidden_in(call.gatherer, tranche, is_for_model=True).omissions:
            raise Refusal("That receipt may hold lines that the owner has since omitted, so it is theirs to read.")
    receipt = structs.replace(receipt, text=SafeText(receipt.text))  # it passed the gate when it was sent
    return Result(receipt.text, receipt, about=tranche)


def _describe(receipt: Receipt, names: dict[str, str]) -> str:
    about_brief = f"brief {receipt.brief_outcome}" if receipt.brief_outcome else ""
    details = filter(
        None, (receipt.tranche, f"session {names.get(receipt.session)}", receipt.route, about_brief, receipt.left_out)
    )
    return f"{receipt.number:>4}  {stamp(receipt.time)}  {receipt.occasion:<10}  {' · '.join(details)}"


def _receipts_in_scope(call: Call) -> Receipts:
    call.database.require(to_write=False)
    if call.tranche_name is not None:
        return _of_tranche(call, call.choose())
    return Receipts(call.database, session=call.caller.session)


def _of_tranche(call: Call, tranche: Tranche) -> Receipts:
    return visibility.receipts(call.gatherer, tranche, call.caller.is_agent)


def _tranche_of(call: Call, receipt: Receipt) -> Tranche | None:
    return call.services.root.at(receipt.tranche) if receipt.tranche else None


def _none(call: Call, what: str) -> str:
    if call.gatherer.request.settings.receipts:
        return f"There is no {what} yet."
    return f"No {what} is kept while `receipts` is off."
