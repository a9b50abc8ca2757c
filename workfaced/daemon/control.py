"""Finds, starts and ends the daemon from outside."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from workface_client import recovery
from workface_client.places import START_ERRORS, Places
from workface_client.transport import OK, Client
from workfaced import files
from workfaced.daemon.builds import RUNNING, other_python
from workfaced.errors import Refusal
from workfaced.protocol import DaemonInfo

LOCK_NAME = "daemon.lock"
_START_SECONDS = 20
_STOP_SECONDS = 3


def ping(places: Places, seconds: float = 1) -> DaemonInfo | None:
    client = Client(places, seconds)
    try:
        status, reply = client.ask_daemon("ping")
        return msgspec.json.decode(reply, type=DaemonInfo) if status == OK else None
    except (OSError, msgspec.DecodeError):
        return None
    finally:
        client.close()


def await_answer(places: Places, seconds: float) -> DaemonInfo | None:
    """Give a daemon that is starting, or busy, time to answer."""
    deadline = time.monotonic() + seconds
    while True:
        info = ping(places, max(deadline - time.monotonic(), 0.1))
        if info or time.monotonic() >= deadline:
            return info
        time.sleep(0.02)


def holder(places: Places) -> psutil.Process | None:
    """Return the process that is our daemon. A pid proves nothing until its process is seen to have the lock open."""
    lock = os.path.realpath(Path(places.local, LOCK_NAME))
    with suppress(ValueError, OverflowError, OSError, RuntimeError, psutil.Error):
        process = psutil.Process(int(files.read_or_empty(lock)))
        if process.pid != os.getpid() and any(_is_lock(file.path, lock) for file in process.open_files()):
            return process
    return None


def _is_lock(path: str, lock: str) -> bool:
    return path.endswith(LOCK_NAME) and files.is_same_file(path, lock)


def end(process: psutil.Process, *signals: signal.Signals) -> None:
    """Send each signal in turn, until the process has gone."""
    with suppress(psutil.NoSuchProcess):
        for chosen in signals:
            process.send_signal(chosen)
            if _await_exit([process]):
                return


def _await_exit(processes: list[psutil.Process]) -> bool:
    """Give the processes a moment to go, and return whether all have."""
    deadline = time.monotonic() + _STOP_SECONDS
    while not all(map(_has_gone, processes)):
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.005)
    return True


def _has_gone(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        # Where nothing reaps orphans it stays a zombie. Its locks go with its last thread.
        return not process.is_running() or (process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1)
    return True


def end_if_frozen(places: Places, seconds: float) -> None:
    process = holder(places)
    if process and not await_answer(places, seconds):
        end(process, signal.SIGKILL)


def stop_other_build(places: Places) -> None:
    """Stop a daemon that runs other code than ours. It must not serve a state.db that we are about to migrate."""
    info = ping(places)
    if info and info.build != RUNNING:
        stop(places)


def stop(places: Places) -> bool:
    """Stop the daemon, and return whether one was running."""
    process = holder(places)
    if not process:
        return False
    with suppress(psutil.NoSuchProcess):
        children = process.children()
        end(process, signal.SIGTERM, signal.SIGKILL)
        # Its worker closes state.db after it has gone, and our caller may be about to remove that.
        if not _await_exit(children):
            for child in children:
                end(child, signal.SIGKILL)
    return True


def start(places: Places) -> DaemonInfo:
    """Return once the right daemon answers: this build's, or the installed copy's."""
    recovery.make_local_folder(places)
    info = _ping_the_right_one(places)
    if not info:
        recovery.spawn_daemon(places)
    deadline = time.monotonic() + _START_SECONDS
    while not info:
        error = start_error(places)
        if error or time.monotonic() > deadline:
            raise Refusal(f"The daemon did not start: {error or f'no answer in {_START_SECONDS} s'}")
        time.sleep(0.02)
        info = _ping_the_right_one(places)
    return info


def _ping_the_right_one(places: Places) -> DaemonInfo | None:
    info = ping(places)
    return info if info and (info.build == RUNNING or other_python(places)) else None


def start_error(places: Places) -> str:
    """Return the last words of the last daemon to be started on demand, if it died."""
    lines = files.read_or_empty(Path(places.local, START_ERRORS)).decode(errors="replace").splitlines()
    return next((line for line in reversed(lines) if "Error" in line or line.startswith("workfaced:")), "")
