"""Names a tranche: one long piece of work, with its notes."""

import os
from pathlib import Path

from msgspec import Struct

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


class Location(Struct, frozen=True):
    """Where a tranche's notes are written from. Outside git, `repo` is the folder itself and there is no branch."""

    worktree: str
    repo: str
    branch: str
