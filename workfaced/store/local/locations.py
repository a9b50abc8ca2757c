"""Where each tranche's live state was last written from. Its folder lists the other places."""

from workfaced.notes.tranche import Location
from workfaced.store.local.database import Database


class Locations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, tranche: str) -> Location | None:
        return self._where("tranche = ?", tranche).get(tranche)

    def all(self) -> dict[str, Location]:
        return self._where("1")

    def save(self, tranche: str, location: Location) -> None:
        values = (tranche, location.worktree, location.repo, location.branch)
        self._database.change("INSERT OR REPLACE INTO homes VALUES (?, ?, ?, ?)", *values)

    def _where(self, where: str, *values: str) -> dict[str, Location]:
        rows = self._database.rows(f"SELECT tranche, worktree, repo, branch FROM homes WHERE {where}", *values)
        return {
            tranche: Location(str(worktree), str(repo), str(branch), is_own=True)
            for tranche, worktree, repo, branch in rows
        }
