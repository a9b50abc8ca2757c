"""The application: which tab is open, and what each key does. Every rule is the daemon's."""

import sys

from msgspec import structs
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from workfaced.panel import frame, notes_tab, overview_tab
from workfaced.panel.frame import Field, Frame
from workfaced.panel.lines import Lines
from workfaced.panel.link import Answered, Arrived, Link, News
from workfaced.panel.overview_tab import Entry
from workfaced.view.notes import Row
from workfaced.view.panel import OpenTranche, PanelContent, Tab
from workfaced.view.terminal import Palette

_KEYS = {
    "up,k": "move(-1)",
    "down,j": "move(1)",
    "pageup": "page(-1)",
    "pagedown,space": "page(1)",
    "home,g": f"move(-{sys.maxsize})",
    "end,G": f"move({sys.maxsize})",
    "1": "open_tab('overview')",
    "2": "open_tab('notes')",
    "3": "open_tab('handover')",
    "tab,right": "next_tab(1)",
    "shift+tab,left": "next_tab(-1)",
    "enter": "choose",
    "escape": "leave",
    "backspace": "erase",
    "slash": "type_filter",
    "n": "type_note",
    "o": "on_line('omit')",
    "r": "on_line('restore')",
    "R": "restore_all",
    "a,question_mark": "on_line('ask')",
    "w": "on_line('withdraw')",
    "s": "next_session",
    "q,ctrl+c": "quit",
}


