"""Every distinct version of a tranche's notes, who made it, and how the world stood then."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct, structs

from workfaced.data.baseline import Baseline
from workfaced.notes.document import Notes
from workfaced.notes.redaction import notes_without_redacted
from workfaced.store.database import Database
from workfaced.store.redacted import Redacted

MAX_VERSIONS = 500
MAX_BYTES = 16 << 20
_RECENT_VERSIONS = 8
_DROP_OLDEST = """
    DELETE FROM versions WHERE tranche = ?1 AND number IN (
        SELECT number FROM (
            SELECT number, sum(size) OVER (ORDER BY number DESC) AS total FROM versions WHERE tranche = ?1)
        WHERE total > ?2 OR number <= ?3)
"""
_decode_baseline = msgspec.json.Decoder(Baseline).decode


class StoredVersion(Struct, frozen=True):
    number: int
    written_at: float
    # When something other than the log or the owner notes last changed. It also names the baseline of that change.
    substance_at: float
    digest: str
    substance: str
    lines: int
    live_state_at: float
    live_state: str


_COLUMNS = ", ".join(StoredVersion.__struct_fields__)


class History:
    def __init__(self, database: Database, tranche: str, sealed_through: int = 0) -> None:
        """The versions up to the number `sealed_through` are listed, but their text is not given."""
        self._database = database
        self._tranche = tranche
        self.sealed_through = sealed_through

    def latest(self) -> StoredVersion | None:
        return next(iter(self.versions(limit=1)), None)

    def versions(self, limit: int = MAX_VERSIONS) -> list[StoredVersion]:
        """Return the newest versions, the newest first."""
        where = "tranche = ? ORDER BY number DESC LIMIT ?"
        return self._database.select(StoredVersion, _COLUMNS, "versions", where, self._tranche, limit)

    def data(self, number: int) -> bytes | None:
        if number <= self.sealed_through:
            return None
        rows = self._database.rows("SELECT data FROM versions WHERE tranche = ? AND number = ?", self._tranche, number)
        return rows[0][0] if rows else None

    def contents(self) -> Iterator[tuple[StoredVersion, bytes]]:
        for version in self.versions():
            yield version, self.data(version.number) or b""

    def holds(self, digest: str) -> bool:
        sql = "SELECT 1 FROM versions WHERE tranche = ? AND digest = ?"
        return bool(self._database.rows(sql, self._tranche, digest))

    def authors(self) -> dict[int, str]:
        """Map versions' numbers to their authors. A version that came from outside has none."""
        return dict(self._database.rows("SELECT number, author FROM authors WHERE tranche = ?", self._tranche))

    def substance_at(self, notes: Notes, written_at: float, latest: StoredVersion | None) -> float:
        """Return when these notes last changed in substance. Bytes that we have seen before are no new change."""
        if latest and latest.digest == notes.digest:
            return min(latest.substance_at, written_at)  # the file's time may have been set back to the true one
        if latest and latest.substance == notes.substance:
            return latest.substance_at
        where = "tranche = ? AND digest = ? ORDER BY number DESC LIMIT 1"
        seen = self._database.select(float, "substance_at", "versions", where, self._tranche, notes.digest)
        return seen[0] if seen else written_at

    def live_state_at(self, notes: Notes, written_at: float, latest: StoredVersion | None) -> float:
        """Return when the live state of these notes last changed, by the same rules."""
        if latest and latest.digest == notes.digest:
            return min(latest.live_state_at, written_at)
        if latest and latest.live_state == notes.live_state:
            return latest.live_state_at
        where = "tranche = ? AND digest = ? ORDER BY number DESC LIMIT 1"
        seen = self._database.select(float, "live_state_at", "versions", where, self._tranche, notes.digest)
        return seen[0] if seen else written_at

    def date_live_state(self) -> None:
        """Work out when the live state last changed, for versions that were recorded without that."""
        versions = self.versions()
        if not versions:
            return
        live_state = Notes(self.data(versions[0].number) or b"").live_state
        changed_at = versions[0].substance_at
        for version in versions[1:]:
            if version.substance_at != changed_at and Notes(self.data(version.number) or b"").live_state != live_state:
                break
            changed_at = version.substance_at
        sql = "UPDATE versions SET live_state = ?, live_state_at = ? WHERE tranche = ? AND number = ?"
        self._database.change(sql, live_state, changed_at, self._tranche, versions[0].number)

    def baseline(self, substance_at: float, live_state_at: float) -> Baseline:
        """Return the baseline of these changes. What it lacks comes from an earlier one, as far as that still holds."""
        own = self._baselines("substance_at = ?", substance_at)
        if own and own[0].live_state_at == live_state_at:
            return own[0]
        recent = self._baselines("1 ORDER BY rowid DESC LIMIT ?", _RECENT_VERSIONS)
        same_heads = next((it for it in recent if it.live_state_at == live_state_at), None)
        earlier = [same_heads] if same_heads else self._baselines("substance_at = ?", live_state_at)
        # Paths are kept by their lines, which may live on.
        paths = (own or recent or [Baseline()])[0].paths
        return structs.replace((earlier or [Baseline()])[0], paths=paths, live_state_at=live_state_at)

    def last_baseline_before(self, live_state_at: float) -> Baseline:
        recent = self._baselines("1 ORDER BY rowid DESC LIMIT ?", _RECENT_VERSIONS)
        return next((it for it in recent if it.live_state_at != live_state_at), Baseline())

    def _baselines(self, where: str, value: float) -> list[Baseline]:
        return self._database.select(
            _decode_baseline, "value", "baselines", f"tranche = ? AND {where}", self._tranche, value
        )

    def save_baseline(self, substance_at: float, baseline: Baseline) -> None:
        value = Redacted(self._database, self._tranche).json(msgspec.json.encode(baseline))
        self._database.change("INSERT OR REPLACE INTO baselines VALUES (?, ?, ?)", self._tranche, substance_at, value)

    def record(self, notes: Notes, written_at: float, follows: int) -> None:
        """Add a version. `follows` is the number of the latest one that history had when the file was read."""
        # Something in it may have been redacted while this write was waiting.
        notes = notes_without_redacted(notes, Redacted(self._database, self._tranche).fingerprints())
        recent = self.versions(_RECENT_VERSIONS)
        # A file that is written in place is empty for a moment, and another process may have seen this version first.
        since = (it for it in recent if it.number >= follows)
        if not notes.line_count or any((it.digest, it.written_at) == (notes.digest, written_at) for it in since):
            return
        latest = recent[0] if recent else None
        number = latest.number if latest else 0
        if not latest or latest.digest != notes.digest:
            number += 1
        self._database.change(
            "INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(self._tranche, number, written_at, self.substance_at(notes, written_at, latest)),
            *(notes.digest, notes.substance, notes.line_count, len(notes.data), notes.data),
            *(self.live_state_at(notes, written_at, latest), notes.live_state),
        )
        if self._database.change(_DROP_OLDEST, self._tranche, MAX_BYTES, number - MAX_VERSIONS):
            self._drop_orphans("baselines", "substance_at")
            self._drop_orphans("authors", "number")

    def credit(self, digest: str, author: str) -> None:
        """Name who made the latest version with that digest, unless it has an author."""
        latest = "SELECT ?1, max(number), ?3 FROM versions WHERE tranche = ?1 AND digest = ?2 GROUP BY tranche"
        self._database.change(f"INSERT OR IGNORE INTO authors {latest}", self._tranche, digest, author)

    def erase(self) -> None:
        for table in ("baselines", "authors", "versions"):
            self._database.change(f"DELETE FROM {table} WHERE tranche = ?", self._tranche)
        # The numbers will start again.
        self._database.change("UPDATE seals SET version = 0 WHERE tranche = ?", self._tranche)

    def _drop_orphans(self, table: str, column: str) -> None:
        in_use = f"SELECT {column} FROM versions WHERE tranche = ?1"
        self._database.change(f"DELETE FROM {table} WHERE tranche = ?1 AND {column} NOT IN ({in_use})", self._tranche)
