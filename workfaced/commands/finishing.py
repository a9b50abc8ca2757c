"""Finishing, renaming and deleting a tranche. One step decides each, so a crash leaves it done or undone."""

import os
import shutil
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated

from msgspec import structs

from workfaced.commands.arguments import Switch, Word
from workfaced.commands.call import Call, TrancheName
from workfaced.commands.verb import Result, ask_to_confirm, verb
from workfaced.data.session_state import Unattached
from workfaced.errors import Refusal
from workfaced.notes import edits
from workfaced.notes.text import counted, listed
from workfaced.notes.tranche import Tranche
from workfaced.session.effects import MarkDone, save_session
from workfaced.session.outcome import Outcome
from workfaced.store import erasing, session_states
from workfaced.store.attachments import Attachments
from workfaced.store.history import History
from workfaced.store.receipts import Receipts
from workfaced.store.syncs import Syncs
from workfaced.tranche import notes_file
from workfaced.tranche.archive import Archive, chunk_paths

RequiredName = Annotated[str, Word("The tranche's name", is_stored=False)]

# A folder has this before its name between being deleted and being removed.
_DELETED = ".deleted-"


@verb("done", "Finish", "tool", writes=True, example="orders")
def done(call: Call, tranche: TrancheName = None) -> Result:
    """Mark the work as finished. Attaching to it by name opens it again."""
    chosen = call.choose()
    call.lock(chosen)
    outcome = Outcome(write_now=(MarkDone(chosen),))
    if call.caller.is_agent and call.caller.session and call.gatherer.attached_quietly() == chosen:
        cursor = session_states.load(call.database, call.caller.session, chosen.id).cursor
        knows = save_session(call.caller.session, chosen.id, cursor=structs.replace(cursor, is_done=True))
        outcome += Outcome(write_now=(knows,))
    text = f"Finished {chosen.name}. Its notes stay, and {call.caller.format_attach(chosen.name)} opens it again."
    return Result(text, outcome=outcome)


@verb("rename", "Finish", "anyone", writes=True, is_slow=True)
def rename(call: Call, tranche: RequiredName, name: Annotated[str, Word("Its new name")]) -> Result:
    """Give a tranche another name. Its sessions, history, omissions and owner notes follow."""
    root = call.services.root
    call.database.require()
    old = call.choose()
    new = root.tranche(name)
    _refuse_link(tranche, old)
    with call.editor.locked(old):
        if os.path.lexists(new.folder) or (new.id != old.id and History(call.database, new.id).latest()):
            raise Refusal(f"The name '{name}' is taken, by a tranche or by the history of one.")
        # While both names have its id, a marker with either leads to the notes.
        root.identities.assign(old.name, old.id)
        root.identities.assign(new.name, old.id)
        os.rename(old.folder, new.folder)
        call.claim.note_landed()
        _follow_rename(call, old, new.name)
    return Result(f"Renamed {old.name} to {new.name}.")


@verb("delete", "Finish", "people", writes=True, is_slow=True)
def delete(call: Call, tranche: RequiredName, yes: Annotated[bool, Switch("Do not ask")] = False) -> Result:
    """Remove a tranche's folder and all that we hold about it, after saying what that is."""
    root = call.services.root
    call.database.require()
    chosen = call.choose(may_be_gone=True)
    if tranche.lower() != chosen.name.lower() and (root.path / tranche).is_symlink():
        return _delete_second_name(call, root.path / tranche, chosen, yes)
    _refuse_link(tranche, chosen)
    renamed = None if notes_file.exists(chosen) else root.by_id(chosen.id)
    if renamed:
        raise Refusal(f"'{chosen.name}' has been renamed to '{renamed.name}'.")

    remains = root.path / f"{_DELETED}{chosen.name}"
    was_deleted = (
        os.path.lexists(remains) or chosen.name in root.identities.listed()
    )  # then traces may be left to clear
    if not (os.path.lexists(chosen.folder) or was_deleted or History(call.database, chosen.id).latest()):
        call.choose()  # refuses a mistyped name
    sessions = root.sessions_on(chosen, call.gatherer.request.home)
    what = _contents(call, chosen, sessions)
    command = f"delete {chosen.name} --yes"
    remotes = [f"{it.ref} of {it.remote}" for it in Syncs(call.database).of(chosen.id)]
    elsewhere = f" Only this machine's copy goes: {listed(remotes)} still holds it, with its past." if remotes else ""
    if not yes:
        return ask_to_confirm(f"This would remove {what}, for good.{elsewhere}", command)

    _remove(remains)
    _erase(call, chosen, sessions, remains)
    # The tranche is gone now, so nothing below may say otherwise.
    try:
        _remove(remains)
        shutil.rmtree(call.services.scratch, ignore_errors=True)
        shutil.rmtree(call.services.sync_repository, ignore_errors=True)
        for session in sessions:
            root.markers.remove(session)
        erasing.scrub(call.database)
    except (Refusal, OSError) as error:
        cause = str(error).removesuffix(" Try again.")
        again = call.caller.format_command(command)
        return Result(f"Removed {what}, but traces of it may remain: {cause} {again} clears them.", {"ok": False})
    return Result(f"Removed {what}.{elsewhere}")


