"""How each tranche stood when it was last synced with a remote."""

from msgspec import Struct, structs

from workfaced.store.database import Database


class Sync(Struct, frozen=True, kw_only=True):
    tranche: str
    # With no password in it.
    remote: str
    ref: str
    # The work tree whose remote that is, if it was given by name.
    repo: str = ""
    # The last of the remote's commits that has been merged here, and one of ours that may or may not have arrived.
    base: str = ""
    pending: str = ""
    # Of the tranche as the remote last had all of it; and its name here at that time.
    digest: str = ""
    name: str = ""
    time: float = 0


class Syncs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, tranche: str) -> list[Sync]:
        """Return one for each of its remotes, the latest first."""
        return self._where("tranche = ? ORDER BY time DESC", tranche)

    def all(self) -> list[Sync]:
        """Return them with the latest last."""
        return self._where("1 ORDER BY time")

    def latest(self) -> dict[str, Sync]:
        """Return each tranche's latest, by its id."""
        return {sync.tranche: sync for sync in self.all()}

    def save(self, sync: Sync) -> None:
        self._database.change("INSERT OR REPLACE INTO syncs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *structs.astuple(sync))

    def forget(self, sync: Sync) -> None:
        self._database.change("DELETE FROM syncs WHERE tranche = ? AND remote = ?", sync.tranche, sync.remote)

    def _where(self, where: str, *values: str) -> list[Sync]:
        return self._database.select(Sync, ", ".join(Sync.__struct_fields__), "syncs", where, *values)
