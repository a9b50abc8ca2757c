"""A second process for slow requests. A thread would not do: it would hold the interpreter's lock against the loop."""

import marshal
import select
import subprocess
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

import psutil

from workface_client.places import Places
from workface_client.recovery import child_command
from workface_client.transport import LONGEST_WORK_SECONDS, RETRY
from workfaced.handler import Reply
from workfaced.session.effects import unpack

# A worker that uses no processor time for this long is stalled. None of its waits lasts as long.
_STALLED_SECONDS = 4
_LAST_SECONDS = 1


class Worker:
    """It is started when needed, and leaves by itself when idle or when we have gone."""

    def __init__(self, places: Places) -> None:
        self._command = [*child_command("workfaced.daemon.fallback", places), "--worker"]
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="worker")
        self._process: subprocess.Popen[bytes] | None = None
        self._last: Future[Reply] | None = None

    @property
    def is_busy(self) -> bool:
        return self._last is not None and not self._last.done()

    def submit(self, envelope: bytes, body: bytes) -> Future[Reply]:
        self._last = self._thread.submit(self._exchange, envelope, body)
        return self._last

    def end(self) -> None:
        """Give a request that is under way a moment to finish. An idle worker leaves by itself when we have gone."""
        if self._last and wait([self._last], _LAST_SECONDS).not_done and self._process:
            self._process.kill()

    def _exchange(self, envelope: bytes, body: bytes) -> Reply:
        """Have the request answered once. If that fails, only its client knows whether it is still wanted."""
        with suppress(OSError, EOFError, ValueError, psutil.Error):
            if not self._process or self._process.poll() is not None:
                self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            assert self._process.stdin and self._process.stdout
            marshal.dump((envelope, body), self._process.stdin)
            self._process.stdin.flush()
            if _answers(self._process):
                status, reply, on_delivery, announces_change = marshal.load(self._process.stdout)
                return Reply(status, reply, unpack(on_delivery), announces_change)
        if self._process:
            self._process.kill()
        self._process = None
        return Reply(RETRY, b"The daemon's worker did not answer.")


def _answers(process: "subprocess.Popen[bytes]") -> bool:
    """Wait for the worker's answer for as long as it is seen to work."""
    assert process.stdout
    deadline = time.monotonic() + LONGEST_WORK_SECONDS
    used = psutil.Process(process.pid).cpu_times()
    while not select.select([process.stdout], [], [], _STALLED_SECONDS)[0]:
        used_before = used
        used = psutil.Process(process.pid).cpu_times()
        if used == used_before or time.monotonic() > deadline:
            return False
    return True
