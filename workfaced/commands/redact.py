"""Taking a secret back."""

import os
import shutil
from contextlib import suppress
from typing import Annotated

from workfaced.commands.arguments import Body, Switch
from workfaced.commands.call import Call
from workfaced.commands.verb import Result, verb
from workfaced.errors import Refusal
from workfaced.notes.redaction import REDACTED, SHORTEST_REDACTION, Redaction
from workfaced.notes.text import counted, listed
from workfaced.notes.tranche import Tranche
from workfaced.store import erasing
from workfaced.store.redacted import EVERY_TRANCHE, Redacted
from workfaced.store.syncs import Syncs
from workfaced.tranche import notes_file
from workfaced.tranche.redaction import Redactor

_LONGEST = 20_000


@verb("redact", "Go back", "people", writes=True, is_slow=True)
def redact(
    call: Call,
    text: Annotated[str, Body("The text to remove", is_stored=False)],
    all: Annotated[bool, Switch("Remove it from every tranche")] = False,
) -> Result:
    """Replace a text in the notes, the archive and all that we store, for good; with `--all`, in every tranche."""
    text = text.strip()
    if not SHORTEST_REDACTION <= len(text) <= _LONGEST or text in REDACTED:
        raise Refusal(f"Give the text to remove: {SHORTEST_REDACTION} to {_LONGEST:,} characters. Nothing was changed.")
    root = call.services.root
    call.database.require()
    chosen = None if all else call.choose(may_be_gone=True)
    if chosen and not (os.path.lexists(chosen.folder) or root.identities.is_in_use(chosen.id)):
        call.choose()  # refuses a mistyped name

    redaction = Redaction(text)
    redactor = Redactor(call.database, redaction)
    tranches = [chosen] if chosen else root.every_tranche(call.gatherer.request.home)
    for tranche in tranches:
        with suppress(OSError):  # the folder is named below, when its files cannot be written either
            redactor.carry_omissions(tranche)
    Redacted(call.database, chosen.id if chosen else EVERY_TRANCHE).remember(redaction.fingerprints())
    for tranche in tranches:
        _redact_folder(call, redactor, tranche)
    for path in (*call.services.drafts.glob("*/*"), *root.repos.private_folder("").glob("*/*")):
        redactor.file(path)
    shutil.rmtree(call.services.scratch, ignore_errors=True)
    shutil.rmtree(call.services.sync_repository, ignore_errors=True)

    about_state = []
    try:
        with call.database.transaction():
            redactor.rows(chosen.id if chosen else None)
        about_state = _remove_traces(call, redaction)
    except Refusal as refusal:
        redactor.failures.append(f"state.db ({refusal})")

    said = [_changes(redactor), *about_state]
    if redactor.failures:
        said.append(f"It may still be in: {'; '.join(dict.fromkeys(redactor.failures))}. Fix that, and run this again.")
    elif chosen:
        said.append(f"{call.caller.format_command('redact --all')} takes it out of the other tranches too.")
    remotes = {sync.remote: None for tranche in tranches for sync in Syncs(call.database).of(tranche.id)}
    if remotes:
        said.append(f"If it was synced, the remote {listed(list(remotes))} and other machines still hold it.")
    said.append("The host's own transcripts still hold it, so if it is a credential, revoke it.")
    return Result(" ".join(said), {**redactor.counts, "ok": not redactor.failures})


def _redact_folder(call: Call, redactor: Redactor, tranche: Tranche) -> None:
    is_in_root = call.services.root.holds(tranche)
    is_ours = is_in_root and not tranche.folder.is_symlink()
    found_before = redactor.counts.total()
    try:
        with call.editor.locked(tranche):
            redactor.files_of(tranche, is_ours)
    except Refusal:
        # Each file is still replaced only if it is unchanged, and one that holds nothing needs no lock.
        redactor.files_of(tranche, is_ours)
    redactor.choices(tranche)
    # Another machine's history may hold it though ours does not. But `--all` must not close every tranche's.
    if is_in_root and notes_file.exists(tranche) and (call.chosen or redactor.counts.total() > found_before):
        redactor.leave_sign(tranche)


def _remove_traces(call: Call, redaction: Redaction) -> list[str]:
    """Clear what SQLite has left of the text in state.db, and remove the old copies. Return what there is to say."""
    database = call.database
    copies = erasing.old_copies(database)
    said = [f"Removed {counted(len(copies), 'old copy', 'old copies')} of state.db."] if copies else []
    words = {max(piece.split(), key=len).encode() for piece in redaction.pieces}
    if not erasing.scrub(database, only_if_it_holds=words):
        return said
    holders = database.rows("SELECT DISTINCT tranche FROM versions WHERE instr(data, ?)", redaction.pieces[0].encode())
    places = [place for (holder,) in holders for place in call.services.root.identities.places_of(holder)]
    if places:
        said.append(f"It is still in {listed(places)}.")
    return said


def _changes(redactor: Redactor) -> str:
    nouns = {"notes": "notes file", "file": "other file", "versions": "version", "receipts": "receipt"}
    places = [counted(redactor.counts[key], noun) for key, noun in nouns.items() if redactor.counts[key]]
    others = sum(count for key, count in redactor.counts.items() if key not in nouns)
    if others:
        places.append(counted(others, "other record"))
    return f"Replaced it with {REDACTED} in {', '.join(places)}." if places else "That text was not found."