def _follow_rename(call: Call, old: Tranche, new_name: str) -> None:
    """Update the markers and the archive's pointer. The rename stands whether or not that works."""
    root = call.services.root
    try:
        root.follow_move(old.id, old.name, new_name, call.gatherer.request.home)
    except (Refusal, OSError) as error:
        call.warnings.append(f"Some sessions are still recorded under the old name, which goes on working: {error}")
    with suppress(Refusal, OSError):
        new = root.tranche(new_name)
        root.identities.record(new)
        if edits.pointers(notes_file.read(new)[0]):
            call.editor.rewrite(new, lambda now: edits.archive_entries(now.notes, [], Archive(new).pointer()))


def _erase(call: Call, tranche: Tranche, sessions: list[str], remains: Path) -> None:
    """Move the folder out of the way and erase its rows; or, if the rows cannot be erased, move it back."""
    notice = f"The tranche {tranche.name} has been deleted, so this session has no notes any more."
    told = Unattached(is_by_choice=True, notice=notice, knows_of_start=True)
    is_there = os.path.lexists(tranche.folder)
    with call.editor.locked(tranche) if tranche.folder.is_dir() else nullcontext():
        if is_there:
            os.rename(tranche.folder, remains)
        try:
            with call.database.transaction():
                erasing.erase_tranche(call.database, tranche.id)
                Attachments(call.database).end_all_on(tranche.id, call.now)
                # So that a write which is still queued is never found.
                call.services.root.identities.assign(tranche.name)
                session_states.save(call.database, sessions, "", {"unattached": told})
        except Refusal as refusal:
            if is_there:
                os.rename(remains, tranche.folder)
            raise Refusal(f"Nothing was removed: {refusal}") from None


def _refuse_link(name: str, tranche: Tranche) -> None:
    if name.lower() != tranche.name.lower():
        raise Refusal(
            f"'{name}' is only a link to the tranche '{tranche.name}'. Name that, or change the link by hand."
        )


def _delete_second_name(call: Call, link: Path, tranche: Tranche, is_confirmed: bool) -> Result:
    what = f"the link {link} ({tranche.name}, which it leads to, stays)"
    if not is_confirmed:
        return ask_to_confirm(f"This would remove {what}.", f"delete {link.name} --yes")
    root = call.services.root
    root.markers.repoint(root.sessions_on(tranche, call.gatherer.request.home), tranche.path)
    link.unlink()
    return Result(f"Removed {what}.")


def _contents(call: Call, tranche: Tranche, sessions: list[str]) -> str:
    """Say all that to delete the tranche removes."""
    if tranche.folder.is_symlink():
        parts = [f"the link {tranche.folder} (what it leads to stays)"]
    else:
        chunks = counted(len(chunk_paths(tranche)), "archive chunk")
        parts = [f"{tranche.folder} with all its files (the notes and {chunks} among them)"]
    parts.append(counted(len(History(call.database, tranche.id).versions()), "version"))
    parts.append(counted(len(Receipts(call.database, tranche.id).newest()), "receipt"))
    if erasing.old_copies(call.database):
        parts.append("the old copies of state.db")
    parts.append(f"your omissions and notes, and the attachment of {counted(len(sessions), 'session')}")
    return ", ".join(parts)


def _remove(path: Path) -> None:
    if path.is_symlink():
        path.unlink()
    elif path.exists():
        shutil.rmtree(path)
