"""The options that many commands share."""

from pathlib import Path
from typing import Annotated

import typer

from workface_client.places import Places


def _tranche_names(incomplete: str) -> list[str]:
    from workfaced.store.root import Root

    return [name for name in Root(Path(Places.from_environment().root)).names() if name.startswith(incomplete)]


ExistingTranche = Annotated[str, typer.Argument(metavar="TRANCHE", autocompletion=_tranche_names)]
Tranche = Annotated[
    str | None, typer.Option(metavar="NAME", help="The tranche to act on.", autocompletion=_tranche_names)
]
Session = Annotated[str | None, typer.Option(metavar="ID", help="Act on this session's tranche.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Line = Annotated[int, typer.Argument(metavar="N", min=1, help="A number that `show` prints.")]
Number = Annotated[int | None, typer.Argument(metavar="[N]", min=1, help="The one to use.")]
