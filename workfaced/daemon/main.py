"""workfaced: becomes the root's one daemon, or leaves the job to the one that has it."""

import logging
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from workface_client.places import ATTEMPTS, SUSPECT, Places
from workface_client.recovery import child_command
from workfaced import files
from workfaced.daemon import builds, control, process

log = logging.getLogger(__name__)

# Longer than any request keeps a healthy daemon from answering.
_FROZEN_SECONDS = 3
_TAKEOVER_SECONDS = 15


def main() -> NoReturn:
    parser = process.argument_parser("workfaced", "Serves workface notes to hooks and the CLI, in the foreground.")
    parser.add_argument("--service", action="store_true", help="run as the login service: take over from any other")
    parser.add_argument("--on-demand", action="store_true", help="started by a client: log to the file only")
    options = parser.parse_args()
    places = Places(options.root, options.local)
    try:
        successor = _run(places, options.service, options.on_demand)
    except OSError as error:
        log.error("The daemon could not run: %s", error)
        sys.exit(f"workfaced: {error}")
    if successor:
        # The same pid, so that a service manager sees no exit.
        flags = [flag for flag in ("--service", "--on-demand") if flag in sys.argv]
        os.execv(successor, [successor, *child_command("workfaced.daemon", places)[1:], *flags])
    os._exit(0)  # without waiting for workers: a git that is still running ends with us


def _run(places: Places, is_service: bool, is_on_demand: bool) -> str | None:
    """Serve until told to stop. Return the interpreter that is to take this process over, if any."""
    process.make_local_folder(places)
    os.chdir(places.local)
    process.start_logging(places, to_stderr=not is_on_demand)
    other = builds.other_python(places)
    if other:
        return other
    if not builds.is_second_copy(places):
        builds.record_this_copy(places)
    with files.open_lock(Path(control.LOCK_NAME)) as lock:
        if not _take_lock(places, lock, is_service):
            _clear_alarms()
            if not is_on_demand:
                log.info("A daemon is serving %s already", places.root)
            return None
        os.ftruncate(lock, 0)
        os.write(lock, f"{os.getpid()}\n".encode())
        return _serve(places, is_service)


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
    # Imported late, so that the many who lose the race for the lock cost little.
    from workfaced.daemon.server import Server
    from workfaced.hosts import HOSTS

    for host in HOSTS:
        host.routes()  # loaded now, while the code on disk is our own
        setup = host.setup(places)
        if not builds.is_second_copy(places):
            setup.migrate()
            setup.refresh()
    server = Server(places, is_service)
    _clear_alarms()
    _notify_systemd(b"READY=1")
    log.info("workfaced %s is serving %s", builds.RUNNING, places.root)
    log.info("Stopping: %s", server.run())
    return files.interpreter() if server.wants_restart else None


def _clear_alarms() -> None:
    for name in (ATTEMPTS, SUSPECT, process.SERVICE_ATTEMPTS):
        Path(name).unlink(missing_ok=True)


def _notify_systemd(message: bytes) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if address:
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify:
            notify.sendto(message, "\0" + address[1:] if address.startswith("@") else address)
