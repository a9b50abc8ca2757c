"""Paints text for a terminal, in its own colours, so that it suits a light one and a dark one."""

from collections.abc import Iterable, Mapping

from rich.text import Text

from workfaced.notes.highlight import Span
from workfaced.notes.text import printable
from workfaced.settings import TERMINAL_COLOR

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
    "chosen": "bold reverse",
}


class Palette:
    def __init__(self, owners_colors: Mapping[str, str]) -> None:
        chosen = {role: _terminal_color(color) for role, color in owners_colors.items()}
        self._styles = _STYLES | {role: style for role, style in chosen.items() if style}

    def paint(self, spans: Iterable[Span]) -> Text:
        """Return a text object, never markup, so that nothing in the notes is obeyed."""
        return Text.assemble(*((printable(piece), self._styles.get(role, "")) for piece, role in spans))


def _terminal_color(color: str) -> str | None:
    """Translate a colour for Rich. A theme key gives None: it means something only inside the host."""
    if color.startswith("#"):
        return color if len(color) == 7 else "#" + "".join(digit * 2 for digit in color[1:])
    found = TERMINAL_COLOR.fullmatch(color)
    if found:
        return f"bright_{found[1]}" if found[2] else found[1] or "bright_black"
    return None
