"""How long to wait for others. The daemon's loop waits for next to nothing, since all sessions would wait with it."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any

from workfaced import files
from workfaced.errors import Refusal, Retry


class Reschedule(BaseException):
    """Unwinds a request that the loop is to put aside. It is no failure, so no `except Exception` may catch it."""


class RunInWorker(Reschedule):
    pass


class RetryWhenReady(Reschedule):
    """Run the request again at `until` (by time.monotonic), or when the future is done.

    With no future it waits for another client: they are all told, and it runs again at each change of state.
    """

    def __init__(self, until: float, future: Future[Any] | None) -> None:
        self.until = until
        self.future = future


@dataclass
class Timeouts:
    lock_seconds: float
    database_seconds: float
    git_seconds: float
    # For a look at paths outside the root.
    path_seconds: float = 1
    # Only the daemon's loop lacks this.
    end_frozen_daemon: Callable[[], None] | None = None
    _has_written: bool = False

    def begin_request(self) -> None:
        self._has_written = False

    def note_write(self) -> None:
        """Keep the present request from being run again. An edit of the notes and `commit_now` call it."""
        self._has_written = True

    @property
    def has_written(self) -> bool:
        return self._has_written

    @property
    def is_on_loop(self) -> bool:
        return self.end_frozen_daemon is None

    @property
    def can_reschedule(self) -> bool:
        return self.is_on_loop and not self.has_written

    def timeout_error(self, message: str) -> Exception:
        """Return what to raise when a wait has run out: the client's fallback can wait longer than the loop."""
        return Retry(message) if self.can_reschedule else Refusal(message)

    def leave_loop(self) -> None:
        """Move the request to the worker, if it is on the loop. Call it before slow work."""
        if self.can_reschedule:
            raise RunInWorker

    def wait_for(self, future: Future[Any], until: float) -> None:
        """Wait for a future until a time. On the loop the request is put aside meanwhile, unless it has written."""
        left = until - time.monotonic()
        if future.done() or left <= 0:
            return
        if self.can_reschedule:
            raise RetryWhenReady(until, future)
        wait([future], left)

    def acquire(self, descriptor: int) -> bool:
        """Take a file's lock, from our own daemon too if that is frozen. Return whether we have it."""
        if files.acquire(descriptor, self.lock_seconds):
            return True
        if not self.end_frozen_daemon:
            return False
        self.end_frozen_daemon()
        return files.acquire(descriptor, 0.1)
