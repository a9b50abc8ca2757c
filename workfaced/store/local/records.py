"""Small typed records, most of them a session's."""

import time
from collections.abc import Callable
from functools import cache, partial
from typing import ClassVar, TypeVar, cast

import msgspec
from msgspec import Struct

from workfaced.protocol import encode
from workfaced.store.local.database import Database
from workfaced.store.local.redacted import Redacted
from workfaced.store.local.schema import TRANCHE_OF_A_RECORD

MAX_AGE_SECONDS = 90 * 24 * 3600


class Record(Struct, frozen=True):
    # Its key in state.db. The class may be renamed; this may not.
    kind: ClassVar[str]


class TrancheRecord(Record, frozen=True):
    """One that holds only for as long as its session is on that tranche."""

    tranche: str = ""


Kind = TypeVar("Kind", bound=Record)


@cache
def _decoder(of: type[Record]) -> Callable[[bytes], Record]:
    return msgspec.json.Decoder(of).decode


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, of: type[Kind], key: str | None) -> Kind:
        """The record as saved, or with every field at its default."""
        found = self._database.select(_decoder(of), "value", "records", "kind = ? AND key = ?", of.kind, key)
        return cast(Kind, found[0]) if found else of()

    def put(self, key: str, record: Record) -> None:
        """Save it after the reply."""
        self._database.later(partial(self.save, key, record))

    def save(self, key: str, record: Record) -> None:
        now, value = time.time(), encode(record)
        if isinstance(record, TrancheRecord):
            value = Redacted(self._database, record.tranche).json(value)
        self._database.change("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", record.kind, key, now, value)
        self._database.change("DELETE FROM records WHERE saved_at < ?", now - MAX_AGE_SECONDS)

    def erase(self, tranche: str, but: str) -> None:
        self._database.change(f"DELETE FROM records WHERE kind != ? AND {TRANCHE_OF_A_RECORD} = ?", but, tranche)
