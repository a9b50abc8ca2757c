"""Setting up, and the daemon. Each command imports what it needs, so that the others start quickly."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import Parameter
from typing import Annotated

import msgspec
import typer

from workface_client.places import Places
from workfaced.cli.help import Command, Group
from workfaced.cli.request import fail
from workfaced.cli.signature import declare, parameter
from workfaced.errors import Refusal
from workfaced.hosts import HOSTS
from workfaced.notes.text import printable

SET_UP = "Set up"
_HOST_NAMES = ", ".join(host.name for host in HOSTS)
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Hosts = Annotated[list[str] | None, typer.Argument(metavar="HOST", help=f"Any of {_HOST_NAMES}.")]

app = typer.Typer()
daemon = typer.Typer(cls=Group, no_args_is_help=True, help="Start or stop the daemon, or see whether it runs.")
app.add_typer(daemon, name="daemon", rich_help_panel=SET_UP)


@contextmanager
def _places() -> Iterator[Places]:
    try:
        yield Places.from_environment()
    except (Refusal, OSError) as error:
        fail(str(error))


def install(hosts: list[str] | None, no_service: bool, **host_flags: bool) -> None:
    """Add workface to a host, and start the daemon at login. It is safe to repeat."""
    from workfaced.setup import install

    flags = [name.replace("_", "-") for name, is_given in host_flags.items() if is_given]
    with _places() as places:
        for line in install.install(places, hosts or [], flags, with_service=not no_service):
            print(printable(line))


def _install_parameters() -> Iterator[Parameter]:
    yield parameter("hosts", Hosts)
    flags = {flag: help_text for host in HOSTS for flag, help_text in host.install_flags.items()}
    flags["no-service"] = "Set up no login service. The daemon then starts when it is needed."
    for flag, help_text in flags.items():
        yield parameter(flag.replace("-", "_"), Annotated[bool, typer.Option(f"--{flag}", help=help_text)], False)


app.command(cls=Command, rich_help_panel=SET_UP)(declare(install, _install_parameters()))


@app.command(cls=Command, rich_help_panel=SET_UP)
def uninstall(
    hosts: Hosts = None,
    purge: Annotated[bool, typer.Option("--purge", help="Remove history and other local state too.")] = False,
) -> None:
    """Remove what `install` added. The notes always stay."""
    from workfaced.setup import install

    with _places() as places:
        for line in install.uninstall(places, hosts or [], purge):
            print(printable(line))


@app.command(cls=Command, rich_help_panel=SET_UP)
def doctor(as_json: Json = False) -> None:
    """Check every part, and name the fix for each that fails."""
    from workfaced.setup.doctor import examine

    with _places() as places:
        checks = examine(places)
    is_well = all(check.ok for check in checks)
    if as_json:
        print(json.dumps({"ok": is_well, "checks": msgspec.to_builtins(checks)}, indent=2))
    else:
        for check in checks:
            sign = typer.style("✓", fg="green") if check.ok else typer.style("✗", fg="red")
            typer.echo(f"{sign} {check.name:<14}{printable(check.detail)}")
            if check.fix:
                typer.echo(f"{'':<16}{check.fix}")
    raise typer.Exit(0 if is_well else 1)


@app.command(cls=Command, rich_help_panel=SET_UP)
def demo() -> None:
    """See a hand-over without notes and with them, in a temporary folder. It needs no account."""
    from workfaced.setup import demo

    with _places():
        for title, outcome in demo.demo():
            typer.secho(f"▸ {title}", bold=True)
            print(f"{outcome}\n")


@daemon.command(cls=Command)
def start() -> None:
    """Start the daemon, and return once it answers."""
    from workfaced.daemon import control

    with _places() as places:
        print(f"The daemon is running (pid {control.start(places).pid}).")


@daemon.command(cls=Command)
def stop() -> None:
    """Stop the daemon. The next client starts it again."""
    from workfaced.daemon import control

    with _places() as places:
        print("Stopped the daemon." if control.stop(places) else "The daemon was not running.")


@daemon.command(cls=Command)
def status(as_json: Json = False) -> None:
    """Say whether the daemon answers."""
    from workfaced.daemon import control

    info = control.ping(Places.from_environment())
    if as_json:
        known = {"pid": info.pid, "version": info.version} if info else {"pid": None, "version": None}
        print(json.dumps({"running": info is not None, **known}, indent=2))
    else:
        print(
            f"The daemon is running (pid {info.pid}, version {info.version})." if info else "The daemon is not running."
        )
