"""Writes that no reply should wait for."""

import logging
import sqlite3
from collections import deque
from collections.abc import Callable

from workfaced.errors import Refusal
from workfaced.store import state_file
from workfaced.store.database import Database

log = logging.getLogger(__name__)

MOST_QUEUED = 1000
_OVERFLOW = (
    "state.db stayed locked for so long that some history, receipts and records of what sessions were told are lost. "
    "The notes and your omissions are not affected. Close whatever has the file open."
)


class WriteQueue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._changes: deque[Callable[[], object]] = deque()
        self._file_writes: list[Callable[[], object]] = []
        # Why the last flush did not make all its changes, if it did not.
        self.failure = ""
        # Whether the last flush found the file locked.
        self.is_blocked = False

    def add(self, change: Callable[[], object]) -> None:
        if len(self._changes) == MOST_QUEUED:
            self._changes.popleft()
            self._database.notices.report(_OVERFLOW)
        self._changes.append(change)

    def add_file_write(self, write: Callable[[], object]) -> None:
        """Queue a write that is made whatever is wrong with state.db."""
        self._file_writes.append(write)

    def flush(self, seconds: float = 0.02) -> bool:
        """Make the queued changes. Return False if the file stayed locked: they are then kept for the next flush."""
        if self._changes:
            self.is_blocked = self._database.file.is_locked or not self._write(seconds)
        if not self.is_blocked:
            self._changes.clear()
        while self._file_writes:
            try:
                self._file_writes.pop(0)()
            except (OSError, Refusal) as error:  # as in a root that is mounted read-only; the next write tries again
                log.info("A file in a tranche's folder was not written: %s", error)
        return not self.is_blocked

    def _write(self, seconds: float) -> bool:
        self.failure = ""
        if self._database.problem:
            return True  # they cannot be made, and the problem itself is reported
        connection = self._database.file.connection
        try:
            self._begin(connection, seconds)
            with connection:
                for change in self._changes:
                    self._attempt(connection, change)
        except sqlite3.Error as error:
            if state_file.is_locked(error):
                return False
            self._fail(error)
        return True

    def _begin(self, connection: sqlite3.Connection, seconds: float) -> None:
        connection.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
        try:
            connection.execute("BEGIN IMMEDIATE")
        finally:
            connection.execute(f"PRAGMA busy_timeout = {self._database.timeouts.database_seconds * 1000:.0f}")

    def _attempt(self, connection: sqlite3.Connection, change: Callable[[], object]) -> None:
        """Make one change, so that its failure costs no other."""
        connection.execute("SAVEPOINT change")
        try:
            change()
        except Exception as error:
            self._fail(error)
            connection.execute("ROLLBACK TO change")
        connection.execute("RELEASE change")

    def _fail(self, error: Exception) -> None:
        if not self.failure:
            self.failure = f"A change to {self._database.path} was lost: {error}"
            log.error("%s", self.failure)
