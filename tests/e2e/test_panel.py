"""The panel, in the real Claude Code on a terminal."""

import threading
import time

import pytest

from support.api import Reply
from support.notes import FACT, HINT_LINE, ORDERS, sized
from support.reading import copies
from workfaced.notes.mark import OWNER_MARK

FOCUS_PANEL, TAB, ENTER, END = "\x18\t", "\t", "\r", "\x1b[F"


def open_panel(host, **options):
    terminal = host.terminal(**options)
    terminal.send("/workface attach orders")
    terminal.wait("Attached to orders")
    terminal.send("/workface")
    terminal.wait("/120 lines")
    return terminal


def prompt(host, terminal, text):
    terminal.send(text)
    terminal.wait(lambda: host.api.of("main") and text in host.api.last().latest)
    terminal.wait(lambda: "esc to interrupt" not in terminal.text())
    return host.api.last()


def tab_to(terminal, row_text, glyph):
    def focused():
        cells, columns = terminal.screen.buffer, range(terminal.screen.columns)
        rows = ((y, line) for y, line in enumerate(terminal.lines()) if not line.startswith("❯\xa0"))
        return [(line, cells[y][x].data) for y, line in rows for x in columns if cells[y][x].reverse]

    def is_still():
        """Half a frame shows the focus in the wrong place, and a Tab cancels the redraw that the last one began."""
        seen = focused()
        time.sleep(0.1)
        return focused() == seen

    for _ in range(200):
        terminal.wait(is_still)
        before = focused()
        if any(row_text in line and sign == glyph for line, sign in before):
            return
        terminal.keys(TAB)
        terminal.wait(lambda before=before: focused() not in (before, []))
    raise AssertionError(f"Tab never reached {row_text!r}:\n{terminal.text()}")


def leave_panel(terminal):
    terminal.click("❯\xa0")


@pytest.mark.parametrize("columns", [200, 80], ids=["docked", "inline"])
def test_the_owner_chooses_by_mouse_and_the_next_request_obeys(mod, columns):
    terminal = open_panel(mod, columns=columns, rows=60)
    header = next(line for line in terminal.lines() if "/120 lines" in line)
    assert (header.index("orders") > 100) == (columns == 200)
    terminal.wait("⊘ omit · ↺ restore · ? ask")
    terminal.wait("◆ your note, delivered · ◇ not yet")

    mod.lab.write(ORDERS.replace("not pushed", "pushed at last"), session=None)
    terminal.wait("+  - HEAD 4f2a91c, pushed at last")
    terminal.click("marmalade", "⊘")
    terminal.wait(lambda: "↺" in terminal.row("marmalade"))
    terminal.click("your own words")
    terminal.wait("⏎ add")
    terminal.send("keep the old column")
    terminal.wait("◇ - owner")
    terminal.wait("your own words")
    terminal.click(FACT, "?")
    terminal.wait(lambda: "✓" in terminal.row(FACT))

    leave_panel(terminal)
    assert FACT in prompt(mod, terminal, "is that so").latest.partition("the owner points at")[2]
    terminal.wait(lambda: "✓" not in terminal.row(FACT))
    terminal.wait("◆ - owner")
    terminal.send("/compact")
    terminal.wait("Compacted")
    terminal.wait("Restored orders")
    assert "automated context" not in terminal.text()
    (notes,) = copies(prompt(mod, terminal, "go on").text)
    assert "pushed at last" in notes and f"keep the old column{OWNER_MARK}" in notes and "marmalade" not in notes
    assert "marmalade" in mod.lab.notes().read_text()


def test_the_panel_works_by_keys_on_the_main_screen(mod):
    terminal = open_panel(mod, columns=80, fullscreen=False)

    terminal.keys(FOCUS_PANEL)
    tab_to(terminal, FACT, "⊘")
    terminal.keys(ENTER)
    terminal.wait("1 item omitted")
    terminal.keys(ENTER)
    terminal.wait(lambda: "omitted" not in terminal.text())
    terminal.keys("f")
    terminal.wait("What the agent will receive")


def test_sections_and_long_lines_open_and_close(mod):
    mod.lab.write(ORDERS.replace("dry run first", "dry run first" + ", and again" * 20 + " THE-END"), session=None)
    terminal = open_panel(mod)
    assert "THE-END" not in terminal.text()
    terminal.click("dry run first", "▸")
    terminal.wait("THE-END")
    terminal.click("Policies")
    terminal.wait(lambda: "dry run first" not in terminal.text())


def test_the_largest_notes_can_be_drawn_and_the_full_tab_is_uncut(mod):
    mod.lab.write(sized(2000, width=80, filler="a"), session=None)
    terminal = open_panel(mod)
    terminal.wait("line 0001")
    terminal.click("Full")
    terminal.wait("What the agent will receive")
    terminal.keys(FOCUS_PANEL)
    terminal.wait(lambda: terminal.keys(END) or "figures exact." in terminal.text())


def test_unattached_it_says_how_to_start_and_browse_attaches(mod):
    terminal = mod.terminal()
    terminal.send("/workface")
    terminal.wait("/workface start NAME")
    terminal.click("14/120", "attach")
    terminal.wait(FACT)
    leave_panel(terminal)
    assert copies(prompt(mod, terminal, "hello").text) == [ORDERS.rstrip()]


def test_whether_it_was_left_open_is_remembered(mod):
    first = open_panel(mod)
    mod.terminal().wait("/workface start NAME")
    first.send("/workface")
    first.wait(lambda: "/120 lines" not in first.text())
    third = mod.terminal()
    third.send("/workface list")
    third.wait("14/120 lines")
    assert "Browse" not in third.text()


