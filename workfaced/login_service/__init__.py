"""The login service: a systemd user unit or a LaunchAgent."""

import sys
from contextlib import suppress

from workface_client.places import Places
from workfaced.errors import Refusal
from workfaced.login_service.launchd import Launchd
from workfaced.login_service.manager import Manager, read_record
from workfaced.login_service.systemd import Systemd

UNREACHABLE = "The service manager cannot be reached from this shell"


def reachable(places: Places) -> Manager | None:
    managers = [Launchd(places), Systemd(places)] if sys.platform == "darwin" else [Systemd(places), Launchd(places)]
    return next((manager for manager in managers if manager.is_reachable()), None)


def installed(places: Places) -> Manager | None:
    name = read_record(places).service
    return next((manager for manager in (Systemd(places), Launchd(places)) if manager.name == name), None)


def wake(places: Places) -> bool:
    """Have the manager start the installed service. Return False if there is none, or if it will not."""
    manager = installed(places)
    with suppress(Refusal):
        if manager and manager.has_loaded_ours():
            manager.wake()
            return True
    return False
