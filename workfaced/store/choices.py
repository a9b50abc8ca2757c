"""What the owner has chosen for a tranche: omissions, recorded notes and pending asks."""

from workfaced.notes.curated import Item
from workfaced.store.database import Database

ANY_SESSION = ""


class Choices:
    def __init__(self, database: Database, tranche: str) -> None:
        self._database = database
        self._tranche = tranche

    def omissions(self) -> tuple[Item, ...]:
        rows = self._database.rows("SELECT section, line FROM omissions WHERE tranche = ?", self._tranche)
        return tuple(Item(*row) for row in rows)

    def omit(self, item: Item) -> None:
        self._change("INSERT OR IGNORE INTO omissions VALUES (?, ?, ?)", item.section, item.line)

    def restore(self, item: Item) -> None:
        self._change("DELETE FROM omissions WHERE tranche = ? AND section = ? AND line = ?", item.section, item.line)

    def restore_all(self) -> int:
        return self._change("DELETE FROM omissions WHERE tranche = ?")

    def owner_notes(self) -> tuple[str, ...]:
        rows = self._database.rows("SELECT line FROM owner_notes WHERE tranche = ? ORDER BY rowid", self._tranche)
        return tuple(line for (line,) in rows)

    def record_note(self, line: str) -> bool:
        """False if it was on record already."""
        return bool(self._change("INSERT OR IGNORE INTO owner_notes VALUES (?, ?)", line))

    def withdraw_note(self, line: str) -> None:
        self._change("DELETE FROM owner_notes WHERE tranche = ? AND line = ?", line)

    def asks(self, session: str) -> list[Item]:
        rows = self._database.rows(
            "SELECT section, line FROM asks WHERE tranche = ? AND session IN (?, ?) ORDER BY rowid",
            *(self._tranche, session, ANY_SESSION),
        )
        return [Item(*row) for row in rows]

    def ask(self, session: str, item: Item) -> None:
        self._change("INSERT OR IGNORE INTO asks VALUES (?, ?, ?, ?)", session, item.section, item.line)

    def drop_ask(self, session: str, item: Item) -> None:
        self._change(
            "DELETE FROM asks WHERE tranche = ? AND session IN (?, ?) AND section = ? AND line = ?",
            *(session, ANY_SESSION, item.section, item.line),
        )

    def drop_asks(self) -> None:
        self._change("DELETE FROM asks WHERE tranche = ?")

    def erase(self) -> None:
        for table in ("omissions", "owner_notes", "asks"):
            self._database.change(f"DELETE FROM {table} WHERE tranche = ?", self._tranche)

    def _change(self, sql: str, *values: str) -> int:
        self._database.require()
        return self._database.change(sql, self._tranche, *values)
