"""Our own record of the log lines written through us. An editor that saves a stale copy drops them from the file."""

import time
from collections.abc import Iterable

from msgspec import Struct

from workfaced.store.database import Database
from workfaced.store.redacted import Redacted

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
        return self._database.select(
            BackedUpLine, "id, line, told", "log_backup", "tranche = ? ORDER BY id", self._tranche
        )

    def add(self, line: str) -> None:
        """Back a line up. Call it only once the line is in the file."""
        values = (self._tranche, Redacted(self._database, self._tranche).text(line), time.time())
        self._database.change("INSERT INTO log_backup (tranche, line, logged_at, told) VALUES (?, ?, ?, 0)", *values)
        oldest = "SELECT id FROM log_backup WHERE tranche = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
        self._database.change(f"DELETE FROM log_backup WHERE id IN ({oldest})", self._tranche, MAX_LINES)

    def erase(self) -> None:
        self._database.change("DELETE FROM log_backup WHERE tranche = ?", self._tranche)


def release(database: Database, ids: Iterable[int]) -> None:
    database.change_many("DELETE FROM log_backup WHERE id = ?", zip(ids))


def mark_told(database: Database, ids: Iterable[int]) -> None:
    database.change_many("UPDATE log_backup SET told = 1 WHERE id = ?", zip(ids))
