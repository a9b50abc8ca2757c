"""How long to wait for others. The daemon's loop waits for next to nothing, since all sessions would wait with it."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from msgspec import Struct

from workfaced import files
from workfaced.errors import Refusal, Retry


class Reschedule(BaseException):
    """Unwinds a request that the loop is to put aside. It is no failure, so no `except Exception` may catch it."""


class RunInWorker(Reschedule):
    """The worker process is to take the request."""


class RetryWhenReady(Reschedule):
    """Run the request again at a time (by time.monotonic) or when a future is done: those are the arguments.

    With no future it waits for another client: they are all told, and it runs again at each change of state.
    """


class Timeouts(Struct, frozen=True):
    lock_seconds: float
    state_seconds: float
    git_seconds: float
    # Only the loop lacks this.
    end_frozen_daemon: Callable[[], None] | None = None

    @property
    def is_on_loop(self) -> bool:
        return self.end_frozen_daemon is None

    def exhausted(self, message: str) -> Exception:
        return Retry(message) if self.is_on_loop else Refusal(message)

    def leave_loop(self) -> None:
        """Call it before slow work, and before anything has been changed."""
        if self.is_on_loop:
            raise RunInWorker

    def wait_for(self, future: Future[Any], until: float) -> None:
        if not future.done() and (left := until - time.monotonic()) > 0:
            if self.is_on_loop:
                raise RetryWhenReady(until, future)
            wait([future], left)

    def acquire(self, descriptor: int) -> bool:
        is_ours = files.acquire(descriptor, self.lock_seconds)
        if is_ours or not self.end_frozen_daemon:
            return is_ours
        self.end_frozen_daemon()
        return files.acquire(descriptor, 0.1)
