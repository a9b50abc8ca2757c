"""Names a tranche: one long piece of work, with its notes."""

import os
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

NOTES_NAME = "workface.md"


class Tranche(Struct, frozen=True):
    name: str
    # What state.db knows it by. It stays the same through a rename.
    id: str
    # Of its notes.
    path: str
    # Where its folder has been moved from and to, if state.db has yet to follow.
    moved: tuple[str, str] | None = None

    @property
    def folder(self) -> Path:
        return Path(os.path.dirname(self.path))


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


class Whereabouts(Struct, frozen=True):
    """What a tranche's folder says of its repos, so that it holds in another clone and on another machine."""

    format: int = 1
    # That of whoever wrote the paths below.
    home: str = ""
    locations: tuple[Location, ...] = ()
    live_state: LiveStateRecord = LiveStateRecord()
