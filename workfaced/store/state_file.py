"""Opens state.db, and gets the best connection that there is when something is wrong with it."""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from workfaced.store import schema
from workfaced.store.state_notices import StateNotices

_CONSEQUENCE = (
    "omissions come from each tranche's folder, your notes are handed over as unverified, and no history is kept"
)


def is_corrupt(error: Exception) -> bool:
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_locked(error: Exception) -> bool:
    return _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


class StateFile:
    """Call `refresh` before each request. While `problem` is set the file is only read, or not even that."""

    def __init__(self, path: Path, notices: StateNotices, timeout: float, before_migrating: Callable[[], None]) -> None:
        self.path = path
        self.problem = ""
        self.is_readable = True
        self.is_locked = False
        # Whether `store.migrations` has found nothing left to do since the file was opened.
        self.is_fully_migrated = False
        self._notices = notices
        self._timeout = timeout
        self._before_migrating = before_migrating
        self._open: sqlite3.Connection | None = None
        self._inode = 0

    @property
    def connection(self) -> sqlite3.Connection:
        """Return the open connection. If the file cannot be read, an empty database stands in for it."""
        if not self._open:
            self._open = self._sqlite(":memory:")
            schema.migrate(self._open)
        return self._open

    def refresh(self) -> None:
        """Notice a file that has been replaced or migrated, and try again with one that had a problem."""
        if self.problem or _inode(self.path) != self._inode:
            self.close()
        self.problem = ""
        self.is_readable = True
        self.is_locked = False
        try:
            self._connect()
        except (sqlite3.Error, OSError) as error:
            self.recover(error)

    def recover(self, error: Exception, may_be_readable: bool = True) -> None:
        """Go on after an error: with a new file if this one is corrupt, else by only reading it, else without it."""
        self.close()
        self.is_locked = is_locked(error)
        with suppress(sqlite3.Error, OSError):
            if is_corrupt(error):
                self._set_aside()
                self._connect()
                return
            if may_be_readable:
                self.problem = (
                    f"{self.path} cannot be written ({error}). Your omissions and notes apply, but no history is kept."
                )
                self._connect_to_read()
                return
        self._give_up(f"{self.path} cannot be read ({error}). Meanwhile {_CONSEQUENCE}.")

    def close(self) -> None:
        if self._open:
            self._open.close()
        self._open = None
        self.is_fully_migrated = False

    def _sqlite(self, target: str) -> sqlite3.Connection:
        connection = sqlite3.connect(target, timeout=self._timeout, isolation_level=None, uri=True)
        connection.text_factory = lambda data: data.decode(errors="replace")
        return connection

    def _connect(self) -> None:
        if not self._open:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if not self.path.exists():  # closing a descriptor of an open database would drop SQLite's locks
                self.path.touch(0o600)
            self._inode = _inode(self.path)
            self._open = self._sqlite(self.path.as_uri())
            self._open.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA cache_size = -1024;"
                "PRAGMA fullfsync = ON"  # which only macOS has, and needs
            )
        version = schema.version_of(self._open)
        if version > schema.VERSION:
            self._give_up(f"{self.path} is from a newer workfaced. Until you upgrade, {_CONSEQUENCE}.")
        elif version < schema.VERSION:
            if version:
                self._before_migrating()
            self._open.execute("PRAGMA journal_mode = WAL")
            schema.migrate(self._open, self.path)

    def _connect_to_read(self) -> None:
        """Open it so that nothing is created: with exclusive locking and no locks, SQLite needs no -shm file."""
        how = "mode=ro&vfs=unix-none" if _inode(Path(f"{self.path}-wal")) else "immutable=1"
        self._open = self._sqlite(f"{self.path.as_uri()}?{how}")
        self._open.execute("PRAGMA locking_mode = EXCLUSIVE")
        version = schema.version_of(self._open)
        if version > schema.VERSION:
            raise sqlite3.DatabaseError("it is from a newer workfaced")
        if version < schema.VERSION:
            memory = self._sqlite(":memory:")
            with closing(self._open) as file:
                file.backup(memory)
            schema.migrate(memory)
            self._open = memory

    def _give_up(self, problem: str) -> None:
        self.close()
        self.problem = problem
        self.is_readable = False

    def _set_aside(self) -> None:
        if _inode(self.path) != self._inode:  # another process got there first
            return
        aside = f"{self.path}.corrupt-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                os.rename(f"{self.path}{suffix}", f"{aside}{suffix}")
        self._notices.report_corruption(aside)


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _inode(path: Path) -> int:
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0
