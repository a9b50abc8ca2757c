"""Which session has been on which tranche, from when, and where its conversation is."""

import math
from functools import partial

from msgspec import Struct

from workfaced.session.context import Context, RunningSession
from workfaced.store.local.records import MAX_AGE_SECONDS

_CLOCK_SLACK_SECONDS = 2
_ARRIVE = """
    INSERT INTO visits VALUES (?1, ?2, ?3, ?4, ?5, ?6, NULL) ON CONFLICT DO UPDATE SET
        since = iif(tranche = ?2 AND until IS NULL AND ?5 IN (0, pid), since, ?6), until = NULL, tranche = ?2,
        host = iif(?4 = '', host, ?3), transcript = iif(?4 = '', transcript, ?4), pid = iif(?5, ?5, pid)
"""


class Visit(Struct, frozen=True):
    session: str
    host: str
    transcript: str
    pid: int
    since: float
    until: float | None

    @property
    def end(self) -> float:
        return self.until or math.inf


def arrive(context: Context, tranche: str) -> None:
    values = (context.session, tranche, context.host.name, context.transcript, context.pid, context.now)
    _change(context, _ARRIVE, *values)
    _change(context, "DELETE FROM visits WHERE tranche = ? AND since < ?", tranche, context.now - MAX_AGE_SECONDS)


def leave(context: Context, session: str | None = None) -> None:
    _change(
        context,
        "UPDATE visits SET until = ? WHERE session = ? AND until IS NULL",
        context.now,
        session or context.session,
    )


def forget(context: Context, visit: Visit) -> None:
    _change(context, "DELETE FROM visits WHERE session = ?", visit.session)


def own(context: Context) -> Visit | None:
    return next(iter(_where(context, "session = ?", context.session)), None)


def ended(context: Context, tranche: str) -> list[Visit]:
    """Other sessions', the latest first."""
    context.services.database.flush()  # the one that has only just left
    others = _where(context, "tranche = ? AND session IS NOT ? ORDER BY since DESC LIMIT 20", tranche, context.session)
    live = {session.id for session in running(context)} if others else set()
    return [visit for visit in others if visit.until or visit.session not in live]


def running(context: Context) -> list[RunningSession]:
    sessions = context.hosts.running_sessions(context)
    for visit in _where(context, "pid AND until IS NULL"):
        if _is_alive(visit):
            sessions.append(RunningSession(visit.session, visit.session[-8:], "open", visit.host))
        else:
            _change(context, "UPDATE visits SET pid = 0 WHERE session = ? AND pid = ?", visit.session, visit.pid)
    return sessions


def _is_alive(visit: Visit) -> bool:
    """A pid is reused, so the process must also have started in time."""
    import psutil

    try:
        process = psutil.Process(visit.pid)
        return process.create_time() <= visit.since + _CLOCK_SLACK_SECONDS and process.status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, ValueError, OverflowError):
        return False


def _where(context: Context, where: str, *values: object) -> list[Visit]:
    return context.services.database.select(Visit, ", ".join(Visit.__struct_fields__), "visits", where, *values)


def _change(context: Context, sql: str, *values: object) -> None:
    context.services.database.later(partial(context.services.database.change, sql, *values))
