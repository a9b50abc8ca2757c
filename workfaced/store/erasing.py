"""Removes things from state.db so that no trace of them is left."""

import mmap
from collections.abc import Collection
from pathlib import Path

from workfaced.store import schema
from workfaced.store.database import Database


def erase_tranche(database: Database, tranche: str) -> None:
    for table in schema.TABLES_OF_A_TRANCHE:
        database.change(f"DELETE FROM {table} WHERE tranche = ?", tranche)


def erase_without_trace(database: Database, tranche: str) -> None:
    """Erase a made-up tranche, with its place and its sessions."""
    erase_tranche(database, tranche)
    database.change("DELETE FROM attachments WHERE tranche = ?", tranche)
    database.change("DELETE FROM tranches WHERE id = ?", tranche)


def old_copies(database: Database) -> list[Path]:
    """Return the databases that were set aside as corrupt, and those kept by a migration."""
    return [path for path in _files_of_copies(database) if not path.name.endswith(("-wal", "-shm"))]


def scrub(database: Database, only_if_it_holds: Collection[bytes] = ()) -> bool:
    """Leave no trace of deleted rows: in the file, its write-ahead log or a copy. Return whether it was rebuilt.

    SQLite zeroes what it deletes, but may leave a stray copy of a row that it has moved. To rebuild the file costs
    all that it holds, so a caller that knows what to look for can have that done only if it is there.
    """
    database.change("DELETE FROM set_aside")
    for path in _files_of_copies(database):
        path.unlink()
    _empty_the_log(database)
    if only_if_it_holds and not _holds_any(database, only_if_it_holds):
        return False
    database.change("VACUUM")
    _empty_the_log(database)
    return True


def _files_of_copies(database: Database) -> list[Path]:
    return list(database.path.parent.glob(f"{database.path.name}.*"))


def _empty_the_log(database: Database) -> None:
    is_busy = database.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]
    if is_busy:
        raise database.timeouts.timeout_error(f"Another process is using {database.path}. Try again.")


def _holds_any(database: Database, texts: Collection[bytes]) -> bool:
    database.file.close()  # closing another descriptor of an open database would drop SQLite's locks
    with open(database.path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        is_held = any(data.find(text) >= 0 for text in texts)
    database.file.refresh()
    return is_held
