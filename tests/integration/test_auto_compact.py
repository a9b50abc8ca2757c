"""What the mod is told to do when a session comes to rest."""

import time

import pytest

from support.notes import ORDERS


def rest(lab, **facts):
    now = time.time()
    given = {
        "promptedAt": 4e9,
        "idleSince": now - 270,
        "tokens": 50_000,
        "threshold": 100_000,
        "cacheExpiresAt": now + 30,
    }
    step = lab.mod("resting", rest=given | facts)["step"]
    return next((name for name, value in step.items() if value), "")


@pytest.mark.parametrize(
    ("when_idle", "steps"),
    [
        ("nothing", ["", "", ""]),
        ("tell", ["toast", "", ""]),
        ("flush", ["prompt", "", ""]),
        ("compact", ["prompt", "compacts", ""]),
    ],
)
def test_once_for_each_idle_spell(served, when_idle, steps):
    served.write(ORDERS)
    served.configure(f'when_idle = "{when_idle}"')
    for spell in (4e9, 4e9 + 1):
        assert [rest(served, promptedAt=spell) for _ in steps] == steps


def test_it_waits_and_leaves_alone_an_expired_cache_a_small_conversation_and_fresh_notes(served):
    served.write(ORDERS)
    served.configure('when_idle = "compact"')
    assert rest(served, cacheExpiresAt=time.time() - 1) == rest(served, tokens=9000) == ""
    assert rest(served, cacheExpiresAt=time.time() + 3000) == "wakeAt" and rest(served, promptedAt=1) == "compacts"


def test_a_compaction_that_leaves_it_past_the_point_is_repeated_only_after_growth(served):
    served.configure("compact_at_percent = 20")
    fills = (19_000, 30_000, 25_000, 34_000, 36_000, 9000, 20_000)
    assert [bool(rest(served, promptedAt=n, tokens=fill)) for n, fill in enumerate(fills, 1)] == [0, 1, 0, 0, 1, 0, 1]
    assert rest(served, promptedAt=9, tokens=9000) == rest(served, promptedAt=10, wasInterrupted=True) == ""


def test_a_compaction_by_the_host_ends_both_the_wait_for_growth_and_a_planned_compaction(served):
    served.configure("compact_at_percent = 70")
    fills = (71_000, 92_000, 20_000, 75_000)
    assert [bool(rest(served, promptedAt=n, tokens=fill)) for n, fill in enumerate(fills, 1)] == [1, 0, 0, 1]
    served.write(ORDERS)
    rest(served, promptedAt=5, tokens=9000)
    assert [rest(served, tokens=fill) for fill in (97_000, 8000)] == ["prompt", ""]
