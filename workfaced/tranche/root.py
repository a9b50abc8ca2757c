"""The root: its tranches, and which session is attached to which."""

import difflib
import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from msgspec import structs

from workfaced import files
from workfaced.errors import Refusal
from workfaced.notes.tranche import NOTES_NAME, Tranche
from workfaced.store.database import Database
from workfaced.tranche import format_file, notes_file
from workfaced.tranche.choices import ChoiceStore
from workfaced.tranche.folder import id_of, replace_id
from workfaced.tranche.identity import Identities
from workfaced.tranche.markers import MARKERS, Markers
from workfaced.tranche.notes_file import real_path
from workfaced.tranche.repos import RepoFiles

CONFIG = "config.toml"
_MOST_SUGGESTED = 5
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def is_tranche_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and name.lower() not in (MARKERS, CONFIG)


def tranche_names(root: Path) -> list[str]:
    return [name for name in _listing(root) if is_tranche_name(name) and _may_hold_notes(f"{root}/{name}")]


class Root:
    def __init__(self, path: Path, database: Database) -> None:
        self.path = path
        self.config = path / CONFIG
        self.markers = Markers(path)
        self.repos = RepoFiles(path, database)
        self.identities = Identities(str(path), database, self.repos)
        self._database = database

    def make(self) -> None:
        """Make the root, for its owner alone, if it is missing."""
        os.makedirs(self.path, 0o700, exist_ok=True)

    def make_folder(self, folder: Path) -> None:
        """Make a folder if it is missing. It is as open as the root is, so that whoever was let in there can use it."""
        self.make()
        folder.parent.mkdir(parents=True, exist_ok=True)
        files.make_folder(folder)

    def holds(self, tranche: Tranche) -> bool:
        return tranche.path == f"{self.path}/{tranche.name}/{NOTES_NAME}"

    def names(self) -> list[str]:
        return tranche_names(self.path)

    def suggestion_for(self, name: str) -> str:
        """Return a sentence that offers the tranches which start with a name, or else hold it, or else resemble it."""
        names = self.names()
        typed = name.lower()
        holding = sorted((it for it in names if typed in it.lower()), key=lambda it: not it.lower().startswith(typed))
        found = holding[:_MOST_SUGGESTED] or difflib.get_close_matches(name, names, n=1)
        return f" Did you mean {' or '.join(map(repr, found))}?" if found else ""

    def tranche(self, name: str) -> Tranche:
        """Return the tranche of that name, which need not exist. Raises Refusal if no tranche can have the name."""
        if not is_tranche_name(name):
            raise Refusal(
                f"{name[:80]!r} cannot name a tranche. Use up to 64 ASCII letters, digits, '.', '_' and '-', "
                f"starting with a letter or digit; '{MARKERS}' and '{CONFIG}' are taken."
            )
        return self.at(self.spelling(name))

    def at(self, place: str) -> Tranche:
        """Return the tranche with that name, or with its notes at that absolute path."""
        return self.identities.at(place)

    def spelling(self, name: str) -> str:
        """Return a name as the disk spells it. Where the filesystem ignores case, `Orders` is the tranche `orders`."""
        if not (os.access(f"{self.path}/{name.swapcase()}", os.F_OK) and os.access(f"{self.path}/{name}", os.F_OK)):
            return name
        names = _listing(self.path)
        if name in names:
            return name
        return next((found for found in names if found.lower() == name.lower()), name)

    def by_id(self, identity: str) -> Tranche | None:
        """Return the tranche with that id if its notes are there, even in a folder that has been renamed by hand."""
        found = map(self.at, chain(self.identities.places_of(identity), self._names_with_id(identity)))
        return next((tranche for tranche in found if tranche.id == identity and notes_file.exists(tranche)), None)

    def tranches(self) -> list[Tranche]:
        """List the tranches quickly, as state.db has them, with those whose folder has lost its notes.

        For one that is new, has been moved by hand or is a link, only `at` has the right id.
        """
        ids = self.identities.listed()
        names = filter(is_tranche_name, _listing(self.path))
        listed = (self.identities.as_listed(name, ids.get(name, "")) for name in names)
        has_history = "SELECT 1 FROM versions WHERE tranche = ? LIMIT 1"
        return [
            it for it in listed if _may_hold_notes(f"{self.path}/{it.name}") or self._database.rows(has_history, it.id)
        ]

    def tranches_outside(self) -> list[Tranche]:
        """List those that state.db has outside the root. Their notes may be gone."""
        rows = self._database.rows("SELECT place, id FROM tranches WHERE place >= '/' AND place < '0'")
        return [self.identities.as_listed(place, identity) for place, identity in rows]

    def tranches_with_choices(self) -> list[Tranche]:
        """List those in which something may have been omitted, without reading any other."""
        verified = self._database.rows("SELECT place FROM tranches WHERE id IN (SELECT tranche FROM choices)")
        names = _folders_with(self.path, format_file.NAME)
        places = {*filter(is_tranche_name, names), *(place for (place,) in verified)}
        return [self.at(place) for place in sorted(places)]

    def every_tranche(self, home: str) -> list[Tranche]:
        """Find all that may hold notes: every folder in the root whatever its name, and what lies outside it."""
        names = (name for name in _listing(self.path) if _may_hold_notes(f"{self.path}/{name}"))
        places = [name if is_tranche_name(name) else real_path(f"{self.path}/{name}/{NOTES_NAME}") for name in names]
        places += (place for place, identity in self.identities.listed().items() if self.identities.is_in_use(identity))
        found = [self.at(place) for place in places]
        found += (tranche for tranche, _ in self.attachments(home) if tranche)
        return list({real_path(tranche.path): tranche for tranche in found}.values())

    def attached(self, session: str, home: str) -> Tranche | None:
        """Return the tranche that a session's marker names; its notes may be gone. Raises Refusal for a bad marker."""
        path = self.markers.read(session, home)
        if path is None:
            return None
        name = path.split("/")[-2]
        if is_tranche_name(name):
            ours = self.tranche(name)
            # A path that does not exist here was written under another home.
            if path == ours.path or not os.path.exists(path) or files.is_same_file(path, ours.path):
                return ours if notes_file.exists(ours) else self.by_id(ours.id) or ours
        found = self.at(real_path(path))
        return found if self.holds(found) else structs.replace(found, name=name, path=path)

    def attachments(self, home: str) -> Iterator[tuple[Tranche | None, list[str]]]:
        """Yield sessions in groups, each with its tranche, or with None if its markers cannot be read."""
        for sessions in self.markers.grouped():
            try:
                tranche = self.attached(sessions[0], home)
                if tranche:
                    yield tranche, sessions
            except Refusal:
                yield None, sessions

    def sessions_on(self, tranche: Tranche, home: str) -> list[str]:
        groups = (sessions for its, sessions in self.attachments(home) if its and its.id == tranche.id)
        return list(chain.from_iterable(groups))

    def attach(self, session: str, tranche: Tranche) -> None:
        self.make_folder(self.markers.folder)
        self.markers.write(session, tranche.path)

    def mend(self, tranche: Tranche) -> None:
        """Give a folder this machine's choices, and an id of its own if it has another tranche's."""
        in_folder = id_of(tranche)
        if in_folder != tranche.id and self.identities.places_of(in_folder):
            replace_id(tranche)
        ChoiceStore(self._database, tranche).mend_folder()

    def follow_move(self, identity: str, old_place: str, new_place: str, home: str) -> Tranche:
        """Bring state.db and the markers up to date with a folder that has moved. The old place starts clean."""
        # While both places have its id, a marker with either leads to the notes.
        self.identities.assign(old_place, identity)
        self.identities.assign(new_place, identity)
        moved = self.identities.as_listed(new_place, identity)
        self.markers.repoint(self.sessions_on(moved, home), moved.path)
        self.identities.assign(old_place)
        return moved

    def _names_with_id(self, identity: str) -> Iterator[str]:
        names = filter(is_tranche_name, _listing(self.path)) if self.identities.places_of(identity) else ()
        return (name for name in names if id_of(self.identities.as_listed(name, "")) == identity)


def _may_hold_notes(folder: str) -> bool:
    """Return whether a folder has notes, or might if we could look: it is closed to us, or is a broken link."""
    try:
        os.lstat(f"{folder}/{NOTES_NAME}")
    except OSError as error:
        return isinstance(error, PermissionError) or (os.path.islink(folder) and not os.path.exists(folder))
    return True


def _listing(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except FileNotFoundError:
        return []


def _folders_with(root: Path, file_name: str) -> list[str]:
    names = _listing(root)
    if not names:
        return []
    # From an open folder each look takes half as long, and every hand-over makes one for each tranche.
    descriptor = os.open(root, os.O_RDONLY)
    try:
        return [name for name in names if os.access(f"{name}/{file_name}", os.F_OK, dir_fd=descriptor)]
    finally:
        os.close(descriptor)
