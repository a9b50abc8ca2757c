"""Names a tranche: one long piece of work, with its notes."""

import os
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

NOTES_NAME = "workface.md"


class Tranche(Struct, frozen=True):
    name: str
    # The one in its folder. It stays the same through a rename, and on every machine.
    id: str
    # Of its notes.
    path: str
    # Where its folder has been moved from and to, if state.db has yet to follow.
    moved: tuple[str, str] | None = None

    @property
    def folder(self) -> Path:
        return Path(os.path.dirname(self.path))

    @property
    def folder_as_text(self) -> str:
        """Use it where a request goes through every tranche, since a Path is slow to make."""
        return self.path.rpartition("/")[0]


class Location(Struct, frozen=True, omit_defaults=True):
    """Where a tranche's notes are written from. Outside git, `repo` is the folder itself and there is no branch."""

    worktree: str
    repo: str
    branch: str
    # What the repo is known by in any folder and on any machine, where that has been looked up.
    remote: str = ""
    roots: tuple[str, ...] = ()
    # Whether the work itself is done here, and not only logged in passing.
    is_own: bool = False


class RecordedHead(Struct, frozen=True):
    location: Location
    sha: Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}\Z")]


class LiveStateRecord(Struct, frozen=True):
    """When the live state with that digest was written, and where each HEAD stood then."""

    digest: str = ""
    time: Annotated[float, Meta(ge=0, le=1e11)] = 0
    heads: tuple[RecordedHead, ...] = ()


class MachineRepos(Struct, frozen=True):
    """What one machine has recorded of a tranche's repos, so that it holds in another clone and on another machine."""

    # When it was last written, and the home folder of whoever wrote the paths below.
    time: float = 0
    home: str = ""
    locations: tuple[Location, ...] = ()
    # Where the live state was last written from.
    current: Location | None = None
    live_state: LiveStateRecord = LiveStateRecord()
    # The starts of the digests of the substance that it has edited and written, the oldest first.
    lineage: tuple[str, ...] = ()


class KnownRepos(Struct, frozen=True):
    """What all machines have recorded."""

    own: MachineRepos = MachineRepos()
    others: tuple[MachineRepos, ...] = ()

    @property
    def machines(self) -> tuple[MachineRepos, ...]:
        return (*self.others, self.own)

    @property
    def locations(self) -> list[Location]:
        return [location for machine in self.machines for location in machine.locations]

    @property
    def latest_location(self) -> Location | None:
        """Return where the live state was last written from: here or, failing that, on any machine."""
        return next((it.current for it in reversed(self.machines) if it.current), None)

    def record_of(self, live_state: str) -> LiveStateRecord | None:
        """Return the latest record of the live state with that digest."""
        records = (it.live_state for it in self.machines if it.live_state.digest == live_state)
        return max(records, key=lambda record: record.time, default=None)


def is_plain_remote(remote: str) -> bool:
    """Return whether it is a host and a path, or a folder, with none of the signs that set a password off."""
    return remote.isprintable() and not any(sign in remote for sign in "@:=?#;")
