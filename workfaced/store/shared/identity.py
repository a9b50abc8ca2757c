"""Which tranche the notes at a place belong to, though their folder be renamed by hand or reached through a link.

A place is a tranche's name, which is the same under every home, or the path of notes outside the root.
"""

import os

from workfaced.notes.tranche import NOTES_NAME, Tranche
from workfaced.store.local.database import Database
from workfaced.store.local.folders import Folders
from workfaced.store.shared import folder_copy
from workfaced.store.shared.notes_file import real_path

# The id of the tranche that is listed at a place, and where its notes were last seen.
_ID_AND_PATH = """
    SELECT id, (SELECT real_path FROM folders WHERE tranche = id)
    FROM (SELECT coalesce((SELECT id FROM tranches WHERE place = ?1), ?1) AS id)
"""


class Identities:
    def __init__(self, root: str, database: Database) -> None:
        self._root = root
        self._database = database
        self._folders = Folders(database)

    def as_listed(self, place: str, identity: str | None = None) -> Tranche:
        """Return the tranche that state.db has at a place, without a look at the disk."""
        identity = identity or self._listed_id(place)
        if place.startswith("/"):
            return Tranche(os.path.basename(os.path.dirname(place)), identity, place)
        return Tranche(place, identity, f"{self._root}/{place}/{NOTES_NAME}")

    def at(self, place: str) -> Tranche:
        """Return the tranche at a place: the one listed there, else the one it links to, else one moved there."""
        ((identity, known_path),) = self._database.rows(_ID_AND_PATH, place)
        listed = self.as_listed(place, str(identity))
        if known_path == listed.path:
            return listed
        real = real_path(listed.path)
        if known_path == real:
            return listed

        own_place = self._place_in_root(real)
        if own_place not in (None, place):
            return self.at(str(own_place))  # a link to a tranche is that tranche
        for twin in self._folders.at(real):
            if any(real_path(self.as_listed(its).path) == real for its in self.places_of(twin.tranche)):
                return Tranche(listed.name, twin.tranche, listed.path)
        former_place = None if self.is_in_use(listed.id) else self._former_place(listed)
        if former_place is None:
            return listed
        return Tranche(listed.name, self._listed_id(former_place), listed.path, moved=(former_place, place))

    def places_of(self, identity: str) -> list[str]:
        """Return where state.db has that tranche. Halfway through a rename, it is at two places."""
        places = [str(place) for (place,) in self._database.rows("SELECT place FROM tranches WHERE id = ?", identity)]
        return places or ([identity] if self._listed_id(identity) == identity else [])

    def folder_id(self, identity: str) -> str:
        known = self._folders.of(identity)
        return known.folder_id if known else ""

    def is_in_use(self, identity: str) -> bool:
        """Return whether this machine holds anything under that id."""
        tables = ("folders", "versions", "omissions", "owner_notes")
        return any(
            self._database.rows(f"SELECT 1 FROM {table} WHERE tranche = ? LIMIT 1", identity) for table in tables
        )

    def assign(self, place: str, identity: str | None = None) -> None:
        """Put a tranche at a place. With no id given, the place starts clean."""
        identity = identity or f"#{os.urandom(8).hex()}"
        self._database.change("INSERT OR REPLACE INTO tranches VALUES (?, ?)", place, identity)

    def _listed_id(self, place: str) -> str:
        rows = self._database.rows("SELECT id FROM tranches WHERE place = ?", place)
        # A place's first tranche takes the place itself as its id, so that all processes agree on it without a write.
        return str(rows[0][0]) if rows else place

    def _place_in_root(self, real: str) -> str | None:
        folder, file_name = os.path.split(real)
        is_in_root = file_name == NOTES_NAME and os.path.dirname(folder) == real_path(self._root)
        name = os.path.basename(folder)
        return name if is_in_root and name.isascii() else None

    def _former_place(self, newcomer: Tranche) -> str | None:
        """Return where a folder that is new to us has been moved from, if its id is that of one which has gone."""
        folder_id = folder_copy.read(newcomer.folder).id
        for known in self._folders.with_id(folder_id) if folder_id else ():
            places = self.places_of(known.tranche)
            folders = [real_path(str(self.as_listed(place).folder)) for place in places]
            if places and all(not os.path.lexists(it) or it == real_path(str(newcomer.folder)) for it in folders):
                return places[0]
        return None
