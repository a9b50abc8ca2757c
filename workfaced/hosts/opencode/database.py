"""Reads OpenCode's database, in which one value may have hundreds of MB."""

import os
import sqlite3
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from workfaced.hosts.transcripts import large_json
from workfaced.hosts.transcripts.budget import Budget
from workfaced.hosts.transcripts.lines import row_of

# Looking a row up takes about as long as reading this much.
_BYTES_PER_ROW = 4096

Row = TypeVar("Row")


class _Revert(Struct, rename={"message_id": "messageID"}):
    message_id: str = ""


class HostDatabase:
    def __init__(self, path: str, budget: Budget) -> None:
        os.stat(path)  # for an error that says what is wrong
        self._connection = sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", timeout=0.02, uri=True)
        self._budget = budget

    def close(self) -> None:
        self._connection.close()

    def rows(self, sql: str, *values: object) -> Any:
        return self._connection.execute(sql, values)

    def has_session(self, table: str, session: str) -> bool:
        has_table = self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", table).fetchone()
        return bool(has_table and self.rows(f"SELECT 1 FROM {table} WHERE id = ?", session).fetchone())

    def first_undone(self, table: str, session: str) -> str:
        """Return the id of the first message that `/undo` has taken back. They stay until the next prompt."""
        (revert,) = self.rows(f"SELECT revert FROM {table} WHERE id = ?", session).fetchone() or (None,)
        return (row_of(str(revert).encode(), _Revert) or _Revert()).message_id

    def data(self, table: str, rowid: int, of: type[Row]) -> Row | None:
        with self._connection.blobopen(table, "data", rowid, readonly=True) as value:
            self._budget.spend(len(value) + _BYTES_PER_ROW)
            return row_of(large_json.read(value, 0, len(value)), of)
