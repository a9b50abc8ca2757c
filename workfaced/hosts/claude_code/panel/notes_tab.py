"""The panel's first tab. A button's action names its line by text, so an old drawing cannot misfire."""

from collections.abc import Mapping
from itertools import groupby

from workfaced.hosts.claude_code.panel.elements import (
    Child,
    Element,
    Look,
    button,
    cells,
    cut,
    dim,
    fill,
    fixed,
    row,
    text,
)
from workfaced.notes.document import OWNER, heading_as_read, section_key
from workfaced.notes.highlight import Span, highlight
from workfaced.notes.text import counted
from workfaced.session.findings import format_findings
from workfaced.view.clipping import clip
from workfaced.view.notes import Row, SectionView, View

_MOST_ROWS = 1000
_LONGEST_OPEN_LINE = 8000
_GUTTER = 3
_CONTROL = 2
# The host's time goes by the element, so only lines that are in view, or this near it, get colours and controls.
_MARGIN_ROWS = 6
# Tab loses its place when controls come and go, so while the panel has the keyboard these all stay.
_MOST_ROWS_FOR_KEYS = 400


class NotesTab:
    def __init__(self, look: Look, opened: Mapping[str, bool]) -> None:
        self._look = look
        self._opened = opened
        self._in_view = range(look.room.offset - _MARGIN_ROWS, look.room.offset + look.room.rows + _MARGIN_ROWS)
        self._height = 0

    def draw(self, shown: View) -> list[Child]:
        look = self._look
        body = self._rows(shown.head)
        for section in shown.sections:
            key = section_key(section.title)
            matters_most = key == OWNER or heading_as_read(section.title).startswith("live state")
            is_open = self._opened.get(section.heading.id, look.is_docked or matters_most)
            body += [self._band(section, is_open), *(self._rows(section.rows) if is_open else ())]
            if self._height >= _MOST_ROWS:
                body.append(dim("There is more than a panel can draw. Close a section, or run `workface show`."))
                break
        if shown.deleted_notes:
            title = look.paint(" Your notes, gone from the file but still handed over", "warn", wrap="truncate")
            body += [look.band(title), *(self._row(note, is_in_file=False) for note in shown.deleted_notes)]
        if shown.findings:
            body.append(look.band(look.paint(" Reality check", "warn", bold=True)))
            for line in format_findings(shown.findings):
                body.append(row(text(*look.painted(highlight(line))), paddingLeft=_GUTTER))
        if shown.omitted:
            restore = button("restore-all", "↺ restore all")
            body.append(row(dim(f"{counted(shown.omitted, 'item')} omitted"), restore, columnGap=2, marginTop=1))
        return body

    def _band(self, section: SectionView, is_open: bool) -> Element:
        look = self._look
        heading = section.heading
        title = cut(section.title, max(self._look.width - 20, 10))
        self._height += 2 if look.is_docked else 1
        label = [
            look.paint("▾ " if is_open else "▸ ", "accent"),
            dim(title, strikethrough=True) if heading.omitted_by else text(title, bold=True),
        ]
        if not is_open:
            new = sum(line.new for line in section.rows)
            is_flagged = any(line.flag for line in section.rows)
            label.append(dim(f"  {len(section.rows)}"))
            if new:
                label.append(look.paint(f" +{new}", "good"))
            if is_flagged:
                label.append(look.paint(" !", "bad"))
        controls = fixed(*self._controls(heading), columnGap=1)
        return look.band(fixed(text(" ")), fill(_opener(heading, is_open, *label)), controls)

    def _rows(self, lines: list[Row]) -> list[Child]:
        body: list[Child] = []
        for is_drawn_in_full, run in groupby(lines[: max(_MOST_ROWS - self._height, 0)], self._place):
            if is_drawn_in_full:
                body += map(self._row, run)
            else:
                self._look.has_bare_rows = True
                plain = [" " * _GUTTER + cut(line.text, self._text_width(line)) for line in run]
                body += [text("\n".join(plain[at : at + 40]), wrap="truncate") for at in range(0, len(plain), 40)]
        return body

    def _place(self, line: Row) -> bool:
        """Add the line's rows to the height so far, and return whether it needs its colours and controls."""
        is_open = self._opened.get(line.id, False)
        top = self._height
        self._height += 1
        if is_open:
            self._height += min(cells(line.text), _LONGEST_OPEN_LINE) // self._text_width(line)
        # Were the focused control to go, the host would focus another and scroll back to it.
        is_in_reach = top in self._in_view or self._look.room.focused.endswith(line.id)
        return is_open or is_in_reach or (self._look.room.has_keyboard and top < _MOST_ROWS_FOR_KEYS)

    def _text_width(self, line: Row) -> int:
        return max(self._look.width - _GUTTER - _CONTROL * (4 if line.owner else 3), 10)

    def _row(self, line: Row, is_in_file: bool = True) -> Element:
        look = self._look
        is_open = self._opened.get(line.id, False)
        width = self._text_width(line)
        content = clip(line.text, _LONGEST_OPEN_LINE) if is_open else cut(line.text, width)
        wrap = "wrap" if is_open else "truncate"
        if line.omitted_by:
            words = dim(content, strikethrough=True, wrap=wrap)
        elif line.text.startswith("# "):
            words = look.paint(content[2:], "accent", bold=True, wrap=wrap)
        else:
            words = text(*look.painted(_spans(line.text, content)), wrap=wrap)
        signs = text(*look.painted([line.news_sign, line.note_sign]))
        gutter = fixed(signs, width=_GUTTER) if line.flag or line.new or line.owner else None
        more = _opener(line, is_open, "▾" if is_open else "▸", dimColor=True) if cells(line.text) > width else None
        controls = self._controls(line) if is_in_file else [_control(line, "withdraw", "withdraw", "withdraw")]
        buttons = fixed(more, *controls, columnGap=1, paddingLeft=1)
        return row(gutter, fill(words), buttons, paddingLeft=0 if gutter else _GUTTER)

    def _controls(self, line: Row) -> list[Child]:
        controls = (line.ask_control, line.omit_control)
        ask, omit = (sign if role == "dim" else self._look.paint(sign, role) for sign, role in controls)
        return [
            _control(line, "withdraw", "withdraw", "−") if line.owner else None,
            _control(line, "ask", "unask" if line.asked else "ask", ask),
            _control(line, "omit", "restore" if line.omitted_by else "omit", omit),
        ]


def _control(line: Row, slot: str, action: str, label: Child) -> Element:
    """Make a line's button. `slot` names its place, which stays the same when a toggle changes its action."""
    return button(f"{action}:{line.id}", label, key=f"{slot}:{line.number}:{line.id}", dimColor=True)


def _opener(line: Row, is_open: bool, *label: Child, **props: bool) -> Element:
    return button(f"{'close' if is_open else 'open'}:{line.id}", *label, key=f"open:{line.number}:{line.id}", **props)


def _spans(whole: str, shown: str) -> list[Span]:
    """Highlight `whole` as far as it is `shown`: a sha or a backticked path may be cut in two."""
    spans = []
    position = 0
    for piece, role in highlight(whole[: len(shown) + 200]):
        spans.append((shown[position : position + len(piece)], role))
        position += len(piece)
    return [span for span in spans if span[0]]
