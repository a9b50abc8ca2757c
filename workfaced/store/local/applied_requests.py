"""Which requests have been applied. A client that gave up on the daemon sends its fallback the same request."""

import os
import time
from contextlib import suppress
from pathlib import Path

from workfaced.files import read_or_empty

KEEP_SECONDS = 600


class AppliedRequests:
    """A file for each request, and not a table, so that a write lands once even while state.db is unusable."""

    def __init__(self, local: Path) -> None:
        self._folder = local / "applied"
        self._pruned_at = 0.0

    def has_landed(self, request_id: str) -> bool:
        entry = self._folder / request_id
        if not os.path.exists(entry):
            return False
        inode, _, staged = read_or_empty(entry).partition(b" ")
        with suppress(OSError):
            return b"%d" % os.stat(staged).st_ino != inode
        return True

    def record(self, request_id: str, staged: Path | None = None) -> None:
        """With `staged`, the request counts as landed from the instant that file leaves its place, crash or not."""
        # Where this fails no daemon can run either, so the request cannot arrive twice.
        with suppress(OSError):
            self._folder.mkdir(0o700, exist_ok=True)
            draft = self._folder / f".{request_id}"
            draft.write_bytes(b"%d %s" % (staged.stat().st_ino, bytes(staged)) if staged else b"")
            draft.replace(self._folder / request_id)

    def retract(self, request_id: str) -> None:
        with suppress(OSError):
            (self._folder / request_id).unlink()

    def prune(self) -> None:
        now = time.time()
        if now - self._pruned_at > KEEP_SECONDS:
            self._pruned_at = now
            remove_older(self._folder, "*", KEEP_SECONDS)


def remove_older(folder: Path, pattern: str, seconds: float) -> None:
    for path in folder.glob(pattern):
        with suppress(OSError):
            if time.time() - path.stat().st_ctime > seconds:
                path.unlink()
