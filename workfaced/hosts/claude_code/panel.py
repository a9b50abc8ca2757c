"""The live panel. A button's action names its line by text, so an old drawing cannot misfire."""

from typing import Literal, get_args

from msgspec import Struct

from workfaced.errors import Refusal
from workfaced.hosts.claude_code.elements import (
    THEME,
    Child,
    Element,
    button,
    cells,
    column,
    dim,
    field,
    fill,
    fixed,
    painted,
    row,
    text,
)
from workfaced.notes.document import LINE_BUDGET, OWNER, section_key
from workfaced.notes.highlight import highlight
from workfaced.notes.text import age, counted, shorten, units
from workfaced.operations import compaction, looking, reality
from workfaced.operations.context import Context
from workfaced.operations.delivery import prepare
from workfaced.operations.view import Row, SectionView, View, age_role, size_role, view
from workfaced.operations.workface import Workface

PANE = {"id": "workface", "title": "workface", "rows": 22, "columns": 90}

Tab = Literal["compact", "full", "browse"]

_MOST_ROWS = 400
_ROWS_FOR_A_FRAME = 14
_MOST_TRANCHES = 100
_LONGEST_OPEN_LINE = 8000
_LEGEND = "✕ omit · ? ask about · − withdraw · ▸ open · ctrl+x tab for keys"
_BAND = "userMessageBackground"
_GUTTER, _CONTROLS = 3, 6


class PanelOpen(Struct, frozen=True):
    is_open: bool = False


class PanelState(Struct, frozen=True):
    tab: Tab = "compact"
    # Sections and long lines that the owner has opened or closed, by id.
    opened: dict[str, bool] = {}
    # Part of the note field's key: a new key is how the field is emptied.
    notes_written: int = 0


def draw(context: Context, columns: int, rows: int, is_docked: bool) -> Element:
    return _Panel(context, columns, rows, is_docked).draw()


