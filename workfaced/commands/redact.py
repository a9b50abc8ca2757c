"""Taking a secret back."""

import os
import shutil
from contextlib import suppress

from msgspec import structs

from workfaced.commands.verb import verb
from workfaced.errors import Refusal
from workfaced.notes.redaction import REDACTED, Redaction
from workfaced.notes.text import counted
from workfaced.protocol import Command, Result
from workfaced.session.context import Context, listed
from workfaced.store.local.redacted import EVERY_TRANCHE, Redacted
from workfaced.store.redaction import Redactor
from workfaced.store.shared.notes_file import Tranche

_SHORTEST, _LONGEST = 4, 20_000


@verb("redact <TEXT [--all]", "Go back", "people", "slow")
def redact(context: Context, command: Command) -> Result:
    """Replace a text in the notes, the archive and all that we store, for good; with `--all`, in every tranche."""
    text = (command.text or "").strip()
    if not _SHORTEST <= len(text) <= _LONGEST or text in REDACTED:
        raise Refusal(f"Give the text to remove: {_SHORTEST} to {_LONGEST:,} characters. Nothing was changed.")
    services, database = context.services, context.services.database
    database.require()
    chosen = None if command.all else context.choose(command.tranche, may_be_gone=True)
    if chosen and not (os.path.lexists(chosen.folder) or services.root.identities.is_in_use(chosen.id)):
        context.choose(command.tranche)  # refuses a mistyped name
    database.flush(services.timeouts.state_seconds)

    redaction = Redaction(text)
    redactor = Redactor(database, redaction)
    tranches = [chosen] if chosen else services.root.every_tranche(context.home)
    for tranche in tranches:
        with suppress(OSError):  # the folder is named below, when its files cannot be written either
            redactor.carry_omissions(tranche)
    Redacted(database, chosen.id if chosen else EVERY_TRANCHE).remember(redaction)
    for tranche in tranches:
        _redact_folder(context, redactor, tranche)
    for draft in services.drafts.glob("*/*"):
        redactor.file(draft)
    shutil.rmtree(services.scratch, ignore_errors=True)

    said = []
    try:
        with database.transaction():
            redactor.rows(chosen.id if chosen else None)
        said += _remove_traces(context, redaction)
    except Refusal as refusal:
        redactor.failures.append(f"state.db ({refusal})")
    context.has_changed_state = True

    said.insert(0, _changes(redactor))
    if redactor.failures:
        said.append(
            f"It may still be in: {'; '.join(dict.fromkeys(redactor.failures))}. Mend that, and run this again."
        )
    elif chosen:
        said.append(f"{context.spell('redact --all')} takes it out of the other tranches too.")
    said.append("The host's own transcripts still hold it, so if it is a credential, revoke it.")
    return Result(" ".join(said), {**redactor.counts, "ok": not redactor.failures})


def _redact_folder(context: Context, redactor: Redactor, tranche: Tranche) -> None:
    writer = structs.replace(context.writer, request_id=os.urandom(8).hex())
    try:
        with writer.locked(tranche):
            redactor.folder(tranche)
    except Refusal:
        # Each file is still replaced only if it is unchanged, and one that holds nothing needs no lock.
        redactor.folder(tranche)
    redactor.choices(tranche)


def _remove_traces(context: Context, redaction: Redaction) -> list[str]:
    """Clear what SQLite has left of the text in state.db, and remove the old copies. Return what there is to say."""
    database, root = context.services.database, context.services.root
    copies = database.copies()
    said = [f"Removed {counted(len(copies), 'old copy', 'old copies')} of state.db."] if copies else []
    words = {max(piece.split(), key=len).encode() for piece in redaction.pieces}
    if not database.scrub(only_if_it_holds=words):
        return said
    holders = database.rows("SELECT DISTINCT tranche FROM versions WHERE instr(data, ?)", redaction.pieces[0].encode())
    if places := [place for (holder,) in holders for place in root.identities.places_of(holder)]:
        said.append(f"It is still in {listed(places)}.")
    return said


def _changes(redactor: Redactor) -> str:
    nouns = {"notes": "notes file", "file": "other file", "versions": "version", "receipts": "receipt"}
    places = [counted(redactor.counts[key], noun) for key, noun in nouns.items() if redactor.counts[key]]
    if others := sum(count for key, count in redactor.counts.items() if key not in nouns):
        places.append(counted(others, "other record"))
    return f"Replaced it with {REDACTED} in {', '.join(places)}." if places else "That text was not found."
