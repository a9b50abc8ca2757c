"""Looks at paths outside the root, where one that hangs cannot hold the request up."""

from collections.abc import Callable, Hashable
from typing import TypeVar

from workfaced.gather.gatherer import Gatherer
from workfaced.notes.tranche import Tranche
from workfaced.reality.disk import Disk
from workfaced.store import session_states

Found = TypeVar("Found")


def look(gatherer: Gatherer, question: Hashable, work: Callable[[Disk], Found]) -> Found:
    """Return what `work` finds. `question` names it within the request."""
    return gatherer.services.path_looker.look(gatherer.request.id, question, work)


def session_cwd(gatherer: Gatherer, tranche: Tranche) -> str | None:
    """Return the session's folder, also when the question comes from another terminal."""
    caller = gatherer.caller
    if not caller.session or (caller.cwd and caller.surface != "shell"):
        return caller.cwd
    return session_states.load(gatherer.services.database, caller.session, tranche.id).seen.cwd or caller.cwd


def if_it_answers(gatherer: Gatherer, folder: str | None) -> str | None:
    """Return a project's folder if its files can be read at once.

    It may be on a mount that hangs. On macOS the first look at ~/Documents waits until the owner has answered a dialog.
    """
    if not folder:
        return None
    return folder if look(gatherer, ("answers", folder), lambda disk: disk.can_open(folder)) else None
