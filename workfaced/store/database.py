"""Queries state.db. Whatever is wrong with the file, a read gets an answer, so that notes are still delivered."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from workfaced.errors import Refusal
from workfaced.store import state_file
from workfaced.store.machine import machine_id
from workfaced.store.state_file import StateFile
from workfaced.store.state_notices import StateNotices
from workfaced.timeouts import Timeouts

Row = TypeVar("Row")


class Database:
    def __init__(self, local: Path, timeouts: Timeouts, before_migrating: Callable[[], None]) -> None:
        self.path = local / "state.db"
        self.notices = StateNotices(local)
        self.file = StateFile(self.path, self.notices, timeouts.database_seconds, before_migrating)
        self.timeouts = timeouts
        self.machine = ""
        # The rows that did not decode, by table and rowid, until they are set aside.
        self.bad_rows: set[tuple[str, int]] = set()

    def refresh(self) -> None:
        """Call it before each request: the file, or the whole local folder, may have been replaced."""
        self.file.refresh()
        self.machine = machine_id(self.path.parent)

    @property
    def problem(self) -> str:
        return self.file.problem

    def rows(self, sql: str, *values: object) -> Sequence[Any]:
        try:
            return self.file.connection.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            self.file.recover(error, may_be_readable=False)
            return self.file.connection.execute(sql, values).fetchall()

    def select(self, make: Callable[..., Row], columns: str, table: str, where: str, *values: object) -> list[Row]:
        """Return rows as the struct `make`, or through a function of the columns. One that does not fit is skipped."""
        found: list[Row] = []
        fields = getattr(make, "__struct_fields__", ())
        for rowid, *row in self.rows(f"SELECT rowid, {columns} FROM {table} WHERE {where}", *values):
            try:
                found.append(msgspec.convert(dict(zip(fields, row, strict=True)), make) if fields else make(*row))
            except (ValueError, TypeError, LookupError, msgspec.DecodeError):
                self.bad_rows.add((table, rowid))
        return found

    def change(self, sql: str, *values: object) -> int:
        """Run a statement, and return how many rows it changed."""
        return self.change_many(sql, [values])

    def change_many(self, sql: str, values: Iterable[Sequence[object]]) -> int:
        connection = self.file.connection
        try:
            changed = sum(connection.execute(sql, row).rowcount for row in values)
        except sqlite3.DatabaseError as error:
            if state_file.is_corrupt(error):
                self.file.recover(error)
            message = f"{self.path} cannot be written ({error}). Try again."
            raise self.timeouts.timeout_error(message) if state_file.is_locked(error) else Refusal(message) from None
        return changed

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the changes in the block all together or not at all."""
        connection = self.file.connection
        if connection.in_transaction:
            yield
            return
        self.change("BEGIN IMMEDIATE")
        try:
            yield
            self.change("COMMIT")
        finally:
            with suppress(sqlite3.Error):
                connection.rollback()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Let the block's queries share one lock, which costs more than most of them do. It must not write."""
        connection = self.file.connection
        connection.execute("BEGIN")
        try:
            yield
        finally:
            with suppress(sqlite3.Error):  # it is closed if the file turned out to be corrupt
                connection.rollback()

    def require(self, to_write: bool = True) -> None:
        """Refuse what would be wrong or lost without the real file."""
        if self.problem and (to_write or not self.file.is_readable):
            raise self.timeouts.timeout_error(self.problem) if self.file.is_locked else Refusal(self.problem)

    def are_choices_missing(self) -> bool:
        return not self.file.is_readable or self.notices.were_choices_lost()

    def bad_row_notices(self) -> list[str]:
        tables = sorted({table for table, _ in self.bad_rows})
        return [f"A row of `{it}` in state.db could not be read, and was set aside in `set_aside`." for it in tables]

    def set_aside(self, rows: Iterable[tuple[str, int]]) -> None:
        for table, rowid in rows:
            for row in self.rows(f"SELECT * FROM {table} WHERE rowid = ?", rowid):
                self.change("INSERT INTO set_aside VALUES (?, ?, ?)", time.time(), table, repr(row))
            self.change(f"DELETE FROM {table} WHERE rowid = ?", rowid)
