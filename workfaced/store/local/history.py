"""Every distinct version of a tranche's notes."""

from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec import Struct

from workfaced.notes.redaction import notes_without_redacted
from workfaced.store.local.database import Database
from workfaced.store.local.redacted import Redacted
from workfaced.store.shared.notes_file import Reading

MAX_VERSIONS = 500
MAX_BYTES = 16 << 20
ABSENT, UNSEEN = "", "?"
# Authors, beside the ids of sessions. A version that came from outside has none.
BY_OWNER, BY_SCRIPT = "/owner", "/script"


class Version(Struct, frozen=True):
    number: int
    written_at: float
    # When something other than the log or the owner notes last changed. Commits are counted from then.
    substance_at: float
    digest: str
    substance: str
    lines: int


class Baseline(Struct, frozen=True):
    """How the world stood when the notes last changed in substance, as far as we can be sure of it."""

    # By work tree: its HEAD's commit and branch.
    heads: dict[str, tuple[str, str]] = {}
    # By a path's key: where it was, ABSENT or UNSEEN.
    paths: dict[str, str] = {}


class History:
    def __init__(self, database: Database, tranche: str) -> None:
        self._database = database
        self._tranche = tranche

    def observe(self, reading: Reading) -> float:
        """Records the version, after the reply, and returns its `substance_at`."""
        latest = self.latest()
        if not (latest and (latest.digest, latest.written_at) == (reading.notes.digest, reading.written_at)):
            self._database.later(lambda: self._record(reading))
        return self._substance_at(reading, latest)

    def latest(self) -> Version | None:
        return next(iter(self.versions(limit=1)), None)

    def versions(self, limit: int = MAX_VERSIONS) -> list[Version]:
        """Newest first."""
        columns, where = ", ".join(Version.__struct_fields__), "tranche = ? ORDER BY number DESC LIMIT ?"
        return self._database.select(Version, columns, "versions", where, self._tranche, limit)

    def data(self, number: int) -> bytes | None:
        rows = self._database.rows("SELECT data FROM versions WHERE tranche = ? AND number = ?", self._tranche, number)
        return rows[0][0] if rows else None

    def contents(self) -> Iterator[tuple[Version, bytes]]:
        for version in self.versions():
            yield version, self.data(version.number) or b""

    def holds(self, digest: str) -> bool:
        return bool(
            self._database.rows("SELECT 1 FROM versions WHERE tranche = ? AND digest = ?", self._tranche, digest)
        )

    def authors(self) -> dict[int, str]:
        return dict(self._database.rows("SELECT number, author FROM authors WHERE tranche = ?", self._tranche))

    def credit(self, digest: str, author: str) -> None:
        """Names who made a version that has just been observed, unless it has an author."""
        sql = (
            "INSERT OR IGNORE INTO authors SELECT ?1, max(number), ?3 FROM versions WHERE tranche = ?1 AND digest = ?2"
        )
        self._database.later(partial(self._database.change, f"{sql} GROUP BY tranche", self._tranche, digest, author))

    def anchor(self, substance_at: float) -> Baseline:
        """With none of its own yet, the paths of the one before: their lines may be older than this version."""

        def decode(at: float, value: bytes) -> Baseline:
            found = msgspec.json.decode(value, type=Baseline)
            return found if at == substance_at else Baseline({}, found.paths)

        where = "tranche = ? AND substance_at <= ? ORDER BY substance_at DESC LIMIT 1"
        found = self._database.select(decode, "substance_at, value", "anchors", where, self._tranche, substance_at)
        return found[0] if found else Baseline()

    def save_anchor(self, substance_at: float, anchor: Baseline) -> None:
        def save() -> None:
            value = Redacted(self._database, self._tranche).json(msgspec.json.encode(anchor))
            self._database.change("INSERT OR REPLACE INTO anchors VALUES (?, ?, ?)", self._tranche, substance_at, value)

        self._database.later(save)

    def erase(self) -> int:
        for table in ("anchors", "authors"):
            self._database.change(f"DELETE FROM {table} WHERE tranche = ?", self._tranche)
        return self._database.change("DELETE FROM versions WHERE tranche = ?", self._tranche)

    def _record(self, reading: Reading) -> None:
        # It may have been redacted while this write was waiting.
        notes = notes_without_redacted(reading.notes, Redacted(self._database, self._tranche).fingerprints())
        reading = msgspec.structs.replace(reading, notes=notes)
        recent = self.versions(limit=8)
        # A file that is written in place is empty for a moment, and another process may have seen this version first.
        if not notes.line_count or (notes.digest, reading.written_at) in ((v.digest, v.written_at) for v in recent):
            return
        latest = recent[0] if recent else None
        number = latest.number + (latest.digest != notes.digest) if latest else 1
        self._database.change(
            "INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(self._tranche, number, reading.written_at, self._substance_at(reading, latest)),
            *(notes.digest, notes.substance, notes.line_count, len(notes.data), notes.data),
        )
        has_pruned = self._database.change(
            "DELETE FROM versions WHERE tranche = ?1 AND number IN (SELECT number FROM "
            "(SELECT number, sum(size) OVER (ORDER BY number DESC) AS total FROM versions WHERE tranche = ?1) "
            "WHERE total > ?2 OR number <= ?3)",
            *(self._tranche, MAX_BYTES, number - MAX_VERSIONS),
        )
        for table, column in (("anchors", "substance_at"), ("authors", "number")) if has_pruned else ():
            oldest = f"(SELECT min({column}) FROM versions WHERE tranche = ?1)"
            self._database.change(f"DELETE FROM {table} WHERE tranche = ?1 AND {column} < {oldest}", self._tranche)

    def _substance_at(self, reading: Reading, latest: Version | None) -> float:
        """Bytes that we have seen before are no new change, whether they were left or brought back."""
        notes = reading.notes
        if latest and (latest.digest == notes.digest or latest.substance == notes.substance):
            return min(latest.substance_at, reading.written_at)
        where = "tranche = ? AND digest = ? ORDER BY number DESC LIMIT 1"
        seen = self._database.select(float, "substance_at", "versions", where, self._tranche, notes.digest)
        return min([*seen, reading.written_at])


def author_named(author: str | None, reader: str | None) -> str:
    named = {BY_OWNER: "the owner", BY_SCRIPT: "a script", None: "someone outside"}
    return named.get(author) or (
        "this session" if author == reader else f"{'another ' * bool(reader)}session {str(author)[:8]}"
    )
