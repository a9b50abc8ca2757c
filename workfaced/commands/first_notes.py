"""What a new tranche's notes begin as: a copy of a file, the owner's template, or the skeleton."""

import os

from msgspec import Struct

from workfaced.commands.call import Call
from workfaced.errors import Refusal
from workfaced.gather import locations, visibility
from workfaced.handover.compose import MAX_UNITS
from workfaced.handover.fit import fit
from workfaced.handover.templates import render
from workfaced.notes.curated import Curated
from workfaced.notes.document import Notes
from workfaced.notes.redaction import without_redacted
from workfaced.notes.text import counted, stamp
from workfaced.notes.tranche import NOTES_NAME, Tranche
from workfaced.reality import git
from workfaced.store.redacted import Redacted
from workfaced.tranche import notes_file
from workfaced.tranche.notes_file import real_path
from workfaced.tranche.storable import storable

# The longest brief, and our own words.
_UNITS_BESIDE_THE_NOTES = 7500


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
    return _without_hidden_lines(call, notes, path), min(written_at, _committed_at(call, notes, path) or written_at)


def _committed_at(call: Call, notes: Notes, path: str) -> int | None:
    real = real_path(path)
    location, is_in_git = locations.location_at(call.gatherer, os.path.dirname(real))
    return git.committed_at(location.worktree, real, notes.data) if location and is_in_git else None


def _without_hidden_lines(call: Call, notes: Notes, path: str) -> str:
    """If the file is another tranche's, leave out what is omitted or redacted there."""
    real = real_path(path)
    folders = {os.path.dirname(it).removesuffix("/log") for it in (real, os.path.abspath(path))}
    places = {real, *(f"{folder}/{NOTES_NAME}" for folder in folders)}
    owners = [call.services.root.at(place) for place in places if place == real or os.path.lexists(place)]
    gate = visibility.gate_for(call.gatherer, owners)
    visible = gate.visible_lines(notes)
    omitted = [index for index in range(notes.line_count) if index not in visible]
    if omitted:
        call.warnings.append(
            f"{counted(len(omitted), 'line')} that the owner has omitted there stayed out of the copy."
        )
        notes = notes.without(omitted)
    return without_redacted(notes.data.decode(), gate.redacted)


def _checked(call: Call, tranche: Tranche, text: str) -> Notes:
    text, warnings = storable(text, call.caller.is_agent, Redacted(call.database, tranche.id).fingerprints())
    call.warnings.extend(warnings)
    notes = Notes(text.encode())
    cut = fit(Curated(notes), MAX_UNITS - _UNITS_BESIDE_THE_NOTES).cut
    if cut:
        call.warnings.append(
            f"These notes are too long to be handed over whole after a compaction. This would be left out: {cut}. "
            "Shorten them, or move the details to a file that they link to."
        )
    return notes
