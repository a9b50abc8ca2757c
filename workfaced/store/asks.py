"""The lines that the owner has pointed at, which go with a session's next prompt."""

from workfaced.notes.choices import Item
from workfaced.store.database import Database

ANY_SESSION = ""


class Asks:
    def __init__(self, database: Database, tranche: str) -> None:
        self._database = database
        self._tranche = tranche

    def of(self, session: str) -> list[Item]:
        where = "tranche = ? AND session IN (?, ?) ORDER BY rowid"
        return self._database.select(Item, "section, line", "asks", where, self._tranche, session, ANY_SESSION)

    def add(self, session: str, item: Item) -> None:
        self._change("INSERT OR IGNORE INTO asks VALUES (?, ?, ?, ?)", session, item.section, item.line)

    def drop(self, session: str, item: Item) -> None:
        self._change(
            "DELETE FROM asks WHERE tranche = ? AND session IN (?, ?) AND section = ? AND line = ?",
            *(session, ANY_SESSION, item.section, item.line),
        )

    def drop_all(self) -> None:
        self._change("DELETE FROM asks WHERE tranche = ?")

    def _change(self, sql: str, *values: str) -> None:
        self._database.require()
        self._database.change(sql, self._tranche, *values)
