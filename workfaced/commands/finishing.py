"""Finishing, renaming and deleting a tranche. One step decides each, so a crash leaves it done or undone."""

import os
import shutil
from contextlib import nullcontext, suppress
from pathlib import Path

from workfaced.commands.verb import verb
from workfaced.errors import Refusal
from workfaced.files import write_atomically
from workfaced.notes import edits
from workfaced.notes.text import counted
from workfaced.protocol import Command, Result
from workfaced.session.context import Context
from workfaced.session.notices import Unattached
from workfaced.session.workface import rewrite
from workfaced.store.choices import ChoiceStore
from workfaced.store.local.history import History
from workfaced.store.local.receipts import Receipts
from workfaced.store.shared.archive import Archive, chunk_paths
from workfaced.store.shared.notes_file import Tranche

_DELETED = ".deleted-"


@verb("done [TRANCHE]", "Finish", "tool", "writes")
def done(context: Context, command: Command) -> Result:
    """Mark the work as finished, so that it leaves the list. Attaching to it by name opens it again."""
    with context.writer.locked(tranche := context.choose(command.tranche)):
        write_atomically(Path(tranche.done_mark), b"", tranche.mode())
    return Result(f"Finished {tranche.name}. Its notes stay, and {context.how_to_attach(tranche.name)} opens it again.")


@verb("rename TRANCHE NAME", "Finish", "anyone", "writes", "slow")
def rename(context: Context, command: Command) -> Result:
    """Give a tranche another name. Its sessions, history, omissions and owner notes follow."""
    root, database = context.services.root, context.services.database
    database.require()
    old, new = context.choose(command.tranche), root.tranche(command.name or "")
    _refuse_link(command.tranche or old.name, old)
    with context.writer.locked(old):
        if os.path.lexists(new.folder) or (new.id != old.id and History(database, new.id).latest()):
            raise Refusal(f"The name '{new.name}' is taken, by a tranche or by the history of one.")
        # While both names have its id, a marker with either leads to the notes.
        root.identities.assign(old.name, old.id)
        root.identities.assign(new.name, old.id)
        os.rename(old.folder, new.folder)
        try:
            new = root.follow_move(old.id, old.name, new.name, context.home)
            ChoiceStore(database, new).mend_quietly()
        except (Refusal, OSError) as error:
            context.remarks.append(f"Some sessions' markers still have the old name, and lead here even so: {error}")
        with suppress(Refusal, OSError):  # notes that cannot be read or written keep their old pointer
            if edits.pointers(new.read().notes):
                rewrite(context, new, lambda now: edits.archive_entries(now.notes, [], Archive(new).pointer()))
    return Result(f"Renamed {old.name} to {new.name}.")


@verb("delete TRANCHE [--yes]", "Finish", "people", "writes", "slow")
def delete(context: Context, command: Command) -> Result:
    """Remove a tranche's folder and all that we hold about it, after saying what that is."""
    root, database = context.services.root, context.services.database
    database.require()
    database.flush(context.services.timeouts.state_seconds)
    tranche = context.choose(command.tranche, may_be_gone=True)
    link = root.path / (command.tranche or tranche.name)
    if link.name.lower() != tranche.name.lower() and link.is_symlink():
        return _delete_second_name(context, link, tranche, command.yes)
    _refuse_link(link.name, tranche)
    if not tranche.exists() and (renamed := root.by_id(tranche.id)):
        raise Refusal(f"'{tranche.name}' has been renamed to '{renamed.name}'.")
    sessions, remains = root.sessions_on(tranche, context.home), root.path / f"{_DELETED}{tranche.name}"
    was_deleted = os.path.lexists(remains) or tranche.id != tranche.name  # then traces may be left to clear
    if not (os.path.lexists(tranche.folder) or was_deleted or History(database, tranche.id).latest()):
        context.choose(command.tranche)  # refuses a mistyped name
    what = _contents(context, tranche, sessions)
    if not command.yes:
        return Result(f"This would remove {what}, for good.", {"ok": False, "confirm": f"delete {tranche.name} --yes"})
    _remove(remains)
    _erase(context, tranche, sessions, remains)
    # The tranche is gone now, so nothing below may say otherwise.
    try:
        for session in sessions:
            root.detach(session)
        shutil.rmtree(context.services.scratch, ignore_errors=True)
        _remove(remains)
        database.scrub()
    except (Refusal, OSError) as error:
        cause = str(error).removesuffix(" Try again.")
        again = context.spell(f"delete {tranche.name} --yes")
        return Result(f"Removed {what}, but traces of it may remain: {cause} {again} clears them.", {"ok": False})
    return Result(f"Removed {what}.")


def _erase(context: Context, tranche: Tranche, sessions: list[str], remains: Path) -> None:
    """Move the folder out of the way and erase its rows; or, if the rows cannot be erased, move it back."""
    services = context.services
    notice = f"The tranche {tranche.name} has been deleted, so this session has no notes any more."
    is_there = os.path.lexists(tranche.folder)
    with context.writer.locked(tranche) if tranche.folder.is_dir() else nullcontext():
        if is_there:
            os.rename(tranche.folder, remains)
        try:
            with services.database.transaction():
                services.database.erase(tranche.id)
                services.root.identities.assign(tranche.name)  # so that a write which is still queued is never found
                for session in sessions:
                    services.records.save(session, Unattached(True, notice, True))
        except Refusal as refusal:
            if is_there:
                os.rename(remains, tranche.folder)
            raise Refusal(f"Nothing was removed: {refusal}") from None


def _refuse_link(name: str, tranche: Tranche) -> None:
    if name.lower() != tranche.name.lower():
        raise Refusal(
            f"'{name}' is only a link to the tranche '{tranche.name}'. Name that, or change the link by hand."
        )


def _delete_second_name(context: Context, link: Path, tranche: Tranche, is_confirmed: bool) -> Result:
    what = f"the link {link} ({tranche.name}, which it leads to, stays)"
    if not is_confirmed:
        return Result(f"This would remove {what}.", {"ok": False, "confirm": f"delete {link.name} --yes"})
    root = context.services.root
    for session in root.sessions_on(tranche, context.home):
        root.attach(session, tranche)
    link.unlink()
    return Result(f"Removed {what}.")


def _contents(context: Context, tranche: Tranche, sessions: list[str]) -> str:
    database, chunks = context.services.database, counted(len(chunk_paths(tranche)), "archive chunk")
    parts = [
        f"the link {tranche.folder} (what it leads to stays)"
        if tranche.folder.is_symlink()
        else f"{tranche.folder} with all its files (the notes and {chunks} among them)",
        counted(len(History(database, tranche.id).versions()), "version"),
        counted(len(Receipts(database, tranche.id).newest()), "receipt"),
        *["the old copies of state.db"] * bool(database.copies()),
        f"your omissions and notes, and the attachment of {counted(len(sessions), 'session')}",
    ]
    return ", ".join(parts)


def _remove(path: Path) -> None:
    if path.is_symlink():
        path.unlink()
    elif path.exists():
        shutil.rmtree(path)
