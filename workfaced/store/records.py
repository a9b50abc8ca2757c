"""Small typed records, most of them a session's. A struct's class name is its key in state.db, so keep the name."""

import time
from typing import TypeVar

import msgspec
from msgspec import Struct

from workfaced.store.database import Database

MAX_AGE_SECONDS = 90 * 24 * 3600

Record = TypeVar("Record", bound=Struct)


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, kind: type[Record], key: str | None) -> Record:
        """The record as saved, or with every field at its default."""
        rows = self._database.rows("SELECT value FROM records WHERE kind = ? AND key = ?", kind.__name__, key)
        return msgspec.json.decode(rows[0][0], type=kind) if rows else kind()

    def put(self, key: str, record: Struct) -> None:
        """Saves it after the reply."""

        def save() -> None:
            now, kind, value = time.time(), type(record).__name__, msgspec.json.encode(record)
            self._database.change("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", kind, key, now, value)
            self._database.change("DELETE FROM records WHERE saved_at < ?", now - MAX_AGE_SECONDS)

        self._database.later(save)

    def erase(self, kind: type[Struct], tranche: str) -> None:
        """Every record of this kind whose field `tranche` has that value."""
        self._database.change(
            "DELETE FROM records WHERE kind = ? AND json_extract(CAST(value AS TEXT), '$.tranche') = ?",
            *(kind.__name__, tranche),
        )
