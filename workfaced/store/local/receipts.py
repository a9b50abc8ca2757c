"""What each hand-over said."""

import msgspec
from msgspec import Struct

from workfaced.store.gate import for_the_record
from workfaced.store.local.database import Database
from workfaced.store.local.redacted import Redacted

MAX_RECEIPTS = 500
MAX_AGE_SECONDS = 30 * 24 * 3600
_PLACE = "coalesce((SELECT place FROM tranches WHERE id = tranche ORDER BY rowid DESC), tranche)"
_COLUMNS = f"number, time, {_PLACE}, session, occasion, route, brief_outcome, left_out, brief"


class Receipt(Struct, frozen=True):
    number: int
    time: float
    # Its id going in, and its name of today coming out.
    tranche: str
    session: str
    occasion: str
    route: str
    brief_outcome: str
    left_out: str
    brief: str
    text: str


class Receipts:
    """Those of a tranche, of a session, or with neither, all."""

    def __init__(self, database: Database, tranche: str | None = None, session: str | None = None) -> None:
        self._database = database
        self._scope = "(?1 IS NULL OR tranche = ?1) AND (?2 IS NULL OR session = ?2)"
        self._values = (tranche, session)

    def add(self, receipt: Receipt) -> None:
        """Its number is assigned here."""
        redacted = Redacted(self._database, receipt.tranche)

        def clean(text: str) -> str:
            # A subclass of str has been masked already, by the gate to a model.
            return str(redacted.text(for_the_record(text) if type(text) is str else text))

        texts = {name: clean(getattr(receipt, name)) for name in ("brief_outcome", "left_out", "brief", "text")}
        values = msgspec.structs.astuple(msgspec.structs.replace(receipt, **texts))[1:]
        self._database.change("INSERT INTO receipts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *values)
        self._database.change("DELETE FROM receipts WHERE number <= last_insert_rowid() - ?", MAX_RECEIPTS)
        self.expire(receipt.time)

    def expire(self, now: float) -> None:
        self._database.change("DELETE FROM receipts WHERE time < ?", now - MAX_AGE_SECONDS)

    def newest(self, limit: int = MAX_RECEIPTS, with_brief: bool = False) -> list[Receipt]:
        """Without their texts."""
        where = f"{self._scope} AND (NOT ?3 OR brief != '') ORDER BY number DESC LIMIT ?4"
        return self._database.select(Receipt, f"{_COLUMNS}, ''", "receipts", where, *self._values, with_brief, limit)

    def find(self, number: int) -> Receipt | None:
        return next(iter(self._database.select(Receipt, f"{_COLUMNS}, text", "receipts", "number = ?", number)), None)

    def erase(self) -> int:
        return self._database.change(f"DELETE FROM receipts WHERE {self._scope}", *self._values)
