"""Questions about other processes."""

import time
from collections.abc import Mapping
from contextlib import suppress

# A process's start time is known only to a second or so.
_SLACK_SECONDS = 2


def start_time(pid: int) -> float | None:
    """Return when a process started, or None if it is not running."""
    import psutil

    with suppress(psutil.Error, ValueError, OverflowError):
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else process.create_time()
    return None


def boot_time() -> float:
    import psutil

    return psutil.boot_time()


def had_started_by(started_at: float | None, moment: float) -> bool:
    """Return whether a running process can be the one that had its pid at that time. Pids are reused."""
    return started_at is not None and started_at <= moment + _SLACK_SECONDS


def environment_at_start(pid: int) -> Mapping[str, str]:
    """Return the variables that a process was started with, without those that it has set itself since."""
    import psutil

    with suppress(psutil.Error, ValueError, OverflowError):
        return psutil.Process(pid).environ() if pid else {}
    return {}


def command_line(pid: int) -> list[str]:
    import psutil

    with suppress(psutil.Error, ValueError, OverflowError):
        return psutil.Process(pid).cmdline() if pid else []
    return []


def has_child_since(pid: int, since: float, other_than: str) -> bool:
    """Return whether a process has a running child, of any name but one, that it started after that time."""
    import psutil

    # Start times count from the boot time, which Linux gives only in whole seconds.
    late = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) - psutil.boot_time() if psutil.LINUX else 0
    with suppress(psutil.Error, ValueError, OverflowError):
        children = psutil.Process(pid).children()
        return any(child.create_time() + late > since and child.name() != other_than for child in children)
    return False
