"""A session's time on a tranche, or on none. Whether it is attached now, only its marker says."""

from typing import Literal

from msgspec import Struct

# It was started here or attached by the owner; its branches have been merged or deleted.
Flag = Literal["known here", "branch ended"]
# For `reported_at`: what it said last was kept from a session in another host, and is still owed.
WITHHELD = -1


class Attachment(Struct, frozen=True):
    session: str
    # Empty for none.
    tranche: str
    host: str
    transcript: str
    pid: int
    # When its host's process last took it up, and when that ended.
    since: float
    until: float | None = None
    # When another session last heard where this one left off.
    reported_at: float = 0
    # As of its last hand-over.
    worktree: str = ""
    # The stretch of the conversation that belongs to the tranche. It has no end while the session stays attached.
    covers_from: float = 0
    covers_until: float | None = None
    # What its host calls it, if anything.
    name: str = ""
    # 1 if it is known to have run with nobody at a prompt.
    is_headless: int = 0

    def covers(self, time: float) -> bool:
        return self.covers_from <= time and (self.covers_until is None or time < self.covers_until)
