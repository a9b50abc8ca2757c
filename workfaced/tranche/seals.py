"""How much of a tranche's past is closed to agents, since it is older than a redaction that was made elsewhere."""

import sys

from msgspec import Struct

from workfaced.notes.tranche import Tranche
from workfaced.store.database import Database
from workfaced.tranche import folder

_SEAL_ALL = """
    INSERT OR IGNORE INTO seals VALUES (?1, ?2,
        (SELECT coalesce(max(number), 0) FROM versions WHERE tranche = ?1),
        (SELECT coalesce(max(number), 0) FROM receipts WHERE tranche = ?1))
"""


class Seal(Struct, frozen=True):
    """The numbers of the last version and the last receipt that are closed."""

    version: int = 0
    receipt: int = 0


class Seals:
    def __init__(self, database: Database, tranche: Tranche) -> None:
        self._database = database
        self._tranche = tranche

    def present(self) -> Seal:
        if self.unseen_signs():
            return Seal(sys.maxsize, sys.maxsize)
        sql = "SELECT coalesce(max(version), 0), coalesce(max(receipt), 0) FROM seals WHERE tranche = ?"
        return Seal(*self._database.rows(sql, self._tranche.id)[0])

    def unseen_signs(self) -> tuple[str, ...]:
        signs = folder.redactions(self._tranche)
        seen = self._database.rows("SELECT sign FROM seals WHERE tranche = ?", self._tranche.id) if signs else ()
        return tuple(set(signs).difference(sign for (sign,) in seen))

    def seal(self, signs: tuple[str, ...]) -> None:
        """Close all that has been recorded so far."""
        self._database.change_many(_SEAL_ALL, ((self._tranche.id, sign) for sign in signs))

    def note_own(self, sign: str) -> None:
        """Remember a sign of this machine's, whose rows have been cleaned and so stay open."""
        self._database.change("INSERT OR IGNORE INTO seals VALUES (?, ?, 0, 0)", self._tranche.id, sign)
