"""A tranche in a list, with its sessions."""

import os
from collections.abc import Sequence
from typing import Literal, get_args

from msgspec import Struct

from workfaced.notes.text import as_read

# In the order in which sessions are listed.
Status = Literal["waiting", "working", "idle", "unknown", "ended"]
_ORDER = get_args(Status)


class SessionSummary(Struct, frozen=True):
    id: str
    name: str
    status: Status
    host: str
    folder: str = ""

    @property
    def status_in_words(self) -> str:
        return "waiting for you" if self.status == "waiting" else self.status

    @property
    def place_in_list(self) -> int:
        return _ORDER.index(self.status)


class Overview(Struct, frozen=True, gc=False):
    tranche: str
    lines: int | None
    age_seconds: int | None
    sessions: Sequence[SessionSummary]
    problem: str
    goal: str
    repo: str
    branch: str
    done: bool
    worktree: str = ""
    # How many more sessions there are than `sessions` has. Only an agent's list leaves any out.
    more_sessions: int = 0
    # Whether it has a remote, and changes that have not been sent there.
    unsent: bool = False

    @property
    def where(self) -> str:
        repo = os.path.basename(self.repo)
        if self.worktree not in ("", self.repo):
            repo += f" (worktree {os.path.basename(self.worktree)})"
        return f"{repo} on {self.branch}" if self.branch else repo

    @property
    def is_waiting(self) -> bool:
        return any(session.status == "waiting" for session in self.sessions)

    def matches(self, words: list[str]) -> bool:
        if not words:
            return True
        folders = f"{os.path.basename(self.repo)} {os.path.basename(self.worktree)}"
        text = as_read(f"{self.tranche} {self.goal} {folders} {self.branch}")
        return all(word in text for word in words)
