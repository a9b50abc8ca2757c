"""Finds out about the Claude Code processes that are running."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import msgspec
from msgspec import Struct

from workfaced.conversation.past import short_id
from workfaced.hosts.claude_code.config import NAME
from workfaced.processes import boot_time, command_line, had_started_by, start_time
from workfaced.protocol import is_id
from workfaced.view.overview import SessionSummary, Status

_PID_REUSE_SECONDS = 60
# With "shell", the turn is over and a command still runs in the background.
_STATUSES: dict[str, Status] = {"busy": "working", "waiting": "waiting", "idle": "idle", "shell": "idle"}


class _SessionFile(Struct, rename="camel"):
    pid: int
    session_id: str
    started_at: float = 0
    # On Linux, its process's start in clock ticks since boot, which no change of the clock affects.
    proc_start: str | None = None
    name: str | None = None
    status: str | None = None
    cwd: str = ""


def sessions(profile: str) -> list[SessionSummary]:
    running = []
    for path in sorted(Path(profile, "sessions").glob("*.json")):
        with suppress(OSError, msgspec.DecodeError):
            found = msgspec.json.decode(path.read_bytes(), type=_SessionFile)
            if is_id(found.session_id) and _is_running(found):
                name = found.name or short_id(found.session_id)
                status = _STATUSES.get(found.status or "", "unknown")
                running.append(SessionSummary(found.session_id, name, status, NAME, found.cwd))
    return running


def host_pid(env: Mapping[str, str]) -> int:
    """Return the pid of the host that runs a hook, from the hook's environment, or 0."""
    pid = env.get("CLAUDE_PID", "")
    return int(pid) if pid.isdecimal() else 0


def host_flag(env: Mapping[str, str], *names: str) -> str | None:
    """Return the value of a flag on the command line of the host that runs a hook."""
    words = _words_of(host_pid(env), time.time() // _PID_REUSE_SECONDS)
    return next((value for flag, value in pairwise(words) if flag in names), None)


def _is_running(session: _SessionFile) -> bool:
    """Check the process. The file outlives a session that has crashed, and its pid is reused."""
    started = start_time(session.pid)
    if started and session.proc_start and session.proc_start.isdecimal():
        return abs(started - boot_time() - int(session.proc_start) / os.sysconf("SC_CLK_TCK")) < 1
    return had_started_by(started, session.started_at / 1000)


@lru_cache(maxsize=16)
def _words_of(pid: int, _minute: float) -> list[str]:
    return [word for it in command_line(pid) for word in (it.split("=", 1) if it.startswith("-") else [it])]
