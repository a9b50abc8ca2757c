"""Puts log entries in order of age.

Stamps carry no time zone, so a later entry can have an earlier stamp. Two stamps decide an order only if they are
further apart than any two zones; otherwise the entries' places in the file do.
"""

import heapq
from collections.abc import Sequence
from datetime import date
from itertools import pairwise

_WIDEST_ZONE_GAP_MINUTES = 26 * 60
_MINUTES_A_DAY = 24 * 60
# Writers in a few time zones explain a few stamps that go back, but not a run of this many.
_FALLS_THAT_ZONES_CANNOT_EXPLAIN = 4


def runs_newest_first(stamps: Sequence[str]) -> bool | None:
    """Return whether entries with these stamps were added at the top, or None if the stamps do not tell."""
    times = [_minutes(stamp) for stamp in stamps]
    balance = 0
    compared_with = times[0] if times else 0
    for time in times:
        if abs(time - compared_with) > _WIDEST_ZONE_GAP_MINUTES:
            balance += 1 if time < compared_with else -1
            compared_with = time
    if balance:
        return balance > 0

    falls = sum(later < earlier for earlier, later in pairwise(times))
    rises = sum(later > earlier for earlier, later in pairwise(times))
    return True if falls >= _FALLS_THAT_ZONES_CANNOT_EXPLAIN * max(rises, 1) else None


def oldest_first(stamps: Sequence[str]) -> list[int]:
    """Return the indexes of `stamps`, which are given in the order of writing, from the oldest entry to the newest."""
    times = [_minutes(stamp) for stamp in stamps]
    by_time = sorted(range(len(times)), key=times.__getitem__)
    order: list[int] = []
    placed: set[int] = set()
    # The entries that could be the oldest of those left. Of these, the one that was written first is.
    candidates: list[int] = []
    next_candidate = 0
    for earliest in by_time:
        while next_candidate < len(times) and (
            times[by_time[next_candidate]] - times[earliest] <= _WIDEST_ZONE_GAP_MINUTES
        ):
            heapq.heappush(candidates, by_time[next_candidate])
            next_candidate += 1
        while earliest not in placed:
            order.append(heapq.heappop(candidates))
            placed.add(order[-1])
    return order


def _minutes(stamp: str) -> int:
    """Convert `YYYY-MM-DD` or `YYYY-MM-DD HH:MM` to a number. A date alone counts as noon."""
    # A mistyped date, such as the 31st of April, still has its place.
    month = date(max(int(stamp[:4]), 1), min(max(int(stamp[5:7]), 1), 12), 1)
    day = month.toordinal() + int(stamp[8:10])
    time = stamp[11:] or "12:00"
    return day * _MINUTES_A_DAY + int(time[:2]) * 60 + int(time[3:])
