"""One-time steps of an upgrade that reach beyond state.db.

A step of the schema lists each by name in the table `pending_migrations`, and it stays there until it has been done.
"""

import os
from collections.abc import Callable
from contextlib import suppress

from msgspec import structs

from workfaced.errors import Refusal
from workfaced.notes.document import NotText
from workfaced.notes.tranche import Location
from workfaced.store.database import Database
from workfaced.store.history import History
from workfaced.store.redacted import Redacted, rows_to_move
from workfaced.tranche.choices import ChoiceStore
from workfaced.tranche.root import Root


def run_pending(database: Database, root: Root) -> None:
    if database.problem or database.file.is_fully_migrated:
        return
    with suppress(Refusal):  # the next request tries again
        for (name,) in database.rows("SELECT name FROM pending_migrations ORDER BY rowid"):
            _STEPS[name](database, root)
            database.change("DELETE FROM pending_migrations WHERE name = ?", name)
        database.file.is_fully_migrated = True


def _take_ids(database: Database, root: Root) -> None:
    """Give each tranche its folder's id. Choices that were kept under a link or another spelling join it."""
    for (stored_as,) in database.rows("SELECT DISTINCT tranche FROM choices"):
        for place in root.identities.places_of(stored_as):
            tranche = root.at(root.spelling(place))
            if tranche.id != stored_as:
                root.identities.record(tranche)
                database.change("UPDATE OR REPLACE choices SET tranche = ? WHERE tranche = ?", tranche.id, stored_as)
    root.identities.take_new_ids()


def _fill_folders(database: Database, root: Root) -> None:
    """Move each tranche's location to this machine's file, and give the folder any choices that it lacks."""
    home = os.path.expanduser("~")
    for identity, *place in database.rows("SELECT tranche, worktree, repo, branch FROM locations_to_move"):
        tranche = root.by_id(identity)
        if tranche:
            known = (it for it in root.repos.read(tranche).locations if [it.worktree, it.repo, it.branch] == place)
            with suppress(OSError):
                root.repos.add_location(tranche, structs.replace(next(known, Location(*place)), is_own=True), home)
    database.change("DELETE FROM locations_to_move")
    for (identity,) in database.rows("SELECT DISTINCT tranche FROM choices"):
        tranche = root.by_id(identity)
        if tranche:
            with suppress(OSError):
                ChoiceStore(database, tranche).mend_folder()


def _date_live_states(database: Database, _root: Root) -> None:
    tranches = database.rows("SELECT DISTINCT tranche FROM versions")
    with database.transaction():
        for (tranche,) in tranches:
            with suppress(NotText, TypeError):  # that row is set aside when it is read
                History(database, tranche).date_live_state()


def _move_redactions(database: Database, _root: Root) -> None:
    for tranche, fingerprint in rows_to_move(database):
        Redacted(database, tranche).remember([fingerprint])
    database.change("DELETE FROM redactions_to_move")


_STEPS: dict[str, Callable[[Database, Root], None]] = {
    "date the live states": _date_live_states,
    "take the ids of the folders": _take_ids,
    "move redactions": _move_redactions,
    "fill the folders": _fill_folders,
}
