"""Finds, starts and ends the daemon from outside."""

import os
import signal
import time
from contextlib import closing, suppress
from pathlib import Path

import msgspec
import psutil

from workface_client import recovery
from workface_client.places import START_ERRORS, Places
from workface_client.transport import OK, OUTDATED, Client
from workfaced import files
from workfaced.daemon.builds import is_outdated, other_python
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
    """Gives a daemon that is starting, or busy, time to answer."""
    deadline = time.monotonic() + seconds
    while not (info := ping(places, max(deadline - time.monotonic(), 0.1))) and time.monotonic() < deadline:
        time.sleep(0.02)
    return info


def holder(places: Places) -> psutil.Process | None:
    """The process that is our daemon. A pid proves nothing until its process is seen to have the lock open."""
    lock = os.path.realpath(Path(places.local, LOCK_NAME))
    with suppress(ValueError, OverflowError, OSError, psutil.Error):
        process = psutil.Process(int(files.read_or_empty(lock)))
        if process.pid != os.getpid() and any(file.path == lock for file in process.open_files()):
            return process
    return None


def end(process: psutil.Process, *signals: signal.Signals) -> None:
    """Sends each signal in turn, until the process has gone."""
    with suppress(psutil.NoSuchProcess):
        for chosen in signals:
            process.send_signal(chosen)
            deadline = time.monotonic() + _STOP_SECONDS
            # Where nothing reaps orphans it stays a zombie. Its locks go with its last thread.
            while time.monotonic() < deadline:
                if not process.is_running() or (
                    process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
                ):
                    return
                time.sleep(0.005)


def end_if_frozen(places: Places, seconds: float) -> None:
    if (process := holder(places)) and not await_answer(places, seconds):
        end(process, signal.SIGKILL)


def retire_if_older(places: Places) -> None:
    """An older daemon would serve a migrated database without omissions. One replaced on disk restarts itself."""
    with suppress(OSError), closing(Client(places)) as client:
        if client.ask_daemon("watch")[0] == OUTDATED:
            stop(places)


def stop(places: Places) -> bool:
    """False if no daemon was running."""
    if process := holder(places):
        end(process, signal.SIGTERM, signal.SIGKILL)
    return process is not None


def start(places: Places) -> DaemonInfo:
    """Returns once a daemon answers that is no older than we are, or is the installation's."""
    recovery.make_local_folder(places)
    deadline, has_spawned = time.monotonic() + _START_SECONDS, False
    while not (info := ping(places)) or (is_outdated(info.build) and not other_python(places)):
        if not has_spawned:
            recovery.spawn_daemon(places)
            has_spawned = True
        if (error := start_error(places)) or time.monotonic() > deadline:
            raise Refusal(f"The daemon did not start: {error or f'no answer in {_START_SECONDS} s'}")
        time.sleep(0.02)
    return info


def start_error(places: Places) -> str:
    """The last words of the last daemon to be started on demand, if it died."""
    lines = files.read_or_empty(Path(places.local, START_ERRORS)).decode(errors="replace").splitlines()
    return next((line for line in reversed(lines) if "Error" in line or line.startswith("workfaced:")), "")
