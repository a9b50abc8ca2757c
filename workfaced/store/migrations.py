"""One-time steps of an upgrade that reach beyond state.db.

A step of the schema lists each by name in the table `pending_migrations`, and it stays there until it has been done.
"""

from collections.abc import Callable
from contextlib import suppress

from workfaced.errors import Refusal
from workfaced.notes.document import NotText
from workfaced.store.choices import ChoiceStore
from workfaced.store.local.database import Database
from workfaced.store.local.history import History
from workfaced.store.shared import notes_file
from workfaced.store.shared.root import Root


def run_pending(database: Database, root: Root) -> None:
    if database.problem or database.file.is_fully_migrated:
        return
    with suppress(Refusal):  # the next request tries again
        for (name,) in database.rows("SELECT name FROM pending_migrations ORDER BY rowid"):
            _STEPS[name](database, root)
            database.change("DELETE FROM pending_migrations WHERE name = ?", name)
        database.file.is_fully_migrated = True


def _copy_choices_to_folders(database: Database, root: Root) -> None:
    """Copy each tranche's choices to its folder. Those kept under a link, or another spelling, join their tranche's."""
    for (stored_as,) in database.rows("SELECT tranche FROM omissions UNION SELECT tranche FROM owner_notes"):
        for place in root.identities.places_of(stored_as):
            tranche = root.at(root.spelling(place))
            for table in ("omissions", "owner_notes"):
                database.change(f"UPDATE OR REPLACE {table} SET tranche = ? WHERE tranche = ?", tranche.id, stored_as)
            if notes_file.exists(tranche):
                ChoiceStore(database, tranche).sync_quietly()


def _date_live_states(database: Database, _root: Root) -> None:
    tranches = database.rows("SELECT DISTINCT tranche FROM versions")
    with database.transaction():
        for (tranche,) in tranches:
            with suppress(NotText, TypeError):  # that row is set aside when it is read
                History(database, tranche).date_live_state()


_STEPS: dict[str, Callable[[Database, Root], None]] = {
    "copy choices to folders": _copy_choices_to_folders,
    "date the live states": _date_live_states,
}
