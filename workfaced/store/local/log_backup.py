"""Our own record of the log lines written through us. An editor that saves a stale copy drops them from the file."""

import time
from collections.abc import Iterable

from msgspec import Struct

from workfaced.store.local.database import Database
from workfaced.store.local.redacted import Redacted

MAX_LINES = 1000


class BackedUpLine(Struct, frozen=True):
    id: int
    line: str
    # Whether a hand-over has said that it is missing.
    told: int


class LogBackup:
    def __init__(self, database: Database, tranche: str) -> None:
        self._database = database
        self._tranche = tranche

    def lines(self) -> list[BackedUpLine]:
        return self._database.select(BackedUpLine, "id, line, told", "logged", "tranche = ? ORDER BY id", self._tranche)

    def add(self, line: str) -> None:
        """Back a line up. Call it only once the line is in the file."""
        values = (self._tranche, Redacted(self._database, self._tranche).text(line), time.time())
        self._database.change("INSERT INTO logged (tranche, line, logged_at, told) VALUES (?, ?, ?, 0)", *values)
        oldest = "SELECT id FROM logged WHERE tranche = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
        self._database.change(f"DELETE FROM logged WHERE id IN ({oldest})", self._tranche, MAX_LINES)

    def erase(self) -> None:
        self._database.change("DELETE FROM logged WHERE tranche = ?", self._tranche)


def release(database: Database, ids: Iterable[int]) -> None:
    database.change_many("DELETE FROM logged WHERE id = ?", zip(ids))


def mark_told(database: Database, ids: Iterable[int]) -> None:
    database.change_many("UPDATE logged SET told = 1 WHERE id = ?", zip(ids))
