"""Taking a secret back."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from workfaced.commands.verb import verb
from workfaced.errors import Refusal
from workfaced.files import read_or_empty
from workfaced.notes.curated import Curated
from workfaced.notes.document import Notes, NotText
from workfaced.notes.text import counted
from workfaced.protocol import Command, Result
from workfaced.session.context import Context, listed
from workfaced.store.choices import ChoiceStore
from workfaced.store.history import History
from workfaced.store.redaction import REDACTED, Redaction, files_beside
from workfaced.store.tranche import Tranche

_SHORTEST, _LONGEST = 4, 20_000


@verb("redact <TEXT [--all]", "Go back", "people", "slow")
def redact(context: Context, command: Command) -> Result:
    """Replace a text in the notes, the archive and all that we store, for good; with `--all`, in every tranche."""
    if not _SHORTEST <= len(text := (command.text or "").strip()) <= _LONGEST or text in REDACTED:
        raise Refusal(f"Give the text to remove: {_SHORTEST} to {_LONGEST:,} characters. Nothing was changed.")
    services, redaction = context.services, Redaction(text)
    services.database.require()
    chosen = None if command.all else context.choose(command.tranche, may_be_gone=True)
    if chosen and chosen not in services.root.tranches():
        context.choose(command.tranche)  # refuses a mistyped name
    services.database.flush(services.patience.state_seconds)
    holders = [
        tranche for tranche in services.root.tranches() if tranche != chosen and _holds(context, redaction, tranche)
    ]
    for tranche in [chosen] if chosen else holders:
        _redact_files(context, redaction, tranche)
    redaction.rows(services.database, chosen.id if chosen else None)
    shutil.rmtree(services.scratch, ignore_errors=True)
    copies = services.database.copies()
    services.database.scrub()
    context.has_changed_state = True
    said = [
        _changes(redaction),
        f"Removed {counted(len(copies), 'old copy', 'old copies')} of state.db." * bool(copies),
    ]
    if chosen and holders:
        said.append(
            f"It is still in {listed([t.name for t in holders])}: {context.spell('redact --all')} takes it out."
        )
    said.append("The host's own transcripts still hold it, so if it is a credential, revoke it.")
    return Result(" ".join(filter(None, said)), dict(redaction.counts))


def _holds(context: Context, redaction: Redaction, tranche: Tranche) -> bool:
    if any(redaction.data(data) != data for _, data in History(context.services.database, tranche.id).contents()):
        return True
    with suppress(OSError):
        paths = (Path(tranche.path), *files_beside(Path(tranche.path)))
        return any(redaction.data(data := read_or_empty(path)) != data for path in paths)
    return False


def _redact_files(context: Context, redaction: Redaction, tranche: Tranche) -> None:
    if not tranche.folder.is_dir():
        return
    writer = structs.replace(context.writer, request_id=os.urandom(8).hex())
    with writer.locked(tranche):
        for path in files_beside(Path(tranche.path)):
            redaction.file(path)
        if (clean := redaction.data(data := read_or_empty(tranche.path))) == data:
            return
        if b"\0" not in data:
            _carry_omissions(ChoiceStore(context.services.database, tranche), data, clean)
        if not writer.replace(tranche, data, clean):
            raise Refusal(f"{tranche.path} has just changed, and still holds the text. Try again.")
        redaction.counts["notes"] += 1


def _carry_omissions(choices: ChoiceStore, data: bytes, clean: bytes) -> None:
    """Before the file changes, so that at no moment is an omitted line delivered."""
    with suppress(NotText):
        before, after = choices.applied_to(Notes(data)), Curated(Notes(clean))
        for index, omission in before.omitted.items():
            # Not a line that is only hidden by one above it.
            if index in after.items and before.is_omitted(before.items[index]) and omission.line:
                choices.change(made=[after.omission_for(index)])
            elif index in after.items and not before.items[index].line and not omission.line:
                choices.change(made=[after.items[index]])


def _changes(redaction: Redaction) -> str:
    nouns = {"notes": "notes file", "file": "other file", "versions": "version", "receipts": "receipt"}
    places = [counted(redaction.counts[key], noun) for key, noun in nouns.items() if redaction.counts[key]]
    if others := sum(count for key, count in redaction.counts.items() if key not in nouns):
        places.append(counted(others, "other record"))
    return f"Replaced it with {REDACTED} in {', '.join(places)}." if places else "That text was not found."
