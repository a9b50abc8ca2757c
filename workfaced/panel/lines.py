"""A list with a cursor. It lays out only what is on the screen, so its length does not matter."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct
from rich.text import Text
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from workfaced.notes.highlight import Span
from workfaced.view.terminal import Palette

# A person acts on what they saw this long ago, so a change that is newer does not count for their key or click.
_REACTION_SECONDS = 0.6
_WHEEL_LINES = 3
_CONTROL_CELLS = 2

Subject = TypeVar("Subject")


class Drawing(Struct, frozen=True):
    # Each begins a new row.
    paragraphs: Sequence[Sequence[Span]]
    gutter: Sequence[Span] = ()
    # Signs at the right edge, each with the action that a click on it takes.
    controls: Sequence[tuple[Span, str]] = ()
    # How many rows a paragraph may take. With more than one, it is shown whole under the cursor.
    most_rows: int = 1


class Line(Struct, Generic[Subject], frozen=True, gc=False):
    # The cursor follows it from one content to the next. A line with none is only a gap.
    key: str
    # It takes the width.
    draw: Callable[[int], Drawing]
    subject: Subject | None = None


class _ScreenRow(NamedTuple, Generic[Subject]):
    line: Line[Subject]
    text: Text
    # From left to right.
    actions: Sequence[str]


class Lines(Widget, Generic[Subject]):
    class Clicked(Message):
        def __init__(self, subject: object, action: str) -> None:
            super().__init__()
            self.subject = subject
            self.action = action

    class Drawn(Message):
        pass

    ALLOW_SELECT = False

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._palette = Palette({})
        self._lines: Sequence[Line[Subject]] = ()
        self._cursor = 0
        self._top = 0
        self._rows: list[_ScreenRow[Subject]] = []
        # The lines to bring into view, as soon as the height is known.
        self._opening = range(0)
        # Until the owner can have taken a change in: the rows from before it, and the cursor's line if that has gone.
        self._settles_at = 0.0
        self._earlier_rows: list[_ScreenRow[Subject]] = []
        self._lost_line: Line[Subject] | None = None

    @property
    def chosen(self) -> Subject | None:
        """Return what the owner takes the cursor to be on."""
        if self._lost_line and time.monotonic() < self._settles_at:
            return self._lost_line.subject
        return self._lines[self._cursor].subject if self._lines else None

    @property
    def on_screen(self) -> list[Subject]:
        return [row.line.subject for row in self._rows if row.line.subject]

    def clear(self) -> None:
        self._lines = ()
        self._cursor = self._top = 0
        self._settles_at = 0
        self._lay_out()

    def show(self, lines: Sequence[Line[Subject]], palette: Palette, opening: range = range(0)) -> None:
        """Take new lines. The cursor stays on its line, and that stays in its place on the screen.

        If they are the first, those at the indexes `opening` are brought into view.
        """
        if not self._lines:
            self._opening = opening
        before = self._rows
        was_on = self._lines[self._cursor] if self._lines else None
        self._lines = lines
        self._palette = palette
        found = self._find(was_on.key) if was_on else None
        if found is not None:
            self._top += found - self._cursor
            self._cursor = found
        self._go_to(self._cursor, step=1)

        if before and [row.line.key for row in before] != [row.line.key for row in self._rows]:
            if time.monotonic() > self._settles_at:
                self._earlier_rows = before
                self._lost_line = None
            self._settles_at = time.monotonic() + _REACTION_SECONDS
            if found is None:
                self._lost_line = self._lost_line or was_on

    def move(self, steps: int) -> None:
        self._settles_at = 0
        self._opening = range(0)
        self._go_to(self._cursor + steps, step=1 if steps > 0 else -1)

    def move_by_page(self, pages: int) -> None:
        lines_on_screen = len({id(row.line) for row in self._rows})
        self.move(pages * max(lines_on_screen - 1, 1))

    def render_line(self, y: int) -> Strip:
        segments = self._rows[y].text.render(self.app.console) if y < len(self._rows) else ()
        style = self.visual_style.rich_style  # Textual keeps this one, and works out `self.rich_style` each time
        return Strip(segments).apply_style(style).adjust_cell_length(self.size.width, style)

    def on_resize(self) -> None:
        self._lay_out()

    def on_mouse_scroll_down(self) -> None:
        self.move(_WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.move(-_WHEEL_LINES)

    def on_click(self, click: events.Click) -> None:
        rows = self._earlier_rows if time.monotonic() < self._settles_at else self._rows
        if click.y >= len(rows) or not rows[click.y].line.key:
            return
        line, _, actions = rows[click.y]
        found = self._find(line.key, near=next((at for at, it in enumerate(self._lines) if it is line), None))
        if found is not None:
            self._lost_line = None
            self._go_to(found, step=1)
        from_the_right = (self.size.width - 1 - click.x) // _CONTROL_CELLS
        action = actions[-1 - from_the_right] if 0 <= from_the_right < len(actions) else ""
        self.post_message(self.Clicked(line.subject, action))

    def _find(self, key: str, near: int | None = None) -> int | None:
        place = self._cursor if near is None else near
        matches = (index for index, line in enumerate(self._lines) if line.key == key)
        return min(matches, key=lambda index: abs(index - place), default=None)

    def _go_to(self, index: int, step: int) -> None:
        last = len(self._lines) - 1
        index = max(min(index, last), 0)
        if self._lines and not self._lines[index].key:
            index += step if 0 <= index + step <= last else -step
        self._cursor = index
        self._lay_out()

    def _lay_out(self) -> None:
        self._rows = []
        if self._lines and self.size.height:
            if self._opening and self._top_for(min(self._opening[-1], len(self._lines) - 1)) > 0:
                self._top = self._cursor = min(self._opening.start, len(self._lines) - 1)
            self._opening = range(0)
            if self._top > 0:  # leave no room unused below the last line
                self._top = min(self._top, self._cursor, self._top_for(len(self._lines) - 1))
            self._top = max(self._top, self._top_for(self._cursor))
            for index in range(self._top, len(self._lines)):
                self._rows += self._rows_of(index)
                if len(self._rows) >= self.size.height:
                    break
        self.refresh()
        self.post_message(self.Drawn())

    def _top_for(self, last: int) -> int:
        """Return the earliest line that can be at the top while that one is still shown whole."""
        room = self.size.height
        for index in range(last, -1, -1):
            room -= len(self._rows_of(index))
            if room < 0:
                return min(index + 1, last)
        return 0

    def _rows_of(self, index: int) -> list[_ScreenRow[Subject]]:
        line = self._lines[index]
        paint = self._palette.paint
        drawing = line.draw(self.size.width)
        has_cursor = index == self._cursor
        gutter = paint([("▌", "accent") if has_cursor else (" ", ""), *drawing.gutter])
        indent = paint([("▌", "accent") if has_cursor else (" ", ""), (" " * (gutter.cell_len - 1), "")])
        controls = paint(span for sign, _ in drawing.controls for span in ((" ", ""), sign))
        width = max(self.size.width - gutter.cell_len - controls.cell_len, 4)
        most_rows = self.size.height if has_cursor and drawing.most_rows > 1 else drawing.most_rows

        rows: list[_ScreenRow[Subject]] = []
        for paragraph in drawing.paragraphs:
            for text in self._wrapped(paint(paragraph), width, most_rows):
                if rows:
                    rows.append(_ScreenRow(line, indent + text, ()))
                else:
                    rows.append(_ScreenRow(line, gutter + text + controls, [action for _, action in drawing.controls]))
        return rows

    def _wrapped(self, text: Text, width: int, most_rows: int) -> Iterator[Text]:
        """Yield rows of exactly that width. The last ends in dots if there is more."""
        pieces = [text]
        if most_rows > 1 and text.cell_len > width:
            pieces = list(text[: width * (most_rows + 1)].wrap(self.app.console, width))
        for number, piece in enumerate(pieces[:most_rows], 1):
            if number == most_rows < len(pieces):
                piece.rstrip()
                piece.append("…")
            piece.truncate(width, overflow="ellipsis", pad=True)
            yield piece


def plain(key: str, *spans: Span, most_rows: int = 3) -> Line[Subject]:
    """Make a line that nothing can be done with."""
    return Line(key, lambda _: Drawing([spans], most_rows=most_rows))
