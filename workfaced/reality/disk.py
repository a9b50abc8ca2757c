"""Looks at paths outside the root without ever hanging on one.

A `stat` on a mount that does not answer cannot be cancelled. So each look runs on one of a few threads, and a mount
on which a thread is stuck is passed over until that thread comes back.
"""

import os
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from workfaced.files import open_unblocked
from workfaced.timeouts import Timeouts

_THREADS = 8
# A look at local disks takes far less, so it is waited for even on the loop.
_QUICK_SECONDS = 0.01
# Each attempt after the first passes over one more mount.
_ATTEMPTS = 3
_EVERYTHING = "/"

Found = TypeVar("Found")


class NoAnswer(OSError):
    """The path is on a mount that does not answer."""

    def __init__(self, mount: str) -> None:
        self.mount = mount


class Disk:
    """The calls that a look may make. Each raises NoAnswer for a path that is to be passed over."""

    def __init__(self, passed_over: tuple[str, ...] = ()) -> None:
        self.passed_over = passed_over
        # The path of the call that is under way.
        self.current = ""

    def lstat(self, path: str) -> os.stat_result:
        return os.lstat(self._enter(path))

    def stat(self, path: str) -> os.stat_result:
        return os.stat(self._enter(path))

    def can_open(self, folder: str) -> bool:
        try:
            os.close(os.open(self._enter(folder), os.O_RDONLY | os.O_DIRECTORY))
        except (OSError, ValueError):
            return False
        return True

    def names_in(self, folder: str) -> list[str]:
        """List a folder; one that cannot be read is empty."""
        try:
            return os.listdir(self._enter(folder))
        except (OSError, ValueError):
            return []

    def read_end(self, path: str, limit: int) -> str:
        """Return the end of a file; one that cannot be read is empty."""
        try:
            with open_unblocked(self._enter(path)) as file:
                start = max(os.fstat(file.fileno()).st_size - limit, 0)
                return os.pread(file.fileno(), limit, start).decode(errors="replace")
        except (OSError, ValueError):
            return ""

    def readlink(self, path: str) -> str:
        return os.readlink(self._enter(path))

    def read(self, path: str, limit: int = 8192) -> str:
        """Return the start of a file, stripped, or an empty string if it cannot be read."""
        try:
            descriptor = os.open(self._enter(path), os.O_RDONLY | os.O_NONBLOCK)
            try:
                return os.fsdecode(os.read(descriptor, limit)).strip()
            finally:
                os.close(descriptor)
        except (OSError, ValueError):
            return ""

    def _enter(self, path: str) -> str:
        for mount in self.passed_over:
            if _is_under(path, mount):
                raise NoAnswer(mount)
        self.current = path
        return path


class _Look:
    """One attempt at a look. A lock says when it has ended, which is quicker than a future."""

    def __init__(self, work: Callable[[Disk], Any], disk: Disk, deadline: float, attempt: int) -> None:
        self.disk = disk
        self.deadline = deadline
        self.attempt = attempt
        self.is_done = False
        self._work = work
        self._found: Any = None
        self._error: Exception | None = None
        self._running = threading.Lock()
        self._running.acquire()
        self._future: Future[None] | None = None

    def run(self) -> None:
        try:
            self._found = self._work(self.disk)
        except Exception as error:
            self._error = error
        self.is_done = True
        if self._future:
            self._future.set_result(None)
        self._running.release()

    def wait(self, timeouts: Timeouts) -> None:
        """Wait until it has ended or its time is up."""
        if self.is_done or (not self._future and self._running.acquire(timeout=_QUICK_SECONDS)):
            return
        self._future = self._future or Future()
        if not self.is_done:  # asked again, since it may have ended before it could see the future
            timeouts.wait_for(self._future, self.deadline)

    def result(self) -> Any:
        if self._error:
            raise self._error
        return self._found


class PathLooker:
    """Call it from one thread."""

    def __init__(self, timeouts: Timeouts) -> None:
        self._timeouts = timeouts
        self._queue: SimpleQueue[_Look] = SimpleQueue()
        self._threads = 0
        self._unfinished: list[_Look] = []
        self._stuck: list[tuple[str, _Look]] = []
        # By request, and then by what is asked. A request that waits on the loop is run again, and finds its look here.
        self._looks: dict[str, dict[Hashable, _Look]] = {}

    def look(self, request_id: str, question: Hashable, work: Callable[[Disk], Found]) -> Found:
        """Return what `work` finds. It must cope with NoAnswer from any call, and change nothing."""
        looks = self._looks.setdefault(request_id, {})
        if question not in looks:
            looks[question] = self._start(work, (), attempt=1)
        while True:
            look = looks[question]
            look.wait(self._timeouts)
            if look.is_done:
                found: Found = look.result()
                return found
            looks[question] = self._start(work, self._give_up(look), look.attempt + 1)

    def forget(self, request_id: str) -> None:
        self._looks.pop(request_id, None)

    def _start(self, work: Callable[[Disk], Any], passed_over: tuple[str, ...], attempt: int) -> _Look:
        self._stuck = [(mount, look) for mount, look in self._stuck if not look.is_done]
        self._unfinished = [look for look in self._unfinished if not look.is_done]
        deadline = time.monotonic() + self._timeouts.path_seconds / attempt
        if attempt > _ATTEMPTS or len(self._stuck) >= _THREADS:
            look = _Look(work, Disk((_EVERYTHING,)), deadline, attempt)
            look.run()
            return look

        look = _Look(work, Disk((*passed_over, *(mount for mount, _ in self._stuck))), deadline, attempt)
        self._unfinished.append(look)
        if self._threads < min(len(self._unfinished), _THREADS):
            self._threads += 1
            threading.Thread(target=self._serve, name="look", daemon=True).start()
        self._queue.put(look)
        return look

    def _serve(self) -> None:
        while True:
            self._queue.get().run()

    def _give_up(self, look: _Look) -> tuple[str, ...]:
        """Leave a look to its thread, and return what the next attempt is to pass over."""
        passed_over = look.disk.passed_over
        look.disk.passed_over = (_EVERYTHING,)  # so that it ends as soon as its call returns
        if not look.disk.current:  # it is still waiting for a thread
            return passed_over
        mount = _mount_of(look.disk.current)
        self._stuck.append((mount, look))
        return (*passed_over, mount)


def _mount_of(path: str) -> str:
    """Return the mount point that holds a path; or, on the root filesystem, the path itself."""
    import psutil

    mounts = [it.mountpoint for it in psutil.disk_partitions(all=True) if _is_under(path, it.mountpoint)]
    mount = max(mounts, key=len, default="/")
    return path if mount == "/" else mount


def _is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
