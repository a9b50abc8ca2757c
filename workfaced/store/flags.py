"""What this machine knows of a tranche that decides whether sessions attach to it by themselves."""

from workfaced.data.attachment import Flag
from workfaced.store.database import Database


def of(database: Database, tranche: str) -> set[Flag]:
    return {name for (name,) in database.rows("SELECT name FROM flags WHERE tranche = ?", tranche)}


def change(database: Database, tranche: str, flag: Flag, is_set: bool) -> None:
    sql = "INSERT OR IGNORE INTO flags VALUES (?, ?)" if is_set else "DELETE FROM flags WHERE tranche = ? AND name = ?"
    database.change(sql, tranche, flag)
