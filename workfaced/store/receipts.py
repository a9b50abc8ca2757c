"""What each hand-over said."""

import time

import msgspec

from workfaced.data.receipt import Receipt
from workfaced.store.database import Database
from workfaced.store.redacted import Redacted

MAX_RECEIPTS = 500
MAX_AGE_SECONDS = 30 * 24 * 3600
_PLACE = "coalesce((SELECT place FROM tranches WHERE id = tranche ORDER BY rowid DESC), '')"
_COLUMNS = f"number, time, {_PLACE}, session, occasion, route, brief_outcome, left_out, brief"


class Receipts:
    """The receipts of a tranche, of a session or, with neither given, all of them."""

    def __init__(
        self, database: Database, tranche: str | None = None, session: str | None = None, after: int = 0
    ) -> None:
        """`after` leaves out those up to that number."""
        self._database = database
        self._scope = f"(?1 IS NULL OR tranche = ?1) AND (?2 IS NULL OR session = ?2) AND number > {after:d}"
        self._after = after
        self._values = (tranche, session)

    def add(self, receipt: Receipt) -> None:
        """Store a receipt under the next number, and drop those that are too many or too old."""
        redacted = Redacted(self._database, receipt.tranche)

        texts = {
            name: str(redacted.text(getattr(receipt, name))) for name in ("brief_outcome", "left_out", "brief", "text")
        }
        values = msgspec.structs.astuple(msgspec.structs.replace(receipt, **texts))[1:]
        self._database.change("INSERT INTO receipts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *values)
        self._database.change("DELETE FROM receipts WHERE number <= last_insert_rowid() - ?", MAX_RECEIPTS)
        self._database.change("DELETE FROM receipts WHERE time < ?", receipt.time - MAX_AGE_SECONDS)

    def newest(self, limit: int = MAX_RECEIPTS, with_brief: bool = False) -> list[Receipt]:
        """Return the newest receipts, without their texts."""
        where = f"{self._scope} AND (NOT ?3 OR brief != '') AND time >= ?5 ORDER BY number DESC LIMIT ?4"
        values = (*self._values, with_brief, limit, time.time() - MAX_AGE_SECONDS)
        return self._database.select(Receipt, f"{_COLUMNS}, ''", "receipts", where, *values)

    def find(self, number: int) -> Receipt | None:
        values = (number, time.time() - MAX_AGE_SECONDS)
        found = self._database.select(Receipt, f"{_COLUMNS}, text", "receipts", "number = ? AND time >= ?", *values)
        return found[0] if found and number > self._after else None

    def erase(self) -> int:
        return self._database.change(f"DELETE FROM receipts WHERE {self._scope}", *self._values)
