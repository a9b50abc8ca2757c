"""The screen: the tabs, and around them their names, the open tranche, a field to type in, and the keys."""

import asyncio
from collections.abc import Iterable

from rich.style import Style
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.widgets import ContentSwitcher, Input, Static

from workfaced.notes.highlight import Span
from workfaced.notes.text import counted, fold, printable
from workfaced.panel.lines import Lines
from workfaced.panel.notes_tab import LEGEND
from workfaced.panel.overview_tab import Entry
from workfaced.view.notes import Row, joined
from workfaced.view.panel import OpenTranche, Tab
from workfaced.view.terminal import Palette

TITLES: dict[Tab, str] = {"overview": "Overview", "notes": "Notes", "handover": "Hand-over"}

# For each thing that the panel can be doing: its keys, what each does, and the action for a click on it.
_QUIT = ("q", "quit", "quit")
_KEYS = {
    "overview": [("↑↓", "move", ""), ("enter", "open", "choose"), ("/", "filter", "type_filter"), _QUIT],
    "notes": [
        ("o", "⊘ omit/restore", "on_line('omit')"),
        ("a", "? ask", "on_line('ask')"),
        ("n", "note", "type_note"),
        ("w", "− withdraw", "on_line('withdraw')"),
        _QUIT,
    ],
    "handover": [("↑↓", "scroll", ""), ("n", "note", "type_note"), _QUIT],
    "sessions": [("↑↓", "move", ""), ("enter", "ask this session", "choose"), ("esc", "cancel", "leave")],
    "note": [("enter", "add the note", ""), ("esc", "back, and keep the text", "leave")],
    "filter": [("enter", "back to the list", ""), ("esc", "clear", "leave")],
}
_MOST_WARNINGS = 2


class Field(Input):
    def __init__(self, id: str, placeholder: str) -> None:
        super().__init__(id=id, placeholder=placeholder, compact=True, select_on_focus=False)
        self.cursor_blink = False  # which would wake us twice a second

    async def catch_up(self) -> None:
        """Return once it has taken in all that was typed. Over a slow link, many keys arrive at once."""
        is_done = asyncio.Event()
        if self.call_later(is_done.set):
            await is_done.wait()

    def _on_paste(self, event: events.Paste) -> None:
        """Join the lines. Input itself would keep only the first."""
        event.text = printable(fold(event.text))


class Frame(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self.palette = Palette({})
        self.overview = Lines[Entry]("overview")
        self.notes = Lines[Row]("notes")
        self.sessions = Lines[Entry]("sessions")
        self.lists: dict[str, Lines[Entry] | Lines[Row]] = {
            "overview": self.overview,
            "notes": self.notes,
            "sessions": self.sessions,
        }
        self.handover = VerticalScroll(Static(id="handover-text"), id="handover", can_focus=False)
        self.filter = Field("filter", "/ filters by name, goal, repo or branch")
        self.note = Field("note", "")
        self._message = ""
        self._texts: dict[str, Text] = {}

    def compose(self) -> ComposeResult:
        yield Static(id="tabs")
        yield Static(id="about")
        yield Static(id="warnings")
        yield ContentSwitcher(self.overview, self.notes, self.handover, self.sessions, initial="notes")
        yield Static(id="message")
        yield self.filter
        yield self.note
        yield Static(id="keys")

    def draw(self, tab: Tab, mode: str, tranche: OpenTranche | None) -> None:
        self.query_one(ContentSwitcher).current = "sessions" if mode == "sessions" else tab
        self._fill("tabs", _tabs(self.palette, tab))
        self._fill("about", _about(self.palette, tranche) if tranche and tab != "overview" else Text())
        self._fill("keys", _keys(self.palette, _KEYS[mode]))
        if not self._message:
            self._fill("message", self.palette.paint([(LEGEND if tab == "notes" else "", "dim")]))
        self.note.placeholder = "Type your note" if mode == "note" else "n adds a note in your own words"
        self.filter.display = tab == "overview"
        # If its tranche goes while the owner types, the rest of their words must not be taken for commands.
        self.note.display = tab != "overview" or mode == "note"

    def say(self, text: str, role: str = "") -> None:
        self._message = text
        self._fill("message", self.palette.paint([(fold(text), role)]))

    def warn(self, warnings: list[str]) -> None:
        self._fill("warnings", self.palette.paint([("\n".join(map(fold, warnings[:_MOST_WARNINGS])), "warn")]))

    def show_handover(self, handover: str, brief: str) -> None:
        spans = [
            (f" What the agent would get now: {counted(len(handover), 'character')} ", "chosen"),
            (f"\n{handover}\n\n".expandtabs(4), ""),
            (" The latest brief ", "chosen"),
            (f"\n{brief}".expandtabs(4), ""),
        ]
        self._fill("handover-text", self.palette.paint(spans if handover else ()))

    def _fill(self, widget_id: str, text: Text) -> None:
        """Each update costs a new layout, so one that changes nothing is left out."""
        if text != self._texts.get(widget_id):
            self._texts[widget_id] = text
            widget = self.query_one(f"#{widget_id}", Static)
            widget.update(text)
            widget.display = bool(text)


def _tabs(palette: Palette, current: Tab) -> Text:
    names = (
        _clickable(palette.paint([(f" {number} {title} ", "chosen" if tab == current else "")]), f"open_tab('{tab}')")
        for number, (tab, title) in enumerate(TITLES.items(), 1)
    )
    return Text(" ").join(names)


def _about(palette: Palette, tranche: OpenTranche) -> Text:
    """Return the tranche's figures, and under them whose side is shown."""
    session = next((it for it in tranche.sessions if it.id == tranche.session), None)
    whose: list[Span] = [("no session is running", "dim")]
    if session:
        role = "bad" if session.status == "waiting" else "dim"
        whose = [(f"{session.host} {fold(session.name)}", "dim"), (session.status_in_words, role)]
    second = palette.paint(joined([*whose, (tranche.view.last_handover if tranche.view else "", "dim")]))
    if len(tranche.sessions) > 1:
        second = _keys(palette, [("s", f"next of {len(tranche.sessions)}: ", "next_session")]) + second
    return Text("\n").join([palette.paint(joined(tranche.header or [(tranche.name, "accent")])), second])


def _keys(palette: Palette, listed: Iterable[tuple[str, str, str]]) -> Text:
    parts = (_clickable(palette.paint([(key, "accent"), (f" {does}", "")]), action) for key, does, action in listed)
    return Text("  ").join(parts)


def _clickable(text: Text, action: str) -> Text:
    if action:
        text.stylize(Style(meta={"@click": f"app.{action}"}))
    return text
