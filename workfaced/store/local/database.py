"""state.db. Whatever is wrong with it, reads get an answer, so that notes are still delivered."""

import logging
import mmap
import os
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from workfaced.errors import Refusal
from workfaced.store.local import schema
from workfaced.store.recall import Recall
from workfaced.timeouts import Timeouts

log = logging.getLogger(__name__)

Row = TypeVar("Row")

_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_LOCKED = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
_MAX_DEFERRED = 1000
_CHOICES_LOST = "Omissions now come from each tranche's folder, and `workface trust` brings your notes' marks back."
_CONSEQUENCE = "omissions come from each tranche's folder, your notes get no mark, and no history is kept"


class Database:
    """Call `refresh` before each request. While `problem` is set the file is only read, or not even that."""

    def __init__(self, local: Path, timeouts: Timeouts, before_migrating: Callable[[], None]) -> None:
        self.path = local / "state.db"
        self.problem = ""
        self.is_readable = True
        # Why the last deferred changes were not all made, if they were not.
        self.failure = ""
        self._recall, self._recalled_version = Recall(), 0
        self._timeouts, self._before_migrating = timeouts, before_migrating
        self._notice = local / "state.notice"
        self._open: sqlite3.Connection | None = None
        self._inode = 0
        self._is_locked = False
        self._deferred: deque[Callable[[], object]] = deque(maxlen=_MAX_DEFERRED)

    def refresh(self) -> None:
        if self.problem or _inode(self.path) != self._inode:
            self.close()
        self.problem, self.is_readable, self._is_locked = "", True, False
        try:
            if not self._open or self._data_version() != self._recalled_version:
                self._recall.forget()
                self._connect()
                self._recalled_version = self._data_version()
        except (sqlite3.Error, OSError) as error:
            self._recover(error)

    def read_afresh(self) -> None:
        """Reads may be as old as the request. Call this on taking a lock, to see what its last holder did."""
        self._recall.forget()

    def rows(self, sql: str, *values: object) -> Sequence[Any]:
        if (rows := self._recall.get(sql, values)) is not None:
            return rows
        try:
            rows = self._connection.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            self._recover(error, may_be_readable=False)
            return self._connection.execute(sql, values).fetchall()
        self._recall.keep(sql, values, rows)
        return rows

    def select(self, make: Callable[..., Row], columns: str, table: str, where: str, *values: object) -> list[Row]:
        """`make` is a struct or a function of the columns. A row that does not fit it is set aside."""
        found: list[Row] = []
        fields = getattr(make, "__struct_fields__", ())
        for rowid, *row in self.rows(f"SELECT rowid, {columns} FROM {table} WHERE {where}", *values):
            try:
                found.append(msgspec.convert(dict(zip(fields, row, strict=True)), make) if fields else make(*row))
            except (ValueError, TypeError, msgspec.DecodeError):
                self._set_row_aside(table, rowid)
        return found

    def change(self, sql: str, *values: object) -> int:
        """Returns how many rows changed."""
        try:
            if changed := self._connection.execute(sql, values).rowcount:
                self._recall.forget(sql)
            return changed
        except sqlite3.DatabaseError as error:
            if _code(error) in _CORRUPT:
                self._recover(error)
            message = f"{self.path} cannot be written ({error}). Try again."
            raise self._timeouts.exhausted(message) if _code(error) in _LOCKED else Refusal(message) from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the changes in the block all together or not at all."""
        connection = self._connection
        if connection.in_transaction:
            yield
            return
        self.change("BEGIN IMMEDIATE")
        try:
            self._recall.forget()
            yield
            self.change("COMMIT")
        finally:
            self._recall.forget()
            with suppress(sqlite3.Error):
                connection.rollback()

    def require(self, to_write: bool = True) -> None:
        """Refuses what would be wrong or lost without the real file."""
        if self.problem and (to_write or not self.is_readable):
            raise self._timeouts.exhausted(self.problem) if self._is_locked else Refusal(self.problem)

    def later(self, change: Callable[[], object]) -> None:
        """Queues a change that no reply should wait for."""
        self._deferred.append(change)

    def flush(self, seconds: float = 0.02) -> bool:
        """Makes the queued changes. False if the file stayed locked: they are then kept for the next flush."""
        if not self._deferred or self._is_locked:
            return not self._deferred
        connection, changes, self.failure = self._connection, list(self._deferred), ""
        try:
            connection.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                if self._data_version() != self._recalled_version:
                    self._recall.forget()
                for change in () if self.problem else changes:
                    self._attempt(connection, change)
        except sqlite3.Error as error:
            if _code(error) in _LOCKED:
                return False
            self._fail(error)
        finally:
            self._connection.execute(f"PRAGMA busy_timeout = {self._timeouts.state_seconds * 1000:.0f}")
        for _ in changes:
            self._deferred.popleft()
        return True

    def erase(self, tranche: str) -> None:
        for table in schema.TABLES_OF_A_TRANCHE:
            self.change(f"DELETE FROM {table} WHERE tranche = ?", tranche)
        self.change(f"DELETE FROM records WHERE {schema.TRANCHE_OF_A_RECORD} = ?", tranche)

    def scrub(self, only_if_it_holds: Collection[bytes] = ()) -> bool:
        """Leave no trace of deleted rows: in the file, its write-ahead log or a copy. Return whether it was rebuilt.

        SQLite zeroes what it deletes, but may leave a stray copy of a row that it has moved. To rebuild the file costs
        all that it holds, so a caller that knows what to look for can have that done only if it is there.
        """
        self.change("DELETE FROM set_aside")
        for path in self.path.parent.glob(f"{self.path.name}.*"):
            path.unlink()
        self._empty_the_log()
        if only_if_it_holds and not self._holds_any(only_if_it_holds):
            return False
        self.change("VACUUM")
        self._empty_the_log()
        return True

    def _empty_the_log(self) -> None:
        if self.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            raise self._timeouts.exhausted(f"Another process is using {self.path}, so traces may remain. Try again.")

    def _holds_any(self, texts: Collection[bytes]) -> bool:
        self.close()  # closing another descriptor of an open database would drop SQLite's locks
        with open(self.path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            is_held = any(data.find(text) >= 0 for text in texts)
        self.refresh()
        return is_held

    def copies(self) -> list[Path]:
        """Those that were set aside as corrupt, and those kept by a migration."""
        return [path for path in self.path.parent.glob(f"{self.path.name}.*") if path.name[-4:] not in ("-wal", "-shm")]

    def notice(self) -> str:
        """What the owner has yet to be told about something that was set aside."""
        return self._notice.read_text("utf-8") if os.path.exists(self._notice) else ""

    def are_choices_missing(self) -> bool:
        return not self.is_readable or _CHOICES_LOST in self.notice()

    def dismiss_notice(self) -> None:
        with suppress(OSError):
            self._notice.unlink()

    def close(self) -> None:
        if self._open:
            self._open.close()
        self._open, self._recalled_version = None, 0
        self._recall.forget()

    @property
    def _connection(self) -> sqlite3.Connection:
        if not self._open:  # an empty one stands in
            schema.migrate(connection := self._sqlite(":memory:"))
            self._open = connection
        return self._open

    def _data_version(self) -> int:
        """It changes whenever another process has written."""
        return int(self._connection.execute("PRAGMA data_version").fetchone()[0])

    def _sqlite(self, target: str) -> sqlite3.Connection:
        connection = sqlite3.connect(target, timeout=self._timeouts.state_seconds, isolation_level=None, uri=True)
        connection.text_factory = lambda data: data.decode(errors="replace")
        return connection

    def _connect(self) -> None:
        if not self._open:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if not self.path.exists():  # closing a descriptor of an open database would drop SQLite's locks
                self.path.touch(0o600)
            self._inode, self._open = _inode(self.path), self._sqlite(self.path.as_uri())
            self._open.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA cache_size = -1024"
            )
        if (version := schema.version_of(self._open)) > schema.VERSION:
            self._give_up(f"{self.path} is from a newer workfaced. Until you upgrade, {_CONSEQUENCE}.")
        elif version < schema.VERSION:
            if version:
                self._before_migrating()
            self._open.execute("PRAGMA journal_mode = WAL")
            schema.migrate(self._open, self.path)

    def _connect_to_read(self) -> None:
        """Creates nothing: with exclusive locking and no locks, SQLite needs no -shm file beside the log."""
        how = "mode=ro&vfs=unix-none" if _inode(Path(f"{self.path}-wal")) else "immutable=1"
        self._open = self._sqlite(f"{self.path.as_uri()}?{how}")
        self._open.execute("PRAGMA locking_mode = EXCLUSIVE")
        if (version := schema.version_of(self._open)) > schema.VERSION:
            raise sqlite3.DatabaseError("it is from a newer workfaced")
        if version < schema.VERSION:
            with closing(self._open) as file:
                file.backup(memory := self._sqlite(":memory:"))
            schema.migrate(memory)
            self._open = memory

    def _recover(self, error: Exception, may_be_readable: bool = True) -> None:
        self.close()
        self._is_locked = _code(error) in _LOCKED
        with suppress(sqlite3.Error, OSError):
            if _code(error) in _CORRUPT:
                self._set_file_aside()
                return self._connect()
            if may_be_readable:
                self.problem = f"{self.path} cannot be written ({error}). Your choices apply, but no history is kept."
                return self._connect_to_read()
        return self._give_up(f"{self.path} cannot be read ({error}). Meanwhile {_CONSEQUENCE}.")

    def _give_up(self, problem: str) -> None:
        self.close()
        self.problem, self.is_readable = problem, False

    def _attempt(self, connection: sqlite3.Connection, change: Callable[[], object]) -> None:
        connection.execute("SAVEPOINT change")
        try:
            change()
        except Exception as error:
            self._fail(error)
            connection.execute("ROLLBACK TO change")
        connection.execute("RELEASE change")

    def _fail(self, error: Exception) -> None:
        self._recall.forget()  # some of it may be rolled back
        if not (self.failure or self.problem):
            self.failure = f"A change to {self.path} was lost: {error}"
            log.error("%s", self.failure)

    def _set_row_aside(self, table: str, rowid: int) -> None:
        def move() -> None:
            for row in self.rows(f"SELECT * FROM {table} WHERE rowid = ?", rowid):
                self.change("INSERT INTO set_aside VALUES (?, ?, ?)", time.time(), table, repr(row))
            self.change(f"DELETE FROM {table} WHERE rowid = ?", rowid)

        self.later(move)
        self._tell(f"One of the {table} in state.db could not be read, and was set aside in its table `set_aside`.")

    def _set_file_aside(self) -> None:
        if _inode(self.path) != self._inode:  # another process got there first
            return
        aside = f"{self.path}.corrupt-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                os.rename(f"{self.path}{suffix}", f"{aside}{suffix}")
        self._tell(f"state.db was corrupt and is now {aside}. {_CHOICES_LOST}")

    def _tell(self, notice: str) -> None:
        log.error("%s", notice)
        with suppress(OSError):
            self._notice.write_text(notice, "utf-8")


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _inode(path: Path) -> int:
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0
