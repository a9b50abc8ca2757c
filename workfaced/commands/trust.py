"""`trust`: accepts the choices in a tranche's folder as the owner's own."""

from typing import Annotated

from msgspec import structs

from workfaced.commands.arguments import Switch
from workfaced.commands.call import Call, TrancheName
from workfaced.commands.verb import Result, ask_to_confirm, verb
from workfaced.data.record import Record
from workfaced.notes.choices import Entry, Item
from workfaced.notes.text import counted
from workfaced.session.effects import SaveChoices, save_record
from workfaced.session.outcome import Outcome
from workfaced.tranche.choice_copies import Copies, digest_of_entries
from workfaced.tranche.choices import ChoiceStore


class TrustShown(Record, frozen=True):
    """The differences that the owner was last asked about, so that a yes accepts those and no others."""

    kind = "TrustShown"
    digest: str = ""


@verb("trust", "Choose what survives", "owner", writes=True)
def trust(call: Call, tranche: TrancheName = None, yes: Annotated[bool, Switch("Do not ask")] = False) -> Result:
    """Show how the folder's omissions and owner notes differ from this machine's, and accept them."""
    call.database.require()
    chosen = call.choose()
    copies = ChoiceStore(call.database, chosen).read()
    differences = _differences(copies)
    if not differences:
        return Result(f"The folder of {chosen.name} has no omission or note that this machine lacks.")

    listing = "\n".join(f"  {line}" for line in differences)
    digest = digest_of_entries(copies.untrusted)
    has_changed = call.services.records.get(TrustShown, chosen.id).digest not in ("", digest)
    if not yes or has_changed:
        opening = "Nothing was accepted: the folder has changed since you looked. " if yes else ""
        heading = f"The folder of {chosen.name} has choices that were not made here. If you accept them, we will:"
        question = f"{opening}{heading}\n{listing}\nAccept only what you did yourself, or agree with."
        shown = Outcome(write_now=(save_record(TrustShown(digest), chosen.id),))
        return structs.replace(ask_to_confirm(question, f"trust {chosen.name} --yes"), outcome=shown)

    # What cannot be read is given up by an entry that takes it back.
    entries = copies.untrusted | dict.fromkeys(copies.unreadable, Entry(None, 1))
    answered = Outcome(write_now=(SaveChoices(chosen, entries), save_record(TrustShown(), chosen.id)))
    return Result(f"Accepted {counted(len(differences), 'change')} for {chosen.name}:\n{listing}", outcome=answered)


def _differences(copies: Copies) -> list[str]:
    lines = ["give up what is damaged in its files of choices, and any omission there"] if copies.unreadable else []
    for key, entry in copies.untrusted.items():
        choice = entry.choice or copies.local[key].choice
        if isinstance(choice, Item):
            subject = " ".join(choice.line.split()) or f"the section '{choice.section}'"
            lines.append(f"{'omit' if entry.choice else 'deliver again'}: {subject}")
        else:
            author = copies.choices.author_of(choice or "")
            action = "mark as your own words" if entry.choice else "withdraw your note"
            lines.append(f"{action}: {choice}" + (f" (from {author})" if author else ""))
    return lines
