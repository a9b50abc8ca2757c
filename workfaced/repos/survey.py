"""Counts the commits made since the notes were written. Git runs on workers, and only when a HEAD has moved."""

import time
from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

from msgspec import Struct

from workfaced.repos.checkout import Checkout
from workfaced.repos.git import MAX_COMMITS, Commit, Tip, Unknown, read_tip
from workfaced.timeouts import Timeouts

MAX_REPOS = 16
WORKERS = 4
CACHED_REPOS = 64
RETRY_SECONDS = 60

Bases = Mapping[str, tuple[str, str]]


class Repo(Struct, frozen=True):
    checkout: Checkout
    tip: Tip | Unknown
    since: list[Commit]


class Survey(Struct, frozen=True):
    repos: list[Repo]
    not_counted: list[Checkout]
    commits: int
    # Whether there are more than we count; and whether git could not tell for some repo.
    is_capped: bool
    has_unknown: bool


class _Lookup(Struct, frozen=True):
    head_state: object
    started: float
    result: Future[Tip | Unknown]


class Surveyor:
    """Call it from one thread. Workers only fill in futures."""

    def __init__(self, timeouts: Timeouts) -> None:
        self._timeouts = timeouts
        self._workers = ThreadPoolExecutor(WORKERS, thread_name_prefix="git")
        self._lookups: OrderedDict[object, _Lookup] = OrderedDict()

    def warm(self, checkouts: Iterable[Checkout], bases: Bases) -> None:
        for checkout in list(dict.fromkeys(checkouts))[:MAX_REPOS]:
            self._look_up(checkout, bases.get(checkout.path))

    def survey(self, checkouts: Iterable[Checkout], bases: Bases, since: float) -> Survey:
        """Commits are counted from a work tree's base or, where it has none, by their dates."""
        distinct, repos = list(dict.fromkeys(checkouts)), []
        lookups = {checkout: self._look_up(checkout, bases.get(checkout.path)) for checkout in distinct[:MAX_REPOS]}
        for checkout, lookup in lookups.items():
            tip = lookup if isinstance(lookup, Tip) else self._await(lookup)
            commits = tip.commits if isinstance(tip, Tip) else []
            if isinstance(tip, Tip) and not tip.base:
                commits = commits[: bisect_left(commits, -since, key=lambda commit: -commit.time)]
            repos.append(Repo(checkout, tip, commits))
        shas = {commit.sha for repo in repos for commit in repo.since[:MAX_COMMITS]}
        is_capped = len(distinct) > MAX_REPOS or any(len(repo.since) > MAX_COMMITS for repo in repos)
        return Survey(repos, distinct[MAX_REPOS:], len(shas), is_capped, any(isinstance(r.tip, Unknown) for r in repos))

    def _await(self, lookup: _Lookup) -> Tip | Unknown:
        # The wait runs from when git started, so a hanging git delays one request, not each.
        self._timeouts.wait_for(lookup.result, lookup.started + self._timeouts.git_seconds)
        return lookup.result.result() if lookup.result.done() else Unknown("git has not answered yet")

    def _look_up(self, checkout: Checkout, base: tuple[str, str] | None) -> _Lookup | Tip:
        if base and (head := checkout.head()) and head[0] == base[0]:
            return Tip(head[1], head[0], [], base)
        head_state = checkout.head_state()
        lookup = self._lookups.get(key := (checkout, base))
        if lookup is None or _is_stale(lookup, head_state):
            if lookup:
                lookup.result.cancel()
            lookup = _Lookup(head_state, time.monotonic(), self._workers.submit(read_tip, checkout, base))
        self._lookups[key] = lookup
        self._lookups.move_to_end(key)
        if len(self._lookups) > CACHED_REPOS:
            self._lookups.popitem(last=False)[1].result.cancel()
        return lookup


def _is_stale(lookup: _Lookup, head_state: object) -> bool:
    has_failed = lookup.result.done() and isinstance(lookup.result.result(), Unknown)
    return lookup.head_state != head_state or (has_failed and time.monotonic() - lookup.started > RETRY_SECONDS)
