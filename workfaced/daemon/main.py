"""workfaced: becomes the root's one daemon, or leaves the job to the one that has it."""

import logging
import os
import resource
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from workface_client.places import ATTEMPTS, SUSPECT, Places
from workface_client.recovery import child_command
from workfaced import files, login_service
from workfaced.daemon import builds, control
from workfaced.login_service.launchd import SERVICE_ATTEMPTS

log = logging.getLogger(__name__)

# Longer than any request keeps a healthy daemon from answering.
_FROZEN_SECONDS = 3
_TAKEOVER_SECONDS = 15
_DESCRIPTORS = 4096


def run(places: Places, is_service: bool, is_on_demand: bool) -> NoReturn:
    """Call it with the local folder as the working directory."""
    successor = _serve_or_yield(places, is_service, is_on_demand)
    if successor:
        # The same pid, so that a service manager sees no exit.
        flags = [flag for flag in ("--service", "--on-demand") if flag in sys.argv]
        os.execv(successor, [successor, *child_command("workfaced.daemon", places)[1:], *flags])
    os._exit(0)  # without waiting for workers: a git that is still running ends with us


def _serve_or_yield(places: Places, is_service: bool, is_on_demand: bool) -> str | None:
    """Serve until told to stop. Return the interpreter that is to take this process over, if any."""
    other = builds.other_python(places)
    if other:
        return other
    if not builds.is_second_copy(places):
        builds.record_this_copy(places)
    if is_on_demand and _has_woken_service(places):
        return None
    with files.open_lock(Path(control.LOCK_NAME)) as lock:
        if not _take_lock(places, lock, is_service):
            _clear_alarms()
            if not is_on_demand:
                log.info("A daemon is serving %s already", places.root)
            return None
        os.ftruncate(lock, 0)
        os.write(lock, f"{os.getpid()}\n".encode())
        return _serve(places, is_service)


def _has_woken_service(places: Places) -> bool:
    """Leave the job to the login service. A daemon outside it would keep this login's session from ever closing."""
    if not login_service.installed(places):
        return False
    # To its manager a frozen daemon is a running one, so that has to be ended first.
    with files.open_lock(Path(control.LOCK_NAME)) as lock:
        if not _take_lock(places, lock, is_service=False):
            return False
    # A host may keep this from its children, and without it there is no way to systemd.
    os.environ.setdefault("XDG_RUNTIME_DIR", f"/run/user/{os.getuid()}")
    return login_service.wake(places)


def _take_lock(places: Places, lock: int, is_service: bool) -> bool:
    """Take the daemon's lock, from another daemon if need be. Return False if that one is to stay."""
    deadline = time.monotonic() + _TAKEOVER_SECONDS
    while not files.acquire(lock, 0.05):
        if time.monotonic() > deadline:
            raise TimeoutError(f"another process holds {places.local}/{control.LOCK_NAME} and does not answer")
        rival = control.holder(places)
        if not rival:
            if control.ping(places):  # it is in another container
                return False
            continue
        info = control.await_answer(places, _FROZEN_SECONDS)
        if not info:
            log.warning("Ending daemon %d, which does not answer", rival.pid)
            control.end(rival, signal.SIGKILL)
        elif info.build != builds.RUNNING or (is_service and not info.service):
            log.info("Taking over from daemon %d", rival.pid)
            control.end(rival, signal.SIGTERM, signal.SIGKILL)
        else:
            return False
    return True


def _serve(places: Places, is_service: bool) -> str | None:
    """Serve, with the lock held. Return the interpreter to start again with, if any."""
    # Imported late, so that the many who lose the race for the lock cost little.
    from workfaced.daemon.server import Server
    from workfaced.hosts import HOSTS

    for host in HOSTS:
        host.routes()  # loaded now, while the code on disk is our own
        setup = host.setup(places)
        if not builds.is_second_copy(places):
            setup.refresh()
    _allow_more_descriptors()
    server = Server(places, is_service)
    _clear_alarms()
    _notify_systemd(b"READY=1")
    log.info("workfaced %s is serving %s", builds.RUNNING, places.root)
    log.info("Stopping: %s", server.run())
    return files.interpreter() if server.wants_restart else None


def _allow_more_descriptors() -> None:
    """launchd allows 256. Each open session holds two, and libzmq aborts when it can have no more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _DESCRIPTORS:
        resource.setrlimit(resource.RLIMIT_NOFILE, (_DESCRIPTORS if hard < 0 else min(_DESCRIPTORS, hard), hard))


def _clear_alarms() -> None:
    for name in (ATTEMPTS, SUSPECT, SERVICE_ATTEMPTS):
        Path(name).unlink(missing_ok=True)


def _notify_systemd(message: bytes) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if address:
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify:
            notify.sendto(message, "\0" + address[1:] if address.startswith("@") else address)
