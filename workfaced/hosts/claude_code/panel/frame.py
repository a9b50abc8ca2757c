"""The live panel: its frame, and the tab Full."""

from typing import Literal, get_args

from workfaced.commands.choosing import WHAT_A_TRANCHE_IS
from workfaced.data.record import Record
from workfaced.errors import Refusal
from workfaced.gather.facts import facts_about, warnings
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.handover import with_handover_facts
from workfaced.gather.notes_for_owner import read_view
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
from workfaced.notes.text import utf16_len
from workfaced.session import compaction, composing
from workfaced.session.facts import NotesSnapshot
from workfaced.view.clipping import clip

Tab = Literal["compact", "full", "browse"]

_ROWS_FOR_A_FRAME = 14
_TITLES = {"compact": "Notes", "full": "Full", "browse": "Browse"}
_LEGEND = (
    "⊘ omit · ↺ restore · ? ask · − withdraw · ▸ open · ctrl+x tab: keys",
    "+ new · ! check it · ◆ your note, delivered · ◇ not yet",
)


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


def draw(gatherer: Gatherer, room: Room) -> Element:
    look = Look(gatherer.request.settings.colors(), room)
    return _Panel(gatherer, look).draw() | {"hasBareRows": look.has_bare_rows}


class _Panel:
    def __init__(self, gatherer: Gatherer, look: Look) -> None:
        self._gatherer = gatherer
        self._look = look
        self._paint = look.paint
        self._state = gatherer.services.records.get(PanelState, gatherer.caller.session)

    def draw(self) -> Element:
        try:
            tranche = self._gatherer.attached()
            if tranche:
                return self._attached(self._gatherer.reader.snapshot(tranche))
            start = self._paint("/workface start NAME", "code")
            notice = text(start, f" begins a tranche: {WHAT_A_TRANCHE_IS}. Or attach below.")
        except Refusal as refusal:
            notice = self._paint(str(refusal), "bad")
        title = text(self._paint("workface", "accent", bold=True), dim("  not attached"))
        return self._frame([title, notice, text(" "), text("Browse", bold=True)], self._browse())

    def _attached(self, snapshot: NotesSnapshot) -> Element:
        view = read_view(self._gatherer, snapshot)
        (name, _), *figures = view.header
        facts = [part for piece, role in figures for part in (dim(" · "), self._paint(piece, role))][1:]
        tabs = fixed(*map(self._tab, get_args(Tab)), columnGap=2)
        top = [
            row(self._paint(name, "accent", bold=True), text(*facts), columnGap=2, flexWrap="wrap"),
            row(tabs, dim(view.last_handover), justifyContent="space-between", flexWrap="wrap", columnGap=2),
        ]
        if self._state.tab == "full":
            return self._frame(top, self._full(snapshot))
        if self._state.tab == "browse":
            return self._frame(top, self._browse())
        key = f"note:{self._state.notes_written}"
        note = field("note", key, label="◆ note", placeholder="your own words, kept for the agent", submitLabel="add")
        return self._frame(top, NotesTab(self._look, self._state.opened).draw(view), note)

    def _browse(self) -> list[Child]:
        return browse_tab.draw(self._gatherer, self._look, self._state.filter, self._state.reading)

    def _frame(self, top: list[Element], body: list[Child], bottom: Element | None = None) -> Element:
        problems = [self._paint(clip(warning, 300), "warn") for warning in warnings(self._gatherer)[:3]]
        # In a low pane, rules, a legend and a footer that stays put would leave no room for the notes.
        if self._look.room.rows < _ROWS_FOR_A_FRAME:
            return column(*top[:2], column(*top[2:], *problems, *body, bottom, overflowY="scroll"), paddingX=1)
        rule = text("─" * self._look.width, color="subtle", wrap="truncate")
        footer = [rule, bottom, *(dim(line, wrap="truncate") for line in _LEGEND)] if bottom else []
        return column(*top, *problems, rule, column(*body, overflowY="scroll"), *footer, paddingX=1)

    def _tab(self, tab: Tab) -> Element:
        is_current = tab == self._state.tab
        label = text(_TITLES[tab], bold=is_current, underline=is_current, dimColor=not is_current)
        return button(f"tab:{tab}", label, hotkey=_TITLES[tab][0].lower())

    def _full(self, snapshot: NotesSnapshot) -> list[Child]:
        facts = with_handover_facts(self._gatherer, facts_about(self._gatherer, snapshot), "compaction")
        texts = {
            "What the agent will receive": composing.preview(facts),
            "What the summarizer will be told": compaction.instructions(facts),
        }
        body: list[Child] = [dim("As of now. A handoff brief, written at the compaction, goes before each.")]
        for title, content in texts.items():
            body.append(self._look.band(text(f" {title}", bold=True), dim(f"  {utf16_len(content):,} characters")))
            body += [text(piece) for piece in pieces(content.expandtabs(4), 4000)]
        return body