class _Panel:
    def __init__(self, context: Context, columns: int, rows: int, is_docked: bool) -> None:
        self._context, self._is_docked = context, is_docked
        self._columns, self._is_low = columns - 2, rows < _ROWS_FOR_A_FRAME
        self._state = context.services.records.get(PanelState, context.session)
        self._colors = THEME | context.settings.colors()
        self._rows_left = _MOST_ROWS

    def draw(self) -> Element:
        try:
            if tranche := self._context.attached():
                return self._attached(Workface(self._context, tranche))
            notice = text(self._paint("/workface start NAME", "code"), " begins new notes, or attach below.")
        except Refusal as refusal:
            notice = self._paint(str(refusal), "bad")
        title = text(self._paint("workface", "accent", bold=True), dim("  not attached"))
        return self._frame([title, notice, text(" "), text("Browse", bold=True)], self._browse(None), None)

    def _attached(self, workface: Workface) -> Element:
        shown = view(workface)
        (name, _), *figures = shown.header
        facts = [part for piece, role in figures for part in (dim(" · "), self._paint(piece, role))][1:]
        header = row(self._paint(name, "accent", bold=True), text(*facts), columnGap=2, flexWrap="wrap")
        tabs = fixed(*map(self._tab, get_args(Tab)), columnGap=2)
        top = [
            header,
            row(tabs, dim(shown.last_handover), justifyContent="space-between", flexWrap="wrap", columnGap=2),
        ]
        if self._state.tab == "full":
            return self._frame(top, self._full(workface), None)
        if self._state.tab == "browse":
            return self._frame(top, self._browse(workface.tranche.key), None)
        key = f"note:{self._state.notes_written}"
        note = field("note", key, label="◆ note", placeholder="your own words, kept for the agent", submitLabel="add")
        return self._frame(top, self._compact(shown), note)

    def _frame(self, top: list[Element], body: list[Child], bottom: Element | None) -> Element:
        warnings = [self._paint(shorten(warning, 300), "warn") for warning in self._context.warnings()[:3]]
        if self._is_low:  # rules, a legend and a footer that stays put would leave no room for the notes
            return column(*top[:2], column(*top[2:], *warnings, *body, bottom, overflowY="scroll"), paddingX=1)
        rule = text("─" * self._columns, color="subtle", wrap="truncate")
        footer = [rule, bottom, dim(_LEGEND, wrap="truncate")] if bottom else []
        return column(*top, *warnings, rule, column(*body, overflowY="scroll"), *footer, paddingX=1)

    def _tab(self, tab: Tab) -> Element:
        is_current = tab == self._state.tab
        label = text(tab.title(), bold=is_current, underline=is_current, dimColor=not is_current)
        return button(f"tab:{tab}", label, hotkey=tab[0])

    def _compact(self, shown: View) -> list[Child]:
        body = self._rows(shown.head)
        for section in shown.sections:
            key = section_key(section.title)
            matters_most = key == OWNER or key.startswith("live state")
            is_open = self._state.opened.get(section.heading.id, self._is_docked or matters_most)
            body += [self._band(section, is_open), *(self._rows(section.rows) if is_open else ())]
            if self._rows_left <= 0:
                body.append(dim("There is more than a panel can draw. Close a section, or run `workface show`."))
                break
        if shown.deleted_notes:
            title = self._paint(" Your notes, gone from the file but still handed over", "warn", wrap="truncate")
            body += [self._banded(title), *(self._row(note, is_in_file=False) for note in shown.deleted_notes)]
        if shown.findings:
            lines = reality.as_lines(shown.findings)
            body += [self._banded(self._paint(" Reality check", "warn", bold=True))]
            body += [row(text(*painted(highlight(line), self._colors)), paddingLeft=_GUTTER) for line in lines]
        if shown.omitted:
            restore = button("restore-all", "↺ restore all")
            body.append(row(dim(f"{counted(shown.omitted, 'item')} omitted"), restore, columnGap=2, marginTop=1))
        return body

    def _banded(self, *children: Child) -> Element:
        return row(*children, backgroundColor=_BAND, marginTop=int(self._is_docked))

    def _band(self, section: SectionView, is_open: bool) -> Element:
        heading, is_omitted = section.heading, bool(section.heading.omitted_by)
        self._rows_left -= 1
        title = shorten(section.title, max(self._columns - 20, 10))
        label = [
            self._paint("▾ " if is_open else "▸ ", "accent"),
            dim(title, strikethrough=True) if is_omitted else text(title, bold=True),
        ]
        if not is_open:
            new, is_flagged = sum(line.new for line in section.rows), any(line.flag for line in section.rows)
            label.append(dim(f"  {len(section.rows)}"))
            label += [self._paint(f" +{new}", "good")] * bool(new) + [self._paint(" !", "bad")] * is_flagged
        return self._banded(fixed(text(" ")), fill(_opener(heading, is_open, *label)), self._controls(heading, None))

    def _rows(self, lines: list[Row]) -> list[Child]:
        drawn = lines[: max(self._rows_left, 0)]
        self._rows_left -= len(drawn)
        return [self._row(line) for line in drawn]

    def _row(self, line: Row, is_in_file: bool = True) -> Element:
        is_open = self._state.opened.get(line.id, False)
        is_long = cells(line.text) > self._columns - _GUTTER - _CONTROLS - 2 * line.owner
        content = shorten(line.text, _LONGEST_OPEN_LINE if is_open else 2 * self._columns)
        wrap = "wrap" if is_open else "truncate"
        if line.omitted_by:
            words = dim(content, strikethrough=True, wrap=wrap)
        elif line.text.startswith("# "):
            words = self._paint(content[2:], "accent", bold=True, wrap=wrap)
        else:
            words = text(*painted(highlight(content), self._colors), wrap=wrap)
        sign = self._paint("!", "bad", bold=True) if line.flag else self._paint("+" if line.new else " ", "good")
        gutter = fixed(sign, self._paint("◆" * line.owner, "accent"), width=_GUTTER)
        more = _opener(line, is_open, dim("▾" if is_open else "▸"))
        return row(gutter, fill(words), self._controls(line, more if is_long else None, is_in_file))

    def _controls(self, line: Row, more: Element | None, is_in_file: bool = True) -> Element:
        def control(slot: str, action: str, label: Child, target: str = line.id) -> Element:
            return button(f"{action}:{target}", label, key=f"{slot}:{line.number}:{line.id}", dimColor=True)

        if not is_in_file:
            return fixed(more, control("withdraw", "withdraw", "withdraw"), columnGap=1, paddingLeft=1)
        return fixed(
            more,
            control("withdraw", "withdraw", "−") if line.owner else None,
            control("ask", "unask", self._paint("✓", "good")) if line.asked else control("ask", "ask", "?"),
            control("omit", "restore", self._paint("↺", "accent"), line.omitted_by)
            if line.omitted_by
            else control("omit", "omit", "✕"),
            columnGap=1,
            paddingLeft=1,
        )

    def _full(self, workface: Workface) -> list[Child]:
        texts = {
            "What the agent will receive": prepare(workface, "compaction").text,
            "What the summarizer will be told": compaction.instructions(self._context, workface),
        }
        body: list[Child] = [dim("As of now. A handoff brief, written at the compaction, goes before each.")]
        for title, content in texts.items():
            body.append(self._banded(text(f" {title}", bold=True), dim(f"  {units(content):,} characters")))
            body += [text(piece) for piece in _pieces(content.expandtabs(4))]
        return body

    def _browse(self, current: str | None) -> list[Child]:
        found = looking.overviews(self._context)
        body: list[Child] = [] if found else [dim("There are no tranches yet.")]
        for overview in found[:_MOST_TRANCHES]:
            is_current = overview.tranche == current
            name = self._paint(overview.tranche, "accent" if is_current else "", bold=True, wrap="truncate")
            lines, seconds = overview.lines or 0, overview.age_seconds or 0
            size = self._paint(f"{lines}/{LINE_BUDGET}".rjust(8), size_role(lines))
            figures = None if overview.problem else fixed(size, self._paint(age(seconds).rjust(5), age_role(seconds)))
            action = dim("attached") if is_current else button(f"attach:{overview.tranche}", "attach")
            body.append(row(fill(name), figures, fixed(action, width=10, justifyContent="flex-end")))
            body += [dim(f"  ● {session.name} {session.status}", wrap="truncate") for session in overview.sessions]
            body.append(self._paint(f"  {overview.problem}", "bad") if overview.problem else None)
        return [
            *body,
            dim(f"and {len(found) - _MOST_TRANCHES} more: /workface list") if found[_MOST_TRANCHES:] else None,
        ]

    def _paint(self, content: str, role: str, **props: object) -> Element:
        return text(content, color=self._colors.get(role), **props)


def _opener(line: Row, is_open: bool, *label: Child) -> Element:
    return button(f"{'close' if is_open else 'open'}:{line.id}", *label, key=f"open:{line.number}:{line.id}")


def _pieces(content: str, size: int = 4000) -> list[str]:
    """The host limits the length of one text."""
    pieces = []
    while len(content) > size:
        end = content.rfind("\n", 1, size)
        pieces.append(content[:end] if end > 0 else content[:size])
        content = content[end + 1 :] if end > 0 else content[size:]
    return [*pieces, content]
