"""Things that the owner is to be told once about a tranche."""

from collections.abc import Iterable

from workfaced.data.notice import Notice
from workfaced.store.database import Database

_MOST_KEPT = 500


class OwnerNotices:
    def __init__(self, database: Database, tranche: str) -> None:
        self._database = database
        self._tranche = tranche

    def stored(self) -> list[Notice]:
        return self._database.select(Notice, "key, text", "notices", "tranche = ? ORDER BY rowid", self._tranche)

    def queue(self, notices: Iterable[Notice]) -> None:
        """Keep notices whose cause is about to go, unless they have been told already."""
        for notice in notices:
            self._database.change(
                "INSERT OR IGNORE INTO notices VALUES (?, ?, ?)", self._tranche, notice.key, notice.text
            )

    def mark_told(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._database.change("INSERT OR REPLACE INTO notices VALUES (?, ?, '')", self._tranche, key)
        newest = "SELECT rowid FROM notices WHERE tranche = ?1 ORDER BY rowid DESC LIMIT ?2"
        self._database.change(
            f"DELETE FROM notices WHERE tranche = ?1 AND rowid NOT IN ({newest})", self._tranche, _MOST_KEPT
        )

    def forget(self, keys: Iterable[str]) -> None:
        self._database.change_many(
            "DELETE FROM notices WHERE tranche = ? AND key = ?", ((self._tranche, it) for it in keys)
        )
