"""Each machine's file of the repos and branches that a tranche belongs to, and of how they stood.

Without these we go by dates, so a file that cannot be read is passed over.
"""

import time
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import structs

from workfaced import files
from workfaced.notes.tranche import KnownRepos, LiveStateRecord, Location, MachineRepos, Tranche, is_plain_remote
from workfaced.store.database import Database
from workfaced.store.redacted import Redacted
from workfaced.tranche import folder

# In format 1, all machines wrote this one. It counts as another machine's until one of them takes it over.
_SHARED_NAME = ".workface.repos.json"
_MOST_LOCATIONS = 200
_LONGEST_LINEAGE = 40
LINEAGE_DIGITS = 8


class RepoFiles:
    def __init__(self, root: Path, database: Database) -> None:
        self._root = root
        self._database = database

    def read(self, tranche: Tranche) -> KnownRepos:
        found = self._read_all(tranche)
        own = found.pop(self._own_path(tranche), MachineRepos())
        return KnownRepos(own, tuple(sorted(found.values(), key=lambda it: it.time)))

    def add_location(self, tranche: Tranche, location: Location, home: str) -> None:
        own = self.read(tranche).own
        current = location if location.is_own else own.current
        self._write(
            tranche, structs.replace(own, home=home, locations=_united((*own.locations, location)), current=current)
        )

    def save_live_state(self, tranche: Tranche, record: LiveStateRecord, home: str) -> None:
        self._write(tranche, structs.replace(self.read(tranche).own, home=home, live_state=record))

    def extend_lineage(self, tranche: Tranche, substances: Iterable[str]) -> None:
        own = self.read(tranche).own
        new = tuple(it[:LINEAGE_DIGITS] for it in substances)
        lineage = (*(it for it in own.lineage if it not in new), *new)
        self._write(tranche, structs.replace(own, lineage=lineage[-_LONGEST_LINEAGE:]))

    def private_folder(self, identity: str) -> Path:
        """Return where the file is for notes outside the root, whose folder may be a repo's."""
        return self._database.path.parent / "repos" / identity

    def _is_in_root(self, tranche: Tranche) -> bool:
        return tranche.folder_as_text == f"{self._root}/{tranche.name}"

    def _folder_of(self, tranche: Tranche) -> str:
        return folder.path_of(tranche) if self._is_in_root(tranche) else str(self.private_folder(tranche.id))

    def _own_path(self, tranche: Tranche) -> str:
        return f"{self._folder_of(tranche)}/{self._database.machine}{folder.REPOS_SUFFIX}"

    def _read_all(self, tranche: Tranche) -> dict[str, MachineRepos]:
        ours = self._folder_of(tranche)
        paths = [f"{ours}/{name}" for name in folder.names_in(ours) if name.endswith(folder.REPOS_SUFFIX)]
        found = {}
        for path in (*paths, f"{tranche.folder_as_text}/{_SHARED_NAME}"):
            try:
                found[path] = _decode(files.read_at_most(path, folder.MAX_FILE_BYTES))
            except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                continue
        return found

    def _write(self, tranche: Tranche, own: MachineRepos) -> None:
        """Write this machine's file, and take over the locations in those that have long been silent."""
        own_path = self._own_path(tranche)
        others = self._read_all(tranche)
        if others.pop(own_path, None) == own:
            return
        now = time.time()
        silent = folder.long_silent({path: it.time for path, it in others.items()}, now)
        silent += (path for path in others if path.endswith(f"/{_SHARED_NAME}"))
        taken_over = [others[path] for path in silent]
        own = structs.replace(
            own,
            time=round(now),
            locations=_united(location for it in (*taken_over, own) for location in it.locations),
            live_state=max((it.live_state for it in (own, *taken_over)), key=lambda record: record.time),
        )
        # Redacted text must not come back in a branch's name.
        data = Redacted(self._database, tranche.id).json(msgspec.json.format(msgspec.json.encode(own))) + b"\n"
        if self._is_in_root(tranche):
            folder.write(tranche, Path(own_path).name, data, is_durable=False)
        else:
            Path(own_path).parent.mkdir(parents=True, exist_ok=True)
            files.write_atomically(Path(own_path), data)
        for path in silent:
            Path(path).unlink(missing_ok=True)


def _united(locations: Iterable[Location]) -> tuple[Location, ...]:
    """Keep the last of those that are one place. If the work was ever done there, that stays."""
    by_place: dict[tuple[str, str], Location] = {}
    for location in locations:
        earlier = by_place.pop((location.worktree, location.branch), location)
        by_place[location.worktree, location.branch] = structs.replace(
            location, is_own=location.is_own or earlier.is_own
        )
    return tuple(by_place.values())[-_MOST_LOCATIONS:]


@lru_cache(maxsize=2048)
def _decode(data: bytes) -> MachineRepos:
    """Decode a file, less any remote in which a password may have been left."""

    def cleaned(location: Location) -> Location:
        return location if is_plain_remote(location.remote) else structs.replace(location, remote="")

    found = msgspec.json.decode(data.decode("utf-8-sig"), type=MachineRepos)
    heads = tuple(structs.replace(head, location=cleaned(head.location)) for head in found.live_state.heads)
    live_state = structs.replace(found.live_state, heads=heads)
    return structs.replace(found, locations=tuple(map(cleaned, found.locations)), live_state=live_state)
