"""Writes a tranche's notes: atomically, under its lock, and once for each request."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workfaced import files
from workfaced.errors import Refusal
from workfaced.notes.tranche import Tranche
from workfaced.store.applied_requests import KEEP_SECONDS, Claim
from workfaced.timeouts import Timeouts
from workfaced.tranche.notes_file import require_within_limits
from workfaced.tranche.swap import replace_if_unchanged

LOCK_NAME = ".workface.lock"


class Writer:
    def __init__(self, claim: Claim, timeouts: Timeouts, advice_if_forbidden: str = "") -> None:
        self._claim = claim
        self._timeouts = timeouts
        self._advice_if_forbidden = advice_if_forbidden

    @contextmanager
    def locked(self, tranche: Tranche) -> Iterator[None]:
        """Hold the tranche's lock. Inside the block, a failure to write becomes a Refusal."""
        path = tranche.folder / LOCK_NAME
        try:
            with files.open_lock(path) as lock:
                if not self._timeouts.acquire(lock):
                    raise self._timeouts.timeout_error(f"Nothing was written: another process holds {path}. Try again.")
                yield
        except OSError as error:
            advice = self._advice_if_forbidden if error.errno in (errno.EROFS, errno.EPERM) else ""
            said = f"Could not write in {tranche.folder}: {error.strerror}. The notes are unchanged. {advice}"
            raise Refusal(said.rstrip()) from None

    def replace(self, tranche: Tranche, expected: bytes, data: bytes, mode: int | None = None) -> bool:
        """Write the notes, under the lock. Return False, with nothing written, if they no longer hold `expected`."""
        require_within_limits(data, tranche.path)
        target = Path(tranche.path).resolve()
        staged = files.stage(target, data, os.urandom(8).hex(), mode)
        has_landed = False
        try:
            self._claim.note_staged(staged)
            has_landed = replace_if_unchanged(staged, target, expected)
        finally:
            if has_landed:
                self._claim.note_landed()
            else:
                self._claim.note_unstaged()
            staged.unlink(missing_ok=True)
        files.remove_older(target.parent, f".*{files.STAGED_SUFFIX}", 2 * KEEP_SECONDS)
        return has_landed
