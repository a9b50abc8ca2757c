"""Our own record of the log lines written through us. An editor that saves a stale copy drops them from the file."""

import time
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from workfaced.notes.secrets import kind_in
from workfaced.notes.text import fold
from workfaced.store.local.database import Database
from workfaced.store.local.redacted import Redacted
from workfaced.store.shared import archive
from workfaced.store.shared.notes_file import Reading, Tranche

MAX_LINES = 1000


class LoggedLine(Struct, frozen=True):
    id: int
    line: str
    logged_at: float
    told: int


class LogBackup:
    def __init__(self, database: Database, tranche: Tranche) -> None:
        self._database = database
        self._tranche = tranche

    def add(self, line: str) -> None:
        """Call it once the line is in the file."""
        logged_at = time.time()

        def insert() -> None:
            values = (self._tranche.id, Redacted(self._database, self._tranche.id).text(line), logged_at)
            self._database.change("INSERT INTO logged (tranche, line, logged_at, told) VALUES (?, ?, ?, 0)", *values)
            self._database.change(
                "DELETE FROM logged WHERE id IN "
                "(SELECT id FROM logged WHERE tranche = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                *(self._tranche.id, MAX_LINES),
            )

        self._database.later(insert)

    def lost(self, reading: Reading) -> list[LoggedLine]:
        """The lines that are in neither the notes nor the archive."""
        columns, where = "id, line, logged_at, told", "tranche = ? ORDER BY id"
        ever = self._database.select(LoggedLine, columns, "logged", where, self._tranche.id)
        logged = [line for line in ever if line.logged_at < reading.read_at]
        if not logged or not (absent := _absent(logged, reading.notes.folded)):
            return []
        archived = (fold(line) for _, lines in archive.chunks(self._tranche) for line in lines)
        # To delete a line with a credential in it is no accident.
        lost = [entry for entry in _absent(absent, archived) if not kind_in(entry.line)]
        self.release([line for line in absent if line not in lost])
        return lost

    def release(self, lines: Iterable[LoggedLine]) -> None:
        """Stops watching over lines that are archived, or that were dropped on purpose."""
        self._update("DELETE FROM logged WHERE id = ?", lines)

    def mark_told(self, lines: Iterable[LoggedLine]) -> None:
        self._update("UPDATE logged SET told = 1 WHERE id = ?", (line for line in lines if not line.told))

    def erase(self) -> None:
        self._database.change("DELETE FROM logged WHERE tranche = ?", self._tranche.id)

    def _update(self, sql: str, lines: Iterable[LoggedLine]) -> None:
        if ids := [line.id for line in lines]:
            self._database.later(lambda: [self._database.change(sql, line_id) for line_id in ids])


def _absent(logged: list[LoggedLine], folded_lines: Iterable[str]) -> list[LoggedLine]:
    # A formatter may have changed the bullet.
    present = Counter(line[2:] for line in folded_lines)
    absent = []
    for entry in logged:
        if present[text := fold(entry.line)[2:]] > 0:
            present[text] -= 1
        else:
            absent.append(entry)
    return absent
