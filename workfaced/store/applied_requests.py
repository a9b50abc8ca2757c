"""Lets a write land once, and never after its client has been told that it did not.

A client that gives up on the daemon sends the same request to its fallback. So whoever is to run a request first locks
a file named after its id, and notes in it how far the write has come. They are files and not rows, so that this holds
even while state.db is unusable.
"""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workfaced import files
from workfaced.errors import Refusal
from workfaced.timeouts import Timeouts

KEEP_SECONDS = 600
# How long a request that another of our processes is still working on is waited for. A client waits 20 s in all.
_RIVAL_SECONDS = 12
# Each line of a file is one of these words, with its details.
_CLAIMED = b"claimed"
_STAGED = b"staged"
_UNSTAGED = b"unstaged"
_LANDED = b"landed"
_REFUSED = b"refused"


class Claim:
    """The sole right to run one request. With no descriptor it keeps no record."""

    def __init__(self, descriptor: int | None = None) -> None:
        self._descriptor = descriptor
        steps = _recorded_progress(descriptor) if descriptor is not None else []
        progress = [(word, details) for word, details in steps if word != _CLAIMED]
        word, details = progress[-1] if progress else (b"", b"")
        self.was_refused = word == _REFUSED
        self.has_landed = word == _LANDED or (word == _STAGED and _staged_file_was_renamed(details))

    def note_staged(self, staged: Path) -> None:
        """Count the request as landed from the instant that this file leaves its place, crash or not."""
        self._note(_STAGED, b"%d %s" % (staged.stat().st_ino, bytes(staged).hex().encode()))

    def note_unstaged(self) -> None:
        self._note(_UNSTAGED)

    def note_landed(self) -> None:
        self._note(_LANDED)

    def note_refused(self) -> None:
        """Keep a process that got the same request earlier, and has been stalled since, from running it."""
        self._note(_REFUSED)

    def note_claimed(self) -> None:
        self._note(_CLAIMED, b"%d" % os.getpid())

    def _note(self, word: bytes, details: bytes = b"") -> None:
        if self._descriptor is not None:
            with suppress(OSError):  # a full disk, on which the write itself will fail too
                os.write(self._descriptor, b"%s %s\n" % (word, details))


class AppliedRequests:
    def __init__(self, local: Path, timeouts: Timeouts) -> None:
        self._folder = local / "applied"
        self._timeouts = timeouts
        self._pruned_at = -float(KEEP_SECONDS)

    @contextmanager
    def claim(self, request_id: str) -> Iterator[Claim]:
        path = self._folder / request_id
        descriptor = self._open(path)
        if descriptor is None:
            # No daemon can run where this fails, so the request cannot arrive twice.
            yield Claim()
            return
        try:
            if not files.acquire(descriptor, 0):
                self._take_over(descriptor, path)
            claim = Claim(descriptor)
            claim.note_claimed()
            yield claim
        finally:
            os.close(descriptor)

    def prune(self) -> None:
        if time.monotonic() - self._pruned_at > KEEP_SECONDS:
            self._pruned_at = time.monotonic()
            files.remove_older(self._folder, "*", KEEP_SECONDS)

    def _open(self, path: Path) -> int | None:
        with suppress(OSError):
            if not os.path.isdir(self._folder):
                self._folder.mkdir(0o700, exist_ok=True)
            return os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        return None

    def _take_over(self, descriptor: int, path: Path) -> None:
        """Wait for the process that is running the request, and end it if it has stopped or takes too long."""
        import psutil

        if self._timeouts.is_on_loop:
            raise self._timeouts.timeout_error("Another process is running this request.")
        deadline = time.monotonic() + _RIVAL_SECONDS
        while not files.acquire(descriptor, 0.2):
            is_late = time.monotonic() > deadline
            with suppress(psutil.Error, ValueError, IndexError):
                rival = psutil.Process(
                    int([details for word, details in _recorded_progress(descriptor) if word == _CLAIMED][-1])
                )
                # A pid proves nothing until its process is seen to have the file open.
                is_ours = any(file.path == os.path.realpath(path) for file in rival.open_files())
                if is_ours and rival.pid != os.getpid() and (is_late or rival.status() == psutil.STATUS_STOPPED):
                    rival.send_signal(signal.SIGKILL)
            if is_late and not files.acquire(descriptor, 1):
                raise Refusal("Another process is still running this request, and may yet finish it.")


def _recorded_progress(descriptor: int) -> list[tuple[bytes, bytes]]:
    lines = os.pread(descriptor, 1 << 16, 0).splitlines()
    return [(word, details) for word, _, details in (line.partition(b" ") for line in lines)]


def _staged_file_was_renamed(details: bytes) -> bool:
    inode, _, path = details.partition(b" ")
    try:
        return os.stat(bytes.fromhex(path.decode())).st_ino != int(inode)
    except FileNotFoundError:
        return True
    except (OSError, ValueError):
        return False
