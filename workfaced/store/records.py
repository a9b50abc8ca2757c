"""Small typed records that a host or a verb keeps for itself. They hold none of anyone's text."""

import time
from collections.abc import Callable
from functools import cache
from typing import TypeVar, cast

import msgspec

from workfaced.data.record import Record
from workfaced.store.database import Database

MAX_AGE_SECONDS = 90 * 24 * 3600


Kind = TypeVar("Kind", bound=Record)


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, of: type[Kind], key: str | None) -> Kind:
        """Return the record as it was saved, or with every field at its default."""
        found = self._database.select(_decoder(of), "value", "records", "kind = ? AND key = ?", of.kind, key)
        return cast(Kind, found[0]) if found else of()

    def save(self, kind: str, key: str, value: bytes) -> None:
        now = time.time()
        self._database.change("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", kind, key, now, value)
        self._database.change("DELETE FROM records WHERE saved_at < ?", now - MAX_AGE_SECONDS)


@cache
def _decoder(of: type[Record]) -> Callable[[bytes], Record]:
    return msgspec.json.Decoder(of).decode
