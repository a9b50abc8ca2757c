"""What this machine last saw of each tranche's folder, by which it knows the folder again."""

from msgspec import Struct, structs

from workfaced.store.local.database import Database


class KnownFolder(Struct, frozen=True):
    tranche: str
    # The id in the folder's own file.
    folder_id: str
    # The notes' path, with every link resolved.
    real_path: str
    # A digest of this machine's choices as they were last copied to the folder.
    copied: str
    # How often the row has been saved, which tells one mending from the next.
    saves: int


class Folders:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, tranche: str) -> KnownFolder | None:
        return next(iter(self._where("tranche = ?", tranche)), None)

    def with_id(self, folder_id: str) -> list[KnownFolder]:
        return self._where("folder_id = ?", folder_id)

    def at(self, real_path: str) -> list[KnownFolder]:
        return self._where("real_path = ?", real_path)

    def save(self, folder: KnownFolder) -> None:
        self._database.change("INSERT OR REPLACE INTO folders VALUES (?, ?, ?, ?, ?)", *structs.astuple(folder))

    def _where(self, where: str, value: str) -> list[KnownFolder]:
        return self._database.select(KnownFolder, ", ".join(KnownFolder.__struct_fields__), "folders", where, value)
