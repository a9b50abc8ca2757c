"""`install` and `uninstall`. Each yields a line for what it changes, as it does so."""

import os
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from workface_client.places import INSTALLATION, Places
from workfaced import login_service
from workfaced.daemon import builds, control
from workfaced.daemon.process import make_local_folder
from workfaced.errors import Refusal
from workfaced.hosts import HOSTS
from workfaced.hosts.base import Setup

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
    yield from [_start_service(places)] if with_service else _do_without_service(places)
    for host in HOSTS:
        setup = host.setup(places)
        if setup.is_found() and not setup.is_installed():
            yield f"{host.title} is here too: `workface install {host.name}` gives it the same notes."


def uninstall(places: Places, hosts: list[str], purge: bool) -> Iterator[str]:
    # Before the daemon stops, or an open session would start it again.
    for setup in setups(places, hosts).values():
        yield from setup.uninstall()
    if any(host.setup(places).is_installed() for host in HOSTS):
        unpurged = ", and nothing was purged" if purge else ""
        yield f"The daemon and its state stay{unpurged}: other hosts or profiles use them."
        return
    manager = login_service.installed(places)
    if manager:
        yield from manager.uninstall()
    Path(places.local, INSTALLATION).unlink(missing_ok=True)
    if control.stop(places):
        yield "Stopped the daemon."
    if purge and Path(places.local).exists():
        shutil.rmtree(Path(places.local).resolve())
        yield f"Removed {places.local}: history, receipts, and this machine's copy of your omissions and notes."
    history = f", and their history in {places.local}" if Path(places.local).exists() else ""
    yield f"Your notes stay in {places.root}{history}."


def _do_without_service(places: Places) -> Iterator[str]:
    manager = login_service.installed(places)
    if manager:
        yield from manager.uninstall()
    yield f"No login service, as you asked: {_ON_DEMAND}."


def _start_service(places: Places) -> str:
    manager = login_service.reachable(places)
    if not manager and login_service.installed(places):
        return f"{login_service.UNREACHABLE}, so the login service was left as it is."
    if not manager and os.path.isdir("/run/systemd/system"):
        return f"{login_service.UNREACHABLE}, so {_ON_DEMAND}. Run this again from a login of your own, without `su`."
    if not manager:
        return f"There is no service manager here, so {_ON_DEMAND}."
    obstacle = manager.why_not_ours()
    if obstacle:
        return f"No login service was set up, since {obstacle}. Here {_ON_DEMAND}."
    try:
        is_changed = manager.install()
    except Refusal as refusal:
        return f"The login service did not start, so {_ON_DEMAND}. {refusal}"
    return f"Started the login service {manager.path}." if is_changed else "The login service is running."