def test_commits_a_bad_colour_and_hostile_text_all_show_without_harm(mod):
    mod.lab.configure('color_sha = "not-a-colour"\ncolor_warn = "#ff00aa"\nstatus_line = true')
    mod.lab.write(ORDERS + "- \x1b[2J\x1b]0;pwned\x07 [bold]plain[/bold]\n", session=None)
    terminal = open_panel(mod, columns=200)
    terminal.wait("`color_sha`")
    terminal.wait("␛[2J␛]0;pwned␇ [bold]plain[/bold]")
    y, line = next((y, line) for y, line in enumerate(terminal.lines()) if "not pushed" in line)
    assert terminal.screen.buffer[y][line.index("not pushed")].fg == "ff00aa"
    terminal.wait("orders · 15/120L · 0m old")
    mod.lab.commit()
    terminal.wait("1 commit since")
    terminal.wait("!  - HEAD 4f2a91c")


def test_the_owners_verbs_work_when_typed_and_the_settings_are_rows_in_config(mod):
    terminal = mod.terminal()
    terminal.send("/workface attach orders")
    terminal.wait("Attached to orders")
    terminal.send("/workface note ship on Friday")
    terminal.wait("Noted in orders")
    terminal.send("/config")
    terminal.wait("Search")
    terminal.keys("Colour of")
    terminal.wait("Colour of commit shas")


def test_in_a_small_terminal_the_notes_have_room_and_the_panel_comes_back(mod):
    mod.lab.configure("status_line = true")
    open_panel(mod, columns=80, rows=24).wait("HEAD 4f2a91c")
    second = mod.terminal(columns=80, rows=24)
    second.send("hello")
    second.wait("not attached")


def test_a_dialog_that_cancels_a_drawing_does_not_cost_the_bridge(mod):
    terminal = open_panel(mod, columns=200)
    bridges = mod.lab.bridges()
    for _ in range(2):
        terminal.send("/help")
        terminal.wait("Shortcuts")
        terminal.keys("\x1b")
        terminal.wait(lambda: "Shortcuts" not in terminal.text())
        terminal.wait(lambda: "not answering" in terminal.text() or FACT in terminal.text())
        assert "not answering" not in terminal.text()
    assert mod.lab.bridges() == bridges


def test_an_open_panel_does_not_undo_an_uninstall(mod):
    terminal = open_panel(mod)
    mod.lab.run("uninstall", "--purge")
    terminal.wait("has been uninstalled")
    assert not mod.lab.local.exists() and not mod.lab.daemons()


def test_lines_get_their_controls_as_they_come_into_view(mod):
    mod.lab.write(sized(90, width=20), session=None)
    terminal = open_panel(mod, rows=26)
    terminal.keys(FOCUS_PANEL)
    tab_to(terminal, "line 0034", "⊘")
    terminal.keys(END)
    terminal.wait(lambda: "⊘" in terminal.row("line 0089"))


def test_the_owner_can_look_in_the_middle_of_a_turn_and_the_agent_sees_none_of_it(mod):
    mod.lab.in_terminal("omit", HINT_LINE, "--tranche", "orders")
    may_go_on = threading.Event()
    mod.api.always["main"] = lambda _: may_go_on.wait(60) and None
    mod.api.script(Reply(tool=("Bash", {"command": "echo hi"})))
    terminal = mod.terminal(columns=200)
    terminal.send("work")
    terminal.wait(lambda: mod.api.of("main"))
    for command, shown in (("attach orders", "Attached to orders"), ("show", "marmalade"), ("", "Browse")):
        terminal.send(f"/workface {command}".strip())
        terminal.wait(shown)
    may_go_on.set()
    terminal.wait(lambda: len(mod.api.of("main")) > 1)
    assert FACT in mod.api.last().text and "marmalade" not in mod.api.last().text


def test_each_kind_of_colour_is_drawn(mod):
    mod.lab.configure('color_sha = "redBright"\ncolor_warn = "cyan"\ncolor_time = "#0f0"\ncolor_accent = "success"')
    terminal = open_panel(mod)

    def colour(words):
        y, line = next((y, line) for y, line in enumerate(terminal.lines()) if words in line)
        return terminal.screen.buffer[y][line.index(words)].fg

    terminal.wait("started")
    assert colour("orders  14/120") == colour("14/120 lines") and colour("2026-10-03 15:05") == "00ff00"
    assert len({colour(words) for words in ("4f2a91c", "not pushed", "Backfill")}) == 3


def test_a_call_of_our_tool_takes_one_line_and_opens_on_demand(mod):
    terminal = mod.terminal()
    mod.api.script(
        Reply(tool=("mcp__workface__workface", {"action": "attach", "tranche": "orders"})), Reply("ALL-DONE")
    )
    terminal.send("work")
    terminal.wait("ALL-DONE")
    assert "◆ workface attach orders" in terminal.text() and "Attached to" not in terminal.text()
    terminal.keys("\x0f")
    terminal.wait(FACT)


def test_browse_filters_and_reads(mod):
    mod.lab.write("Goal: the other work\n- a line of it\n", "other", session=None)
    terminal = open_panel(mod)
    terminal.click("Browse")
    terminal.click("name, goal, repo")
    terminal.wait("⏎")
    terminal.send("other work")
    terminal.wait(lambda: "attached" not in terminal.text())
    terminal.click("2/120", "read")
    terminal.wait("a line of it")
