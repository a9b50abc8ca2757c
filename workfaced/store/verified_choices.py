"""The omissions and owner notes that the owner has made or accepted on this machine."""

from workfaced.notes.choices import Entries, Entry, Item, choice_from
from workfaced.store.database import Database


class VerifiedChoices:
    def __init__(self, database: Database, tranche: str) -> None:
        self._database = database
        self._tranche = tranche

    def entries(self) -> Entries:
        def entry(key: str, revision: int, section: str | None, line: str | None) -> tuple[str, Entry]:
            if not isinstance(line or "", str) or not isinstance(section or "", str):
                raise TypeError("a choice is text")
            return key, Entry(None if line is None else choice_from(section, line), int(revision))

        columns = "key, revision, section, line"
        return dict(self._database.select(entry, columns, "choices", "tranche = ? ORDER BY rowid", self._tranche))

    def save(self, entries: Entries) -> None:
        rows = []
        for key, entry in entries.items():
            choice = entry.choice
            section, line = (choice.section, choice.line) if isinstance(choice, Item) else (None, choice)
            rows.append((self._tranche, key, entry.revision, section, line))
        self._database.require()
        with self._database.transaction():
            self._database.change_many("INSERT OR REPLACE INTO choices VALUES (?, ?, ?, ?, ?, 0)", rows)

    def copied_keys(self) -> set[str]:
        """Return the keys of those that have been in the tranche's folder."""
        rows = self._database.rows("SELECT key FROM choices WHERE tranche = ? AND is_copied", self._tranche)
        return {key for (key,) in rows}

    def mark_copied(self) -> None:
        self._database.change("UPDATE choices SET is_copied = 1 WHERE tranche = ?", self._tranche)
