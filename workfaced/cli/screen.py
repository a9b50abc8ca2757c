"""`show` in a terminal, once or live."""

import select
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from workface_client.bridge import drain
from workface_client.places import Places
from workface_client.transport import Client
from workfaced.cli.request import warn
from workfaced.notes.text import printable
from workfaced.view.terminal import Palette

Fetch = Callable[[], dict[str, Any]]

_POLL_SECONDS = 3


def draw(result: dict[str, Any]) -> None:
    warn(result)
    Console().print(_lines(result), soft_wrap=True)


def watch(first: dict[str, Any], fetch: Fetch) -> None:
    client = Client(Places.from_environment())
    pushes = None
    with suppress(KeyboardInterrupt), Live(_lines(first), screen=True, auto_refresh=False) as live:
        while True:
            pushes = pushes or client.subscribe()
            try:
                result = fetch()
                live.update(
                    Group(*(Text(printable(w), "yellow") for w in result["warnings"]), _lines(result)), refresh=True
                )
            except SystemExit as refusal:  # the notes may be back in a moment
                live.update(Text(str(refusal.code), "red"), refresh=True)
            has_push = select.select([pushes.socket] if pushes else [], [], [], _POLL_SECONDS)[0]
            if has_push and pushes and not drain(pushes):
                pushes = None


def _lines(result: dict[str, Any]) -> Text:
    return Text("\n").join(map(Palette(result["colors"]).paint, result["styled"]))
