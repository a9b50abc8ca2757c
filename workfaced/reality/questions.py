"""Asks git for a work tree's status, and other things, on the threads that all of our git shares."""

import time
from collections.abc import Callable, Hashable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from workfaced.reality.checkout import Checkout, Head
from workfaced.reality.git import read_roots
from workfaced.reality.working_tree import read_working_tree
from workfaced.session.facts import WorkingTree
from workfaced.timeouts import Timeouts

_MOST_REMEMBERED = 64
Answer = TypeVar("Answer")


@dataclass
class _Status:
    head: Head
    started: float
    result: Future[WorkingTree]
    # Until when a compaction may take it, if it was started ahead of one.
    usable_until: float
    # A request that waits on the loop is run again, and must find the same answer.
    requests: set[str] = field(default_factory=set)


class GitQuestions:
    """Call it from one thread."""

    def __init__(self, threads: Executor, timeouts: Timeouts) -> None:
        self._threads = threads
        self._timeouts = timeouts
        self._statuses: dict[str, _Status] = {}
        self._answers: dict[Hashable, tuple[float, Future[Any]]] = {}

    def start_status_ahead(self, checkout: Checkout, head: Head, seconds: float) -> None:
        """Start git now, for a compaction that will ask within that time."""
        status = self._statuses.get(checkout.path)
        if not status or status.result.done():
            status = self._start(checkout, head)
        status.usable_until = time.monotonic() + seconds

    def start_status(
        self, checkout: Checkout, head: Head, request: str, is_compaction: bool, max_age: float = 0
    ) -> None:
        """Start git, unless there is an answer for that HEAD from within `max_age` seconds."""
        status = self._statuses.get(checkout.path)
        if status and status.head == head and time.monotonic() - status.started < max_age:
            return
        is_ahead = status and is_compaction and time.monotonic() < status.usable_until
        if not (status and (is_ahead or request in status.requests or not status.result.done())):
            status = self._start(checkout, head)
        status.requests.add(request)
        if is_compaction:
            status.usable_until = 0

    def status(self, checkout: Checkout, head: Head) -> WorkingTree:
        """Return what `start_status` has asked, or that it is late."""
        status = self._statuses[checkout.path]
        self._timeouts.wait_for(status.result, status.started + self._timeouts.git_seconds)
        if status.result.done():
            return status.result.result()
        return WorkingTree(checkout.path, head.branch, head.sha, why_unchecked="git has not answered yet")

    def roots(self, worktree: str, repo_signature: Hashable) -> tuple[str, ...]:
        """Return a repo's first commits, or none if git is late. They are read once for each signature."""
        return self.ask(repo_signature, partial(read_roots, worktree)) or ()

    def ask(self, question: Hashable, work: Callable[[], Answer], seconds: float = 0) -> Answer | None:
        """Return what `work` returns, or None if it is late. It runs once for each `question`."""
        if len(self._answers) > _MOST_REMEMBERED:
            self._answers.clear()
        if question not in self._answers:
            self._answers[question] = (time.monotonic(), self._threads.submit(work))
        started, result = self._answers[question]
        self._timeouts.wait_for(result, started + (seconds or self._timeouts.git_seconds))
        return result.result() if result.done() else None

    def _start(self, checkout: Checkout, head: Head) -> _Status:
        self._statuses.pop(checkout.path, None)
        if len(self._statuses) >= _MOST_REMEMBERED:
            del self._statuses[next(iter(self._statuses))]
        result = self._threads.submit(read_working_tree, checkout, head)
        self._statuses[checkout.path] = _Status(head, time.monotonic(), result, usable_until=0)
        return self._statuses[checkout.path]
