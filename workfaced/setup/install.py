"""`install` and `uninstall`. Each yields a line for what it changes, as it does so."""

import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from workface_client.places import INSTALLATION, Places
from workfaced.daemon import builds, control
from workfaced.daemon.process import make_local_folder
from workfaced.errors import Refusal
from workfaced.hosts import HOSTS
from workfaced.hosts.base import Setup
from workfaced.setup import service

_ON_DEMAND = "the daemon starts on demand"


def setups(places: Places, names: list[str]) -> dict[str, Setup]:
    """Choose hosts: those named; else those installed; else the default if it is here, else whichever are here."""
    known = {host.name: host.setup(places) for host in HOSTS}
    for name in names:
        if name not in known:
            raise Refusal(f"There is no host {name!r}. Hosts: {', '.join(known)}.")
    installed = [name for name, setup in known.items() if setup.is_installed()]
    found = [name for name, setup in known.items() if setup.is_found()]
    default = [host.name for host in HOSTS if host.is_default and (host.name in found or not found)]
    return {name: known[name] for name in names or installed or default or found}


def install(places: Places, hosts: list[str], flags: Collection[str], with_service: bool) -> Iterator[str]:
    _migrate(places)
    chosen = setups(places, hosts).values()
    for setup in chosen:
        setup.require_installable()
    make_local_folder(places)
    builds.record_this_copy(places)
    Path(places.local, INSTALLATION).touch()
    running = control.ping(places)
    if running and running.build != builds.RUNNING:
        control.stop(places)
    for setup in chosen:
        yield from setup.install(flags)
    yield _set_service(places, with_service)
    for host in HOSTS:
        setup = host.setup(places)
        if setup.is_found() and not setup.is_installed():
            yield f"{host.title} is here too: `workface install {host.name}` gives it the same notes."


def uninstall(places: Places, hosts: list[str], purge: bool) -> Iterator[str]:
    _migrate(places)
    # Before the daemon stops, or an open session would start it again.
    for setup in setups(places, hosts).values():
        yield from setup.uninstall()
    if any(host.setup(places).is_installed() for host in HOSTS):
        unpurged = ", and nothing was purged" if purge else ""
        yield f"The daemon and its state stay{unpurged}: other hosts or profiles use them."
        return
    manager = service.remove(places)
    if manager:
        yield f"Removed the login service {manager.path}."
    Path(places.local, INSTALLATION).unlink(missing_ok=True)
    if control.stop(places):
        yield "Stopped the daemon."
    if purge and Path(places.local).exists():
        shutil.rmtree(Path(places.local).resolve())
        yield f"Removed {places.local}: history, receipts, omissions and owner marks."
    history = f", and their history in {places.local}" if Path(places.local).exists() else ""
    yield f"Your notes stay in {places.root}{history}."


def _migrate(places: Places) -> None:
    for host in HOSTS:
        host.setup(places).migrate()


def _set_service(places: Places, is_wanted: bool) -> str:
    if not is_wanted:
        done = "Removed the login service" if service.remove(places) else "No login service, as you asked"
        return f"{done}: {_ON_DEMAND}."
    manager = service.available()
    if not manager:
        return f"There is no service manager here, so {_ON_DEMAND}."
    try:
        is_changed = manager.install(places)
    except Refusal as refusal:
        return f"The login service did not start, so {_ON_DEMAND}. {refusal}"
    return f"Started the login service {manager.path}." if is_changed else "The login service is running."
