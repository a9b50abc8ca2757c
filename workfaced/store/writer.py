"""Writes a tranche's notes: atomically, under its lock, and once for each request."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from workfaced import files
from workfaced.errors import Refusal, Retry
from workfaced.notes.document import NotText
from workfaced.store.journal import KEEP_SECONDS, Journal, remove_older
from workfaced.store.tranche import MAX_NOTES_BYTES, Tranche

LOCK_NAME = ".workface.lock"


class AlreadyApplied(Exception):
    """This request has been seen before, and its write has landed."""


class Patience(Struct, frozen=True):
    """How long to wait for others. The daemon has little, since all sessions wait with it; the fallback has more."""

    lock_seconds: float
    state_seconds: float
    git_seconds: float
    # Only the fallback has this.
    end_frozen_daemon: Callable[[], None] | None = None

    def exhausted(self, message: str) -> Exception:
        return Refusal(message) if self.end_frozen_daemon else Retry(message)

    def acquire(self, descriptor: int) -> bool:
        if files.acquire(descriptor, self.lock_seconds):
            return True
        if not self.end_frozen_daemon:
            return False
        self.end_frozen_daemon()
        return files.acquire(descriptor, 0.1)


class Writer(Struct, frozen=True):
    journal: Journal
    patience: Patience
    request_id: str
    deadline: float

    @contextmanager
    def locked(self, tranche: Tranche) -> Iterator[None]:
        """Inside the block, a failure to write becomes a Refusal."""
        try:
            with files.open_lock(tranche.folder / LOCK_NAME) as lock:
                if not self.patience.acquire(lock):
                    raise self.patience.exhausted(
                        f"Nothing was written: another process holds {tranche.folder / LOCK_NAME}. Try again."
                    )
                if time.time() > self.deadline:
                    raise Retry("The request has expired.")
                if self.journal.has_landed(self.request_id):
                    raise AlreadyApplied
                yield
        except OSError as error:
            raise Refusal(f"Could not write in {tranche.folder}: {error.strerror}. The notes are unchanged.") from None
        except NotText:
            raise Refusal("Nothing was written: the text holds a NUL character.") from None

    def replace(self, tranche: Tranche, expected: bytes, data: bytes) -> bool:
        """False, with nothing written, if an editor has changed the file from `expected`. Call it under the lock."""
        if len(data) > MAX_NOTES_BYTES:
            raise Refusal(f"Nothing was written: {tranche.path} would pass its limit of 1 MiB. Archive or shorten it.")
        target = Path(tranche.path).resolve()
        staged = files.stage(target, data, self.request_id)
        try:
            self.journal.record(self.request_id, staged)
            # Editors take no lock. Looking again at the last moment saves nearly all of their edits.
            if files.read_or_empty(target) != expected:
                return False
            files.commit(staged, target)
        finally:
            if staged.exists():
                self.journal.retract(self.request_id)
                staged.unlink()
        remove_older(target.parent, f".*{files.STAGED_SUFFIX}", 2 * KEEP_SECONDS)
        return True
