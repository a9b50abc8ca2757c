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
from workfaced.settings import TERMINAL_COLOR

Fetch = Callable[[], dict[str, Any]]

_POLL_SECONDS = 3
_STYLES = {
    "accent": "bold #d77757",
    "sha": "magenta",
    "code": "blue",
    "time": "cyan",
    "good": "green",
    "warn": "yellow",
    "bad": "red",
    "heading": "bold",
    "dim": "dim",
    "omitted": "dim strike",
}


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
    """Return the lines as text objects, never as markup, so that nothing in the notes is obeyed."""
    chosen = {role: _terminal_color(color) for role, color in result["colors"].items()}
    styles = _STYLES | {role: style for role, style in chosen.items() if style}
    lines = (
        Text.assemble(*((printable(piece), styles.get(role, "")) for piece, role in line)) for line in result["styled"]
    )
    return Text("\n").join(lines)


def _terminal_color(color: str) -> str | None:
    """Translate a colour for Rich. A theme key gives None: it means something only inside the host."""
    if color.startswith("#"):
        return color if len(color) == 7 else "#" + "".join(digit * 2 for digit in color[1:])
    found = TERMINAL_COLOR.fullmatch(color)
    if found:
        return f"bright_{found[1]}" if found[2] else found[1] or "bright_black"
    return None
