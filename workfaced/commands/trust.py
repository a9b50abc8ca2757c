"""`trust`: accepts the choices in a tranche's folder as the owner's own."""

from workfaced.commands.verb import verb
from workfaced.notes.choices import Item
from workfaced.notes.text import counted
from workfaced.protocol import Command, Result
from workfaced.session.context import Context
from workfaced.store.choice_copies import Copies, digest_of_entries
from workfaced.store.choices import ChoiceStore
from workfaced.store.local.records import TrancheRecord
from workfaced.store.shared.folder_copy import FILE_NAME


class TrustShown(TrancheRecord, frozen=True):
    """The differences that the owner was last asked about, so that a yes accepts those and no others."""

    kind = "TrustShown"
    digest: str = ""


@verb("trust [TRANCHE] [--yes]", "Choose what survives", "owner", "writes")
def trust(context: Context, command: Command) -> Result:
    """Show how the folder's omissions and owner notes differ from this machine's, and accept them."""
    database, records = context.services.database, context.services.records
    database.require()
    tranche = context.choose(command.tranche)
    store = ChoiceStore(database, tranche)
    copies = store.read()
    differences = _differences(copies)
    if not differences:
        return Result(f"The folder of {tranche.name} has no choice that this machine lacks.")

    listing = "\n".join(f"  {line}" for line in differences)
    digest = digest_of_entries(copies.untrusted)
    has_changed = records.get(TrustShown, tranche.id).digest not in ("", digest)
    if not command.yes or has_changed:
        records.put(tranche.id, TrustShown(tranche.id, digest))
        opening = "Nothing was accepted: the folder has changed since you looked. " if command.yes else ""
        text = f"{opening}To trust the folder of {tranche.name} would:\n{listing}\nAccept only what you did yourself."
        return Result(text, {"ok": False, "confirm": f"trust {tranche.name} --yes"})

    context.remarks += filter(None, [store.accept(copies.untrusted)])
    records.put(tranche.id, TrustShown(tranche.id))
    return Result(f"Accepted {counted(len(differences), 'change')} for {tranche.name}:\n{listing}")


def _differences(copies: Copies) -> list[str]:
    lines = [f"give up the damaged {FILE_NAME}, and the omissions in it"] if copies.is_beyond_mending else []
    for key, entry in copies.untrusted.items():
        choice = entry.choice or copies.local[key].choice
        if isinstance(choice, Item):
            subject = " ".join(choice.line.split()) or f"the section '{choice.section}'"
            lines.append(f"{'omit' if entry.choice else 'deliver again'}: {subject}")
        else:
            lines.append(f"{'mark as your own words' if entry.choice else 'withdraw your note'}: {choice}")
    return lines
