"""The element tree that the mod draws. One unknown prop blanks a pane, so every element is made here."""

import unicodedata
from typing import Any

from msgspec import Struct

from workfaced.notes.highlight import Span
from workfaced.notes.text import printable

Element = dict[str, Any]
Child = Element | str | None

_THEME = {
    "accent": "claude",
    "sha": "merged",
    "code": "suggestion",
    "time": "planMode",
    "good": "success",
    "warn": "warning",
    "bad": "error",
}


class Room(Struct, frozen=True):
    """The pane's body, as the host describes it. `offset` is how far it is scrolled; `focused` is a key."""

    columns: int
    placement: str
    rows: int = 100
    offset: int = 0
    focused: str = ""
    has_keyboard: bool = False


class Look:
    """What depends on the owner's colours and on the room."""

    def __init__(self, colors: dict[str, str], room: Room) -> None:
        self._colors = _THEME | colors
        self.room = room
        self.width = room.columns - 2
        self.is_docked = room.placement != "inline"
        # Whether some line has been drawn without its controls.
        self.has_bare_rows = False

    def paint(self, content: str, role: str, **props: object) -> Element:
        return text(content, color=self._colors.get(role), **props)

    def painted(self, spans: list[Span]) -> list[Child]:
        return [self.paint(piece, role) if role else piece for piece, role in spans]

    def band(self, *children: Child) -> Element:
        return row(*children, backgroundColor="userMessageBackground", marginTop=int(self.is_docked))


def row(*children: Child, **props: object) -> Element:
    return _element("Box", children, props)


def column(*children: Child, **props: object) -> Element:
    return _element("Box", children, {"flexDirection": "column", **props})


def fill(*children: Child) -> Element:
    """Make a box that takes the room in a row that its siblings leave, and no more."""
    return row(*children, flexGrow=1, flexShrink=1, minWidth=0, width=0)


def fixed(*children: Child, **props: object) -> Element:
    return row(*children, flexShrink=0, **props)


def text(*children: Child, **props: object) -> Element:
    return _element("Text", children, props)


def dim(content: str, **props: object) -> Element:
    return text(content, dimColor=True, **props)


def button(action: str, *children: Child, key: str = "", **props: object) -> Element:
    """Make a button that sends `action` back. The focus follows `key`, so a toggle keeps one for both its actions."""
    return _element("Button", children, {"key": key or action, "plain": True, **props}) | {"action": action}


def field(action: str, key: str, **props: object) -> Element:
    return _element("Input", (), {"key": key, **props}) | {"action": action}


def cells(content: str) -> int:
    """Return how many cells the text takes in a terminal."""
    return len(content) if content.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in content)


def cut(content: str, width: int) -> str:
    """Shorten text to at most `width` cells."""
    content = content[: width + 1]
    if cells(content) <= width:
        return content
    while cells(content) >= width:
        content = content[:-1]
    return f"{content}…"


def _element(kind: str, children: tuple[Child, ...], props: dict[str, object]) -> Element:
    return {
        "type": kind,
        "props": {name: value for name, value in props.items() if value is not None and value is not False},
        "children": [printable(child) if isinstance(child, str) else child for child in children if child],
    }


def pieces(content: str, size: int) -> list[str]:
    """Split text into pieces of at most `size`, at line ends where it can. The host limits the length of one text."""
    found = []
    while len(content) > size:
        end = content.rfind("\n", 1, size)
        found.append(content[:end] if end > 0 else content[:size])
        content = content[end + 1 :] if end > 0 else content[size:]
    return [*found, content]
