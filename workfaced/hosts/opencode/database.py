"""Reads OpenCode's database, in which one value may have hundreds of MB."""

import os
import sqlite3
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from workfaced.conversation.message import Message, Reading
from workfaced.hosts.transcripts import large_json
from workfaced.hosts.transcripts.budget import Budget
from workfaced.hosts.transcripts.lines import row_of

# Looking a row up takes about as long as reading this much.
_BYTES_PER_ROW = 4096
# A row with one of these has only a part of a tool's output.
_NAMES_A_FILE = (b'"outputPath"', b"full output saved to")

Row = TypeVar("Row")


class _Revert(Struct, rename={"message_id": "messageID"}):
    message_id: str = ""


class HostDatabase:
    def __init__(self, path: str, budget: Budget) -> None:
        os.stat(path)  # for an error that says what is wrong
        self._connection = sqlite3.connect(_read_only(path), timeout=0.02, uri=True)
        self._budget = budget
        self._last = ("", 0, 0)

    def close(self) -> None:
        self._connection.close()

    def rows(self, sql: str, *values: object) -> Any:
        return self._connection.execute(sql, values)

    def has_session(self, table: str, session: str) -> bool:
        return _has_session(self._connection, table, session)

    def first_undone(self, table: str, session: str) -> str:
        """Return the id of the first message that `/undo` has taken back. They stay until the next prompt."""
        (revert,) = self.rows(f"SELECT revert FROM {table} WHERE id = ?", session).fetchone() or (None,)
        return (row_of(str(revert).encode(), _Revert) or _Revert()).message_id

    def data(self, table: str, rowid: int, of: type[Row], reading: Reading | None = None) -> Row | None:
        """Decode a row's JSON, unless it is broken or `reading` turns it down."""
        with self._open(table, rowid) as value:
            self._budget.spend(len(value) + _BYTES_PER_ROW)
            self._last = (table, rowid, len(value))
            data = large_json.read(value, 0, len(value))
            is_wanted = not reading or len(value) > large_json.LARGE_BYTES or any(it in data for it in _NAMES_A_FILE)
        return row_of(data, of) if is_wanted or (reading and reading.wants(data)) else None

    def with_whole_text(self, message: Message) -> Message:
        """Let a message of the row that `data` gave last be streamed whole."""
        table, rowid, length = self._last
        return large_json.with_whole_text(message, partial(self._open, table, rowid), 0, length)

    def _open(self, table: str, rowid: int) -> Any:
        return self._connection.blobopen(table, "data", rowid, readonly=True)


def locate(transcript: str) -> tuple[str, str]:
    """Return a conversation's database and session. A build from source names its database by its channel."""
    path, _, session = transcript.rpartition("#")
    for candidate in Path(path).parent.glob("opencode-*.db"):
        with suppress(OSError, sqlite3.Error), closing(sqlite3.connect(_read_only(str(candidate)), uri=True)) as other:
            if any(_has_session(other, table, session) for table in ("session_v2", "session")):
                return str(candidate), session
    return path, session


def main_sessions(folder: str, since: float) -> list[tuple[str, str, str, float]]:
    """Return the id, database, folder and last time of each session that is no subagent's, the latest first."""
    found = {}
    for path in Path(folder).glob("opencode*.db"):
        for table in ("session", "session_v2"):
            sql = f"SELECT id, directory, time_updated FROM {table} WHERE parent_id IS NULL AND time_updated > ?"
            with suppress(sqlite3.Error), closing(sqlite3.connect(_read_only(str(path)), 0.02, uri=True)) as database:
                for session, cwd, time in database.execute(sql, [since * 1000]):
                    found[session] = (str(session), str(path), str(cwd), time / 1000)
    return sorted(found.values(), key=lambda row: -row[3])


def _read_only(path: str) -> str:
    return f"{Path(path).as_uri()}?mode=ro"


def _has_session(connection: sqlite3.Connection, table: str, session: str) -> bool:
    has_table = connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone()
    return bool(has_table and connection.execute(f"SELECT 1 FROM {table} WHERE id = ?", [session]).fetchone())
