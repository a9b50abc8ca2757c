"""The live panel: its frame, and the tab Full."""

from typing import Literal, get_args

from workfaced.errors import Refusal
from workfaced.hosts.claude_code.panel import browse_tab
from workfaced.hosts.claude_code.panel.elements import (
    Child,
    Element,
    Look,
    Room,
    button,
    column,
    dim,
    field,
    fixed,
    pieces,
    row,
    text,
)
from workfaced.hosts.claude_code.panel.notes_tab import NotesTab
from workfaced.notes.text import shorten, utf16_len
from workfaced.session import compaction
from workfaced.session.context import WHAT_A_TRANCHE_IS, Context
from workfaced.session.delivery import preview
from workfaced.session.view import view
from workfaced.session.workface import Workface
from workfaced.store.local.records import Record

PANE = {"id": "workface", "title": "workface", "rows": 22, "columns": 90}

Tab = Literal["compact", "full", "browse"]

_ROWS_FOR_A_FRAME = 14
_TITLES = {"compact": "Notes", "full": "Full", "browse": "Browse"}
_LEGEND = (
    "⊘ omit · ↺ restore · ? ask · − withdraw · ▸ open · ctrl+x tab: keys",
    "+ new · ! check it · ◆ your note, delivered · ◇ not yet",
)


class PanelOpen(Record, frozen=True):
    kind = "PanelOpen"

    is_open: bool = False


class PanelState(Record, frozen=True):
    kind = "PanelState"

    tab: Tab = "compact"
    # Sections and long lines that the owner has opened or closed, by id.
    opened: dict[str, bool] = {}
    # Part of the note field's key: a new key is how the field is emptied.
    notes_written: int = 0
    # In Browse: the words that filter it, and the tranche that is being read.
    filter: str = ""
    reading: str = ""


def draw(context: Context, room: Room) -> Element:
    look = Look(context.settings.colors(), room)
    return _Panel(context, look).draw() | {"hasBareRows": look.has_bare_rows}


class _Panel:
    def __init__(self, context: Context, look: Look) -> None:
        self._context = context
        self._look = look
        self._paint = self._look.paint
        self._state = context.services.records.get(PanelState, context.session)

    def draw(self) -> Element:
        try:
            if tranche := self._context.attached():
                return self._attached(Workface(self._context, tranche))
            notice = text(
                self._paint("/workface start NAME", "code"), f" begins a tranche: {WHAT_A_TRANCHE_IS}. Or attach below."
            )
        except Refusal as refusal:
            notice = self._paint(str(refusal), "bad")
        title = text(self._paint("workface", "accent", bold=True), dim("  not attached"))
        return self._frame(
            [title, notice, text(" "), text("Browse", bold=True)],
            browse_tab.draw(self._context, self._look, self._state.filter, self._state.reading),
            None,
        )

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
            return self._frame(
                top, browse_tab.draw(self._context, self._look, self._state.filter, self._state.reading), None
            )
        key = f"note:{self._state.notes_written}"
        note = field("note", key, label="◆ note", placeholder="your own words, kept for the agent", submitLabel="add")
        return self._frame(top, NotesTab(self._look, self._state.opened).draw(shown), note)

    def _frame(self, top: list[Element], body: list[Child], bottom: Element | None) -> Element:
        warnings = [self._paint(shorten(warning, 300), "warn") for warning in self._context.warnings()[:3]]
        if (
            self._look.room.rows < _ROWS_FOR_A_FRAME
        ):  # rules, a legend and a footer that stays put would leave no room for the notes
            return column(*top[:2], column(*top[2:], *warnings, *body, bottom, overflowY="scroll"), paddingX=1)
        rule = text("─" * self._look.width, color="subtle", wrap="truncate")
        footer = [rule, bottom, *(dim(line, wrap="truncate") for line in _LEGEND)] if bottom else []
        return column(*top, *warnings, rule, column(*body, overflowY="scroll"), *footer, paddingX=1)

    def _tab(self, tab: Tab) -> Element:
        is_current = tab == self._state.tab
        label = text(_TITLES[tab], bold=is_current, underline=is_current, dimColor=not is_current)
        return button(f"tab:{tab}", label, hotkey=_TITLES[tab][0].lower())

    def _full(self, workface: Workface) -> list[Child]:
        texts = {
            "What the agent will receive": preview(workface),
            "What the summarizer will be told": compaction.instructions(self._context, workface),
        }
        body: list[Child] = [dim("As of now. A handoff brief, written at the compaction, goes before each.")]
        for title, content in texts.items():
            body.append(self._look.band(text(f" {title}", bold=True), dim(f"  {utf16_len(content):,} characters")))
            body += [text(piece) for piece in pieces(content.expandtabs(4), 4000)]
        return body
