"""What a new tranche's notes begin as: a copy of a file, the owner's template, or the skeleton."""

import os

from msgspec import Struct

from workfaced.commands.call import Call
from workfaced.errors import Refusal
from workfaced.handover.templates import render
from workfaced.notes.document import Notes
from workfaced.notes.text import stamp
from workfaced.notes.tranche import Tranche
from workfaced.store.gate import storable
from workfaced.store.local.redacted import Redacted
from workfaced.store.shared import notes_file


class FirstNotes(Struct, frozen=True):
    notes: Notes
    # For a copy: when the original was written. To copy it does not make it any more current.
    written_at: float | None = None


def first_notes(call: Call, tranche: Tranche, source: str | None) -> FirstNotes:
    """Raises Refusal, naming the file, if it cannot be used."""
    template = call.gatherer.request.settings.template.strip()
    if source is not None:
        text, written_at = _read(call, source, call.caller.cwd or "/", "--from")
        return FirstNotes(_checked(call, tranche, text), min(written_at, call.now))
    if template:
        text, _ = _read(call, template, str(call.services.root.path), "The setting `template`")
        return FirstNotes(
            _checked(call, tranche, text.replace("{name}", tranche.name).replace("{now}", stamp(call.now)))
        )
    return FirstNotes(Notes(f"{render('skeleton', name=tranche.name, now=stamp(call.now))}\n".encode()))


def _read(call: Call, named: str, folder: str, named_by: str) -> tuple[str, float]:
    call.services.timeouts.leave_loop()  # it may be on any mount
    path = call.gatherer.request.home + named[1:] if named.startswith("~/") else os.path.join(folder, named)
    failure = f"Nothing was started. {named_by} names a file that cannot be used:"
    try:
        notes, written_at = notes_file.read(Tranche("", "", path))
    except (notes_file.NotesGone, ValueError):
        raise Refusal(f"{failure} {path} does not exist.") from None
    except Refusal as refusal:
        raise Refusal(f"{failure} {refusal}") from None
    if not notes.line_count:
        raise Refusal(f"{failure} {path} is empty.")
    return notes.data.decode(), written_at


def _checked(call: Call, tranche: Tranche, text: str) -> Notes:
    text, warnings = storable(text, call.caller.is_agent, Redacted(call.database, tranche.id).fingerprints())
    call.warnings.extend(warnings)
    return Notes(text.encode())
