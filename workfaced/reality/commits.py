"""Counts the commits made since the notes were written. Git runs on threads, and only when a HEAD has moved."""

import time
from collections import OrderedDict
from collections.abc import Hashable
from concurrent.futures import Executor, Future

from msgspec import Struct

from workfaced.reality.checkout import Checkout, Head
from workfaced.reality.git import MAX_COMMITS, Commit, Tip, Unknown, read_tip
from workfaced.reality.observation import MAX_REPOS, Observation
from workfaced.session.facts import CommitCount
from workfaced.timeouts import Timeouts

_CACHED_REPOS = 64
_RETRY_SECONDS = 60


class Repo(Struct, frozen=True):
    checkout: Checkout
    tip: Tip | Unknown
    # Its commits since the notes, the newest first.
    new_commits: list[Commit]


class _Lookup(Struct, frozen=True):
    head_signature: Hashable
    started: float
    result: Future[Tip | Unknown]


def total(repos: list[Repo], observation: Observation) -> CommitCount:
    """Count the repos' new commits. Worktrees share commits, and each counts once."""
    shas = {commit.sha for repo in repos for commit in repo.new_commits[:MAX_COMMITS]}
    is_capped = len(observation.heads) > MAX_REPOS or any(len(repo.new_commits) > MAX_COMMITS for repo in repos)
    kept = observation.baseline.kept.get(observation.own_checkout.path) if observation.own_checkout else None
    return CommitCount(
        len(shas),
        is_capped,
        has_unknown=any(isinstance(it.tip, Unknown) or it.tip.lacked or it.tip.is_cut_off for it in repos),
        own_live_state_at=kept.time if kept else None,
    )


class CommitCounter:
    """Call it from one thread. The others only fill in futures."""

    def __init__(self, threads: Executor, timeouts: Timeouts) -> None:
        self._timeouts = timeouts
        self._threads = threads
        self._lookups: OrderedDict[Hashable, _Lookup] = OrderedDict()

    def start(self, observation: Observation) -> dict[Checkout, _Lookup | Tip | Unknown]:
        """Start git for each work tree whose HEAD has moved, and do not wait for it."""
        counted = list(observation.heads.items())[:MAX_REPOS]
        return {it: self._look_up(it, head, observation.start_of(it).head) for it, head in counted}

    def repos(self, observation: Observation) -> list[Repo]:
        """Find each work tree's commits: since its HEAD in the baseline or, where that has none, by their dates."""
        repos = []
        for checkout, lookup in self.start(observation).items():
            tip = self._await(lookup) if isinstance(lookup, _Lookup) else lookup
            if isinstance(tip, Unknown):
                repos.append(Repo(checkout, tip, []))
            else:
                repos.append(
                    Repo(
                        checkout,
                        tip,
                        tip.commits if tip.base else tip.commits_after(observation.start_of(checkout).time),
                    )
                )
        return repos

    def _await(self, lookup: _Lookup) -> Tip | Unknown:
        # The wait runs from when git started, so a hanging git delays one request, not each.
        self._timeouts.wait_for(lookup.result, lookup.started + self._timeouts.git_seconds)
        return lookup.result.result() if lookup.result.done() else Unknown("git has not answered yet")

    def _look_up(self, checkout: Checkout, head: Head, base: tuple[str, str] | None) -> _Lookup | Tip | Unknown:
        if checkout.problem:
            return Unknown(checkout.problem)
        if base and head.sha == base[0]:
            return Tip(head.branch, head.sha, [], base)

        key = (checkout, base)
        lookup = self._lookups.get(key)
        if lookup is None or _is_stale(lookup, head):
            if lookup:
                lookup.result.cancel()
            lookup = _Lookup(head.signature, time.monotonic(), self._threads.submit(read_tip, checkout, head, base))
        self._lookups[key] = lookup
        self._lookups.move_to_end(key)
        if len(self._lookups) > _CACHED_REPOS:
            _, oldest = self._lookups.popitem(last=False)
            oldest.result.cancel()
        return lookup


def _is_stale(lookup: _Lookup, head: Head) -> bool:
    has_failed = lookup.result.done() and isinstance(lookup.result.result(), Unknown)
    return lookup.head_signature != head.signature or (
        has_failed and time.monotonic() - lookup.started > _RETRY_SECONDS
    )
