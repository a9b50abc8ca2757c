"""Where each tranche was last written from."""

from functools import partial

from msgspec import Struct

from workfaced.store.local.database import Database


class Location(Struct, frozen=True):
    worktree: str
    # Outside git, the repo is the folder itself and there is no branch.
    repo: str
    branch: str


class Locations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, tranche: str) -> Location | None:
        return self._where("tranche = ?", tranche).get(tranche)

    def in_repo(self, repo: str) -> dict[str, Location]:
        return self._where("repo = ?", repo)

    def all(self) -> dict[str, Location]:
        return self._where("1")

    def put(self, tranche: str, home: Location) -> None:
        values = (tranche, home.worktree, home.repo, home.branch)
        self._database.later(
            partial(self._database.change, "INSERT OR REPLACE INTO homes VALUES (?, ?, ?, ?)", *values)
        )

    def _where(self, where: str, *values: str) -> dict[str, Location]:
        rows = self._database.rows(f"SELECT tranche, worktree, repo, branch FROM homes WHERE {where}", *values)
        return {tranche: Location(*map(str, home)) for tranche, *home in rows}
