"""Which tranche the notes at a place belong to, though their folder be renamed by hand or reached through a link.

A tranche has one id, the one in its folder. state.db only remembers at which *place* it last saw that: a name in the
root, or the path of notes outside it. A folder with no id gets one at our first write to it.
"""

import os
from contextlib import suppress

from workfaced.errors import Refusal
from workfaced.notes.document import digest_of
from workfaced.notes.tranche import NOTES_NAME, Tranche
from workfaced.store import schema
from workfaced.store.database import Database
from workfaced.store.redacted import Redacted
from workfaced.tranche import folder
from workfaced.tranche.notes_file import real_path
from workfaced.tranche.repos import RepoFiles


class Identities:
    def __init__(self, root: str, database: Database, repos: RepoFiles) -> None:
        self._root = root
        self._database = database
        self._repos = repos

    def listed(self) -> dict[str, str]:
        """Return the id at each place that state.db has."""
        return dict(self._database.rows("SELECT place, id FROM tranches"))

    def as_listed(self, place: str, identity: str) -> Tranche:
        if place.startswith("/"):
            return Tranche(os.path.basename(os.path.dirname(place)), identity, place)
        return Tranche(place, identity, f"{self._root}/{place}/{NOTES_NAME}")

    def at(self, place: str) -> Tranche:
        """Return the tranche at a place: the one listed there, else the one it links to, else its folder's."""
        rows = self._database.rows("SELECT id, real_path FROM tranches WHERE place = ?", place)
        identity, known_path = rows[0] if rows else (self._first_id(place), "")
        listed = self.as_listed(place, identity)
        if known_path == listed.path:
            return listed
        real = real_path(listed.path)
        if known_path == real:
            return listed
        own_place = self._place_in_root(real)
        if own_place not in (None, place):
            return self.at(str(own_place))  # a link to a tranche is that tranche
        for its_place, twin in self._database.rows("SELECT place, id FROM tranches WHERE real_path = ?", real):
            if real_path(self.as_listed(its_place, twin).path) == real:
                return self.as_listed(place, twin)
        in_folder = "" if self.is_in_use(listed.id) else folder.id_of(listed)
        if not in_folder or in_folder == listed.id or self.is_anothers(in_folder, listed):
            return listed
        former_places = self.places_of(in_folder)
        return Tranche(listed.name, in_folder, listed.path, (former_places[0], place) if former_places else None)

    def places_of(self, identity: str) -> list[str]:
        """Return where state.db has that tranche. Halfway through a rename, it is at two places."""
        return [str(place) for (place,) in self._database.rows("SELECT place FROM tranches WHERE id = ?", identity)]

    def is_anothers(self, identity: str, tranche: Tranche) -> bool:
        """Return whether a folder that is still there has that id here, as when the tranche's is a copy of it."""
        folders = (real_path(str(self.as_listed(place, identity).folder)) for place in self.places_of(identity))
        return any(os.path.lexists(it) and it != real_path(str(tranche.folder)) for it in folders)

    def is_recorded(self, tranche: Tranche) -> bool:
        sql = "SELECT 1 FROM tranches WHERE id = ? AND real_path = ?"
        return bool(
            self._database.rows(sql, tranche.id, tranche.path)
            or self._database.rows(sql, tranche.id, real_path(tranche.path))
        )

    def has_first_id(self, tranche: Tranche) -> bool:
        """Return whether its folder had no id when this machine first saw it."""
        return tranche.id == self._first_id(tranche.name)

    def is_in_use(self, identity: str) -> bool:
        """Return whether this machine holds anything under that id."""
        tables = ("versions", "choices")
        return any(
            self._database.rows(f"SELECT 1 FROM {table} WHERE tranche = ? LIMIT 1", identity) for table in tables
        )

    def record(self, tranche: Tranche) -> None:
        """Remember where a tranche is, unless its place has been given to another since it was read."""
        is_in_root = tranche.path == self.as_listed(tranche.name, "").path
        place = tranche.name if is_in_root else real_path(tranche.path)
        if os.path.lexists(tranche.path) and self.at(place).id == tranche.id:
            self.assign(place, tranche.id, real_path(tranche.path))

    def assign(self, place: str, identity: str | None = None, real: str = "") -> None:
        """Put a tranche at a place. With no id given, the place starts clean."""
        values = (place, identity or folder.new_id(), real)
        self._database.change("INSERT OR REPLACE INTO tranches VALUES (?, ?, ?, NULL)", *values)

    def expect_id(self, identity: str, next_id: str) -> None:
        """Have a tranche take the id that has turned up in its folder. That waits until no request is using the old."""
        self._database.change("UPDATE tranches SET next_id = ? WHERE id = ?", next_id, identity)

    def take_new_ids(self) -> None:
        database = self._database
        waiting = dict(database.rows("SELECT id, next_id FROM tranches WHERE next_id IS NOT NULL"))
        if not waiting or database.problem:
            return
        with suppress(Refusal), database.transaction():  # the next request tries again
            for old, new in waiting.items():
                if not folder.is_id(new) or self.places_of(new):
                    new = old if folder.is_id(old) else folder.new_id()
                self._change_id(old, new)

    def _change_id(self, old: str, new: str) -> None:
        change = self._database.change
        change("UPDATE tranches SET id = ?, next_id = NULL WHERE id = ?", new, old)
        if new == old:
            return
        key = """'"tranche":' || json_quote"""
        pins = f"CAST(replace(CAST(value AS TEXT), {key}(?1), {key}(?2)) AS BLOB)"
        change(f"UPDATE session_fields SET value = {pins} WHERE field = 'pins' AND tranche = ?1", old, new)
        for table in (*schema.TABLES_OF_A_TRANCHE, "attachments"):
            change(f"UPDATE OR REPLACE {table} SET tranche = ? WHERE tranche = ?", new, old)
        Redacted(self._database, old).pass_on_to(new)
        if folder.is_id(old):
            with suppress(OSError):
                self._repos.private_folder(old).rename(self._repos.private_folder(new))

    def _first_id(self, place: str) -> str:
        """Return the id for a place that we have never seen. All our processes agree on it without a write."""
        return digest_of(f"{self._database.machine} {place}".encode(errors="replace"))

    def _place_in_root(self, real: str) -> str | None:
        above, file_name = os.path.split(real)
        is_in_root = file_name == NOTES_NAME and os.path.dirname(above) == real_path(self._root)
        name = os.path.basename(above)
        return name if is_in_root and name.isascii() else None
