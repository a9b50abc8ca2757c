"""The lines of the tab Notes."""

from functools import partial

from msgspec import structs

from workfaced.notes import live_states
from workfaced.notes.document import heading_as_read
from workfaced.notes.highlight import highlight
from workfaced.notes.text import counted
from workfaced.panel.lines import Drawing, Line, plain
from workfaced.session.findings import format_findings
from workfaced.view.clipping import clip
from workfaced.view.notes import Row, View

LEGEND = "+ new · ! check it · ◆ your note, delivered · ◇ not yet"

_MOST_ROWS = 3
_LONGEST_LINE = 8000
_NO_CONTROL = ((" ", ""), "")
_WITHDRAW = (("−", "dim"), "withdraw")


def lines_of(view: View) -> list[Line[Row]]:
    gap: Line[Row] = plain("")
    digits = len(str(view.status.lines + len(view.deleted_notes)))

    def line(row: Row, is_heading: bool = False, is_in_file: bool = True) -> Line[Row]:
        return Line(row.id, partial(_draw, row, digits, is_heading, is_in_file), row)

    lines = [line(row) for row in view.head]
    for section in view.sections:
        lines += [gap, line(section.heading, is_heading=True), *map(line, section.rows)]
    if view.deleted_notes:
        lines += [gap, plain("deleted", ("Your notes, gone from the file but still handed over", "warn"))]
        lines += (line(row, is_in_file=False) for row in view.deleted_notes)
    if view.findings:
        lines += [gap, plain("findings", ("Reality check", "warn"))]
        lines += (plain(text, *highlight(text)) for text in format_findings(view.findings))
    if view.omitted:
        lines += [gap, plain("omitted", (f"{counted(view.omitted, 'item')} omitted. R restores all.", "dim"))]
    if lines[:1] == [gap]:
        del lines[0]
    return lines or [plain("empty", ("The notes are empty.", "dim"))]


def live_state_in(view: View, lines: list[Line[Row]]) -> range:
    """Return the indexes of the first live state's lines."""
    for section in view.sections:
        if heading_as_read(section.title).startswith(live_states.PLAIN):
            start = next(index for index, line in enumerate(lines) if line.subject is section.heading)
            return range(start, start + 1 + len(section.rows))
    return range(0)


def _draw(row: Row, digits: int, is_heading: bool, is_in_file: bool, _width: int) -> Drawing:
    gutter = [(f"{row.number:>{digits}} ", "dim"), row.news_sign, row.note_sign, (" ", "")]
    in_file = [(row.ask_control, "ask"), (row.omit_control, "omit")] if is_in_file else []
    controls = [_WITHDRAW if row.owner or row.unverified else _NO_CONTROL, *in_file]
    spans = structs.replace(row, text=clip(row.text, _LONGEST_LINE)).spans(is_heading)
    return Drawing([spans], gutter, controls, _MOST_ROWS)
