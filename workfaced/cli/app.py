"""Puts the commands together."""

from typing import Annotated

import typer

from workface_client import __version__
from workfaced.cli import admin, verbs
from workfaced.cli.help import Command, Group
from workfaced.cli.panel import open_panel
from workfaced.cli.sync import sync

app = typer.Typer(cls=Group, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
verbs.add_to(app)
app.command(cls=Command, rich_help_panel="Keep the notes", epilog="workface sync orders --remote origin")(sync)
app.add_typer(admin.app)


@app.command(cls=Command, epilog="workface panel orders")
def panel(
    tranche: Annotated[str | None, typer.Argument(help="The tranche to open.", autocompletion=verbs.names)] = None,
    option: Annotated[str | None, typer.Option("--tranche", metavar="NAME", help="The same.")] = None,
) -> None:
    """Watch and edit the notes live, and see which agents wait for you."""
    open_panel(verbs.one_tranche(tranche, option))


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def workface(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Notes that survive a coding agent's compaction, word for word."""
