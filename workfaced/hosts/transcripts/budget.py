"""How long one reading may take, and how much of it may be done on the daemon's loop."""

import time

from workfaced.timeouts import Timeouts

_MOST_BYTES_ON_THE_LOOP = 1 << 21


class OutOfTime(Exception):
    pass


class Budget:
    def __init__(self, timeouts: Timeouts, seconds: float = 1) -> None:
        self._timeouts = timeouts
        self._deadline = time.monotonic() + seconds
        self._spent_bytes = 0

    def spend(self, size: int) -> None:
        """Account for bytes that are about to be read. Raises OutOfTime, or moves the request to the worker."""
        self._spent_bytes += size
        if self._spent_bytes > _MOST_BYTES_ON_THE_LOOP:
            self._timeouts.leave_loop()
        if time.monotonic() > self._deadline:
            raise OutOfTime
