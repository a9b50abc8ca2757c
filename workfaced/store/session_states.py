"""Stores each session's state, a row for each field."""

import time
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import msgspec

from workfaced.data.session_state import FIELDS_OF_A_TRANCHE, SessionState
from workfaced.protocol import encode
from workfaced.store.database import Database
from workfaced.store.records import MAX_AGE_SECONDS
from workfaced.store.redacted import Redacted

_TYPES = SessionState.__annotations__


def load(database: Database, session: str | None, tranche: str) -> SessionState:
    """Return the state of a session that is on that tranche. What it was told of another one does not count."""

    def field(name: str, saved_for: str, value: bytes) -> tuple[str, Any] | None:
        if name in FIELDS_OF_A_TRANCHE and saved_for != tranche:
            return None
        return name, _decode(name, value)

    fields = database.select(field, "field, tranche, value", "session_fields", "session = ?", session)
    return SessionState(**dict(filter(None, fields)))


def owner_notes_heard(database: Database, tranche: str) -> set[str]:
    """Return the owner's notes that have reached any of a tranche's agents."""
    where = "tranche = ? AND field = 'cursor'"
    cursors = database.select(_decode, "field, value", "session_fields", where, tranche)
    return {note for cursor in cursors for note in cursor.owner_notes}


def save(database: Database, sessions: Iterable[str], tranche: str, fields: Mapping[str, object]) -> None:
    """Save those fields, and leave the others to whoever else is writing them."""
    now = time.time()
    redacted = Redacted(database, tranche)
    values = {name: redacted.json(encode(value)) for name, value in fields.items()}
    rows = ((session, name, tranche, now, value) for session in sessions for name, value in values.items())
    database.change_many("INSERT OR REPLACE INTO session_fields VALUES (?, ?, ?, ?, ?)", rows)
    database.change("DELETE FROM session_fields WHERE saved_at < ?", now - MAX_AGE_SECONDS)


def forget_text(database: Database, tranche: str) -> None:
    """Erase all that sessions hold of a tranche but what spares them another hand-over, and gets them updates."""
    kept = "('cursor', 'checkpoint')"
    database.change(f"DELETE FROM session_fields WHERE tranche = ? AND field NOT IN {kept}", tranche)


@lru_cache(maxsize=32)
def _decode(name: str, value: bytes) -> Any:
    return msgspec.json.decode(value, type=_TYPES[name])
