"""What the owner has chosen for a tranche: omissions, recorded notes and pending asks."""

from workfaced.notes.choices import Choices, Item
from workfaced.notes.curated import Curated, curate
from workfaced.notes.document import Notes
from workfaced.store.database import Database

ANY_SESSION = ""


def tranches_with_omissions(database: Database) -> set[str]:
    return {tranche for (tranche,) in database.rows("SELECT DISTINCT tranche FROM omissions")}


class ChoiceStore:
    def __init__(self, database: Database, tranche: str) -> None:
        self._database = database
        self._tranche = tranche

    def applied_to(self, notes: Notes) -> Curated:
        return curate(notes, Choices(self.omissions(), self.owner_notes()))

    def omissions(self) -> tuple[Item, ...]:
        return tuple(self._database.select(Item, "section, line", "omissions", "tranche = ?", self._tranche))

    def omit(self, item: Item) -> None:
        self._change("INSERT OR IGNORE INTO omissions VALUES (?, ?, ?)", item.section, item.line)

    def restore(self, item: Item) -> None:
        self._change("DELETE FROM omissions WHERE tranche = ? AND section = ? AND line = ?", item.section, item.line)

    def restore_all(self) -> int:
        return self._change("DELETE FROM omissions WHERE tranche = ?")

    def owner_notes(self) -> tuple[str, ...]:
        where = "tranche = ? ORDER BY rowid"
        return tuple(self._database.select(str.strip, "line", "owner_notes", where, self._tranche))

    def record_note(self, line: str) -> bool:
        """False if it was on record already."""
        return bool(self._change("INSERT OR IGNORE INTO owner_notes VALUES (?, ?)", line))

    def withdraw_note(self, line: str) -> None:
        self._change("DELETE FROM owner_notes WHERE tranche = ? AND line = ?", line)

    def asks(self, session: str) -> list[Item]:
        where = "tranche = ? AND session IN (?, ?) ORDER BY rowid"
        return self._database.select(Item, "section, line", "asks", where, self._tranche, session, ANY_SESSION)

    def ask(self, session: str, item: Item) -> None:
        self._change("INSERT OR IGNORE INTO asks VALUES (?, ?, ?, ?)", session, item.section, item.line)

    def drop_ask(self, session: str, item: Item) -> None:
        self._change(
            "DELETE FROM asks WHERE tranche = ? AND session IN (?, ?) AND section = ? AND line = ?",
            *(session, ANY_SESSION, item.section, item.line),
        )

    def drop_asks(self) -> None:
        self._change("DELETE FROM asks WHERE tranche = ?")

    def _change(self, sql: str, *values: str) -> int:
        self._database.require()
        return self._database.change(sql, self._tranche, *values)