class Panel(App[None]):
    CSS_PATH = "panel.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    # With priority, keys are handled in their order. Else the word typed just after `n` could be taken for commands.
    BINDINGS = [Binding(keys, action, priority=True) for keys, action in _KEYS.items()]

    def __init__(self, link: Link) -> None:
        super().__init__(ansi_color=True)
        self._link = link
        self._frame = Frame()
        self._overview_content = PanelContent()
        self._home = ""
        self._tranche: OpenTranche | None = None
        # The line to be asked about, while the owner picks a session.
        self._asked: Row | None = None

    def compose(self) -> ComposeResult:
        yield self._frame

    def on_mount(self) -> None:
        self._draw_frame()
        self._link.listen(lambda news: self.call_later(self._hear, news))

    # What the daemon says

    def _hear(self, news: News) -> None:
        if isinstance(news, Arrived):
            self._show(news)
        else:
            self._show_answer(news)

    def _show(self, arrived: Arrived) -> None:
        request = self._link.request
        if structs.replace(arrived.request, in_view=request.in_view) != request:
            return  # the owner has moved on since
        content = arrived.content
        self._frame.palette = Palette(content.colors)
        self._home = content.home
        if content.refusal:
            self._frame.say(content.refusal, "warn")
        if content.tranche:
            self._show_tranche(content.tranche)
        else:
            self._show_overview(content, has_lost_tranche=request.tab != "overview")
        self._frame.warn(content.warnings)
        self._draw_frame()

    def _show_answer(self, answer: Answered) -> None:
        self._frame.say(answer.text, "bad" if answer.is_refusal else "")
        if answer.is_refusal and answer.command.get("action") == "note":
            self._frame.note.value = f"{answer.command['text']} {self._frame.note.value}".strip()

    def _show_overview(self, content: PanelContent, has_lost_tranche: bool) -> None:
        if has_lost_tranche:
            self._forget_tranche()
            self._ask_for(tab="overview", tranche_id="", name="", session="")
        self._overview_content = content
        self._frame.overview.show(overview_tab.lines_of(content, self._frame.filter.value), self._frame.palette)

    def _show_tranche(self, tranche: OpenTranche) -> None:
        self._tranche = tranche
        self._ask_for(tranche_id=tranche.id, name=tranche.name, session=tranche.session or "")
        if self._link.request.tab == "notes":
            lines = notes_tab.lines_of(tranche.view) if tranche.view else []
            live_state = notes_tab.live_state_in(tranche.view, lines) if tranche.view else range(0)
            self._frame.notes.show(lines, self._frame.palette, live_state)
            return
        self._frame.show_handover(tranche.handover, tranche.brief)

    # What the owner does

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """While the owner types, every key that is text is the field's."""
        return not isinstance(self.focused, Field) or action in ("choose", "erase", "leave")

    def action_move(self, steps: int) -> None:
        self._frame.say("")
        self._draw_frame()
        if self._list:
            self._list.move(steps)
        else:
            self._frame.handover.scroll_relative(y=steps, animate=False)

    def action_page(self, pages: int) -> None:
        if self._list:
            self._list.move_by_page(pages)
        else:
            self.action_move(pages * (self._frame.handover.size.height - 1))

    def action_open_tab(self, tab: Tab) -> None:
        self._asked = None
        entry = self._frame.overview.chosen
        if tab == "overview" or self._link.request.name:
            self._ask_for(tab=tab)
        elif entry:
            self._open(entry, tab)
        self._frame.say("")
        self._draw_frame()

    def action_next_tab(self, step: int) -> None:
        tabs = list(frame.TITLES)
        self.action_open_tab(tabs[(tabs.index(self._link.request.tab) + step) % len(tabs)])

    async def action_choose(self) -> None:
        entry = self._list.chosen if self._list else None
        if isinstance(self.focused, Field):
            await self._submit(self.focused)
        elif isinstance(entry, Entry):
            self._choose(entry)

    async def action_erase(self) -> None:
        if isinstance(self.focused, Field):
            await self.focused.catch_up()
            self.focused.action_delete_left()

    def action_leave(self) -> None:
        if self._mode in ("filter", "overview"):
            self._frame.filter.clear()
        self._asked = None
        self._focus(None)

    def action_type_filter(self) -> None:
        self.action_open_tab("overview")
        self._focus(self._frame.filter)

    def action_type_note(self) -> None:
        if self._mode == "overview" and self._frame.overview.chosen:
            self._open(self._frame.overview.chosen, "notes")
        if self._mode in ("notes", "handover"):
            self._focus(self._frame.note)

    def action_on_line(self, action: str) -> None:
        if self._mode == "notes" and self._frame.notes.chosen:
            self._act_on(self._frame.notes.chosen, action)

    def action_restore_all(self) -> None:
        if self._mode == "notes":
            self._run_verb("restore", all=True)

    def action_next_session(self) -> None:
        ids = [session.id for session in self._tranche.sessions] if self._tranche else []
        if self._link.request.session in ids:
            self._ask_for(session=ids[(ids.index(self._link.request.session) + 1) % len(ids)])

    def on_lines_clicked(self, click: Lines.Clicked) -> None:
        self._focus(None)
        if isinstance(click.subject, Entry):
            self._choose(click.subject)
        elif isinstance(click.subject, Row) and click.action:
            self._act_on(click.subject, click.action)

    def on_lines_drawn(self) -> None:
        if self._link.request.tab == "overview":
            self._ask_for(in_view=tuple(dict.fromkeys(entry.tranche for entry in self._frame.overview.on_screen)))

    def on_input_changed(self, change: Input.Changed) -> None:
        if change.input is self._frame.filter:
            self._apply_filter()

    def on_descendant_focus(self) -> None:
        self._draw_frame()

    async def _submit(self, field: Field) -> None:
        await field.catch_up()
        if field is self._frame.filter:
            self._apply_filter()
        elif not self._link.request.name:
            self._frame.say("Open a tranche first. Your text stays.", "warn")
        elif field.value.strip():
            self._run_verb("note", text=field.value)
            field.clear()
        self._focus(None)

    def _apply_filter(self) -> None:
        lines = overview_tab.lines_of(self._overview_content, self._frame.filter.value)
        self._frame.overview.clear()
        self._frame.overview.show(lines, self._frame.palette)

    def _choose(self, entry: Entry) -> None:
        if not self._asked:
            self._open(entry, "notes")
            return
        self._run_verb("ask", number=self._asked.number, id=self._asked.id, is_wanted=True, session=entry.session)
        self._ask_for(session=entry.session)
        self.action_leave()

    def _act_on(self, row: Row, action: str) -> None:
        line = {"number": row.number, "id": row.id}
        sessions = self._tranche.sessions if self._tranche else []
        if action == "ask" and not row.asked and len(sessions) > 1:
            self._asked = row
            self._frame.sessions.clear()
            self._frame.sessions.show(
                [overview_tab.session_line("", it, self._home) for it in sessions], self._frame.palette
            )
            self._frame.say(f"Which session is to be asked about line {row.number}?")
            self._draw_frame()
        elif action == "ask":
            self._run_verb("ask", **line, is_wanted=not row.asked, session=self._link.request.session or None)
        elif action == "withdraw" and not (row.owner or row.unverified):
            self._frame.say(f"Line {row.number} is not one of your notes. Move to the note first.", "warn")
        else:
            self._run_verb("restore" if action == "omit" and row.omitted_by else action, **line)

    def _run_verb(self, action: str, **fields: object) -> None:
        self._link.run_verb(action, tranche=self._link.request.name, **fields)

    def _open(self, entry: Entry, tab: Tab) -> None:
        self._frame.say("")
        self._forget_tranche()
        self._ask_for(tab=tab, tranche_id="", name=entry.tranche, session=entry.session)
        self._draw_frame()

    def _forget_tranche(self) -> None:
        self._tranche = None
        self._asked = None
        self._frame.notes.clear()
        self._frame.show_handover("", "")

    @property
    def _mode(self) -> str:
        if isinstance(self.focused, Input):
            return self.focused.id or ""
        return "sessions" if self._asked else self._link.request.tab

    @property
    def _list(self) -> Lines[Entry] | Lines[Row] | None:
        return self._frame.lists.get(self._mode)

    def _ask_for(self, **changes: object) -> None:
        self._link.ask_for(structs.replace(self._link.request, **changes))

    def _focus(self, field: Input | None) -> None:
        self.screen.set_focus(field)
        self._draw_frame()

    def _draw_frame(self) -> None:
        self._frame.draw(self._link.request.tab, self._mode, self._tranche)
