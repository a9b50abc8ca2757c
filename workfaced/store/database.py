"""state.db. Whatever is wrong with it, reads get an answer, so that notes are still delivered."""

import logging
import os
import sqlite3
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from workfaced.errors import Refusal
from workfaced.store.writer import Patience

log = logging.getLogger(__name__)

SCHEMA_VERSION = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS versions (
    tranche TEXT, number INTEGER, written_at REAL, substance_at REAL, digest TEXT, substance TEXT, lines INTEGER,
    size INTEGER, data BLOB, PRIMARY KEY (tranche, number));
CREATE TABLE IF NOT EXISTS logged (id INTEGER PRIMARY KEY, tranche TEXT, line TEXT, logged_at REAL, told INTEGER);
CREATE INDEX IF NOT EXISTS logged_by_tranche ON logged (tranche);
CREATE TABLE IF NOT EXISTS omissions (tranche TEXT, section TEXT, line TEXT, PRIMARY KEY (tranche, section, line));
CREATE TABLE IF NOT EXISTS owner_notes (tranche TEXT, line TEXT, PRIMARY KEY (tranche, line));
CREATE TABLE IF NOT EXISTS asks (
    tranche TEXT, session TEXT, section TEXT, line TEXT, PRIMARY KEY (tranche, session, section, line));
CREATE TABLE IF NOT EXISTS receipts (
    number INTEGER PRIMARY KEY AUTOINCREMENT, time REAL, tranche TEXT, session TEXT, occasion TEXT, route TEXT,
    brief_outcome TEXT, left_out TEXT, brief TEXT, text TEXT);
CREATE INDEX IF NOT EXISTS receipts_by_time ON receipts (time);
CREATE TABLE IF NOT EXISTS records (kind TEXT, key TEXT, saved_at REAL, value BLOB, PRIMARY KEY (kind, key));
CREATE INDEX IF NOT EXISTS records_by_age ON records (saved_at);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_LOCKED = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
_MAX_DEFERRED = 1000
_CONSEQUENCE = "omissions and owner marks do not apply, and no history is kept"


class Database:
    """Call `refresh` before each request. While `problem` is set, a database in memory stands in for the file."""

    def __init__(self, local: Path, patience: Patience) -> None:
        self.path = local / "state.db"
        self.problem = ""
        self._patience = patience
        self._notice = local / "state.notice"
        self._file: sqlite3.Connection | None = None
        self._inode = 0
        self._memory: sqlite3.Connection | None = None
        self._is_locked = False
        self._deferred: deque[Callable[[], object]] = deque(maxlen=_MAX_DEFERRED)

    def refresh(self) -> None:
        if self._file and _inode(self.path) != self._inode:
            self.close()
        self.problem, self._is_locked = "", False
        try:
            self._open()
        except (sqlite3.Error, OSError) as error:
            self._recover(error)

    def rows(self, sql: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            self._recover(error)
            return self._connection.execute(sql, values).fetchall()

    def change(self, sql: str, *values: object) -> int:
        """Returns how many rows changed."""
        try:
            return self._connection.execute(sql, values).rowcount
        except sqlite3.DatabaseError as error:
            if _code(error) in _CORRUPT:
                self._recover(error)
            message = f"{self.path} cannot be written ({error}). Try again."
            raise self._patience.exhausted(message) if _code(error) in _LOCKED else Refusal(message) from None

    def require(self) -> None:
        """Refuses what would be wrong or lost without the real file."""
        if self.problem:
            raise self._patience.exhausted(self.problem) if self._is_locked else Refusal(self.problem)

    def later(self, change: Callable[[], object]) -> None:
        """Queues a change that no reply should wait for."""
        self._deferred.append(change)

    def flush(self, seconds: float = 0.02) -> bool:
        """Makes the queued changes. False if the file stayed locked: they are then kept for the next flush."""
        if not self._deferred:
            return True
        connection = self._connection
        try:
            self._set_patience(seconds)
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                for change in self._deferred:
                    change()
        except (sqlite3.Error, Refusal) as error:
            if _code(error) in _LOCKED:
                return False
            log.error("%d changes to state.db were lost: %s", len(self._deferred), error)
        finally:
            self._set_patience(self._patience.state_seconds)
        self._deferred.clear()
        return True

    def scrub(self) -> None:
        """Leaves no trace of deleted rows in the file or its write-ahead log."""
        self.change("VACUUM")
        if self.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            raise self._patience.exhausted(f"Another process is using {self.path}, so traces may remain. Try again.")

    def notice(self) -> str:
        """What the owner has yet to be told about a file that was set aside."""
        return self._notice.read_text("utf-8") if os.path.exists(self._notice) else ""

    def dismiss_notice(self) -> None:
        self._notice.unlink(missing_ok=True)

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    @property
    def _connection(self) -> sqlite3.Connection:
        if self._file and not self.problem:
            return self._file
        if not self._memory:
            self._memory = sqlite3.connect(":memory:", isolation_level=None)
            self._memory.executescript(_SCHEMA)
        return self._memory

    def _open(self) -> None:
        is_new = self._file is None
        if self._file is None:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if not self.path.exists():  # closing a descriptor of an open database would drop SQLite's locks
                self.path.touch(0o600)
            self._inode = _inode(self.path)
            self._file = sqlite3.connect(self.path, timeout=self._patience.state_seconds, isolation_level=None)
        (version,) = self._file.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            self.close()
            self.problem = f"{self.path} is from a newer workfaced. Until you upgrade, {_CONSEQUENCE}."
        elif is_new or not version:
            self._file.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA cache_size = -1024"
            )
            if not version:
                self._file.executescript("PRAGMA journal_mode = WAL;" + _SCHEMA)

    def _recover(self, error: Exception) -> None:
        self.close()
        if _code(error) in _CORRUPT:
            with suppress(sqlite3.Error, OSError):
                self._set_aside()
                return self._open()
        self._is_locked = _code(error) in _LOCKED
        self.problem = f"{self.path} cannot be read ({error}). Meanwhile {_CONSEQUENCE}."
        return None

    def _set_aside(self) -> None:
        if _inode(self.path) != self._inode:  # another process got there first
            return
        aside = f"{self.path}.corrupt-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                os.rename(f"{self.path}{suffix}", f"{aside}{suffix}")
        notice = f"state.db was corrupt and is now {aside}. Your omissions and owner marks no longer apply."
        log.error("%s", notice)
        self._notice.write_text(notice, "utf-8")

    def _set_patience(self, seconds: float) -> None:
        if self._file:
            self._file.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _inode(path: Path) -> int:
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0
