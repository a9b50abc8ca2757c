"""`make picture`: captures `workface panel`, or the panel in the real Claude Code, and saves the screen as SVG."""

import argparse
import os
import tempfile
import time
from html import escape
from itertools import groupby
from pathlib import Path

from support.api import Reply
from support.host import Host
from support.lab import Lab

CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 18, 14
THEMES = {"dark": ("e6e6e6", "161616"), "light": ("1c1c1c", "ffffff")}
# The terminal's own colours, by pyte's names, in shades that show on either theme.
NAMED = {
    "red": "e5534b",
    "green": "46a758",
    "brown": "c69026",
    "blue": "539bf5",
    "magenta": "b083f0",
    "cyan": "2aa5b3",
    "brightblack": "6e7681",
}
NOTES = """# orders-v2 — workface

Goal: move `~/orders` to the new schema with no downtime

## Places in the code
- `billing/migrate.py`: batches of 5,000, resumable by id

## Live state (as of {day} 14:20)
- HEAD {head}, not pushed; CI run 8841 passed on the commit before
- Backfill done below id 1,284,330 of 2,910,442
- Running: agent a91f compares totals per currency; on its return, check JPY and KRW, which have no minor unit
- Guess: the slow query is the join on refunds
- p99 under 40 ms is predicted, unverified

## Policies and recipes
- Dry run first: `make backfill DRY=1`

## Log
- {day} 11:02 — schema change merged
- {day} 14:05 — dry run on staging: 3 rows failed the check
"""


def as_svg(screen, foreground, background):
    shapes = []
    for y in range(screen.lines):
        cells = [(x, screen.buffer[y][x]) for x in range(screen.columns)]
        for style, run in groupby(cells, key=lambda cell: cell[1]._replace(data="")):
            columns, characters = zip(*((x, cell.data) for x, cell in run), strict=True)
            ink, paper = _color(style.fg, foreground), _color(style.bg, background)
            ink, paper = (paper, ink) if style.reverse else (ink, paper)
            left, top, width = MARGIN + columns[0] * CELL_WIDTH, MARGIN + y * CELL_HEIGHT, len(columns) * CELL_WIDTH
            if paper != f"#{background}":
                shapes.append(
                    f'<rect x="{left:.1f}" y="{top}" width="{width + 0.4:.1f}" height="{CELL_HEIGHT}" fill="{paper}"/>'
                )
            text = "".join(characters)
            for is_drawn, height in ((style.strikethrough, 9), (style.underscore, 16)):
                if is_drawn:
                    shapes.append(
                        f'<rect x="{left:.1f}" y="{top + height}" width="{width:.1f}" height="1" fill="{ink}"/>'
                    )
            weight = ' font-weight="bold"' * style.bold
            # Each word is placed by itself, so that a viewer's font cannot push a row out of line.
            for is_blank, word in groupby(enumerate(text), key=lambda pair: pair[1].isspace()):
                offsets, letters = zip(*word, strict=True)
                if not is_blank:
                    place = f'x="{left + offsets[0] * CELL_WIDTH:.1f}" y="{top + 13}"'
                    shapes.append(f'<text {place} fill="{ink}"{weight}>{escape("".join(letters))}</text>')
    width, height = round(2 * MARGIN + screen.columns * CELL_WIDTH), 2 * MARGIN + screen.lines * CELL_HEIGHT
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-size="13.95" '
        "font-family=\"Menlo, 'DejaVu Sans Mono', monospace\">\n"
        f'<rect width="{width}" height="{height}" rx="8" fill="#{background}"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )


def _color(name, default):
    return f"#{default if name == 'default' else NAMED.get(name, name)}"


def stage(lab, host, columns, rows, in_host):
    """A session some way into its work, with one line omitted and one owner note."""
    head = lab.commit("Backfill in batches", ahead=-7200)
    notes = lab.write(NOTES.format(day=time.strftime("%Y-%m-%d"), head=head[:7]), "orders-v2", session=None)
    host.api.script(Reply("The backfill has reached id 1,284,330. Three rows have no currency; I am checking those."))
    terminal = host.terminal(columns=columns, rows=rows, fullscreen=columns >= 110)
    terminal.send("/workface attach orders-v2")
    terminal.wait("Attached to")
    terminal.send("How far has the backfill come?")
    terminal.wait("checking those")
    lab.verb("log", session=None, tranche="orders-v2", entry="the 3 rows are test orders from 2019")
    lab.verb("note", session=None, tranche="orders-v2", text="keep the old column until Friday")
    lab.verb("omit", session=None, tranche="orders-v2", number=12)
    os.utime(notes, (time.time() - 430,) * 2)
    if in_host:
        terminal.send("/workface")
    else:
        command = [*lab.workface, "panel"]
        terminal = host.terminal(columns=columns, rows=rows, command=command, ready="Overview")
    terminal.wait("7m old")
    return terminal


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("output", type=Path)
    parser.add_argument("--in-host", action="store_true")
    parser.add_argument("--theme", choices=THEMES, default="dark")
    parser.add_argument("--columns", type=int, default=160)
    parser.add_argument("--rows", type=int, default=38)
    parser.add_argument("--click", action="append", default=[], help="text to click before the capture")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(folder)
        lab.project = lab.home / "orders"
        host = Host(lab, options.theme)
        try:
            lab.project.mkdir()
            host.install()
            terminal = stage(lab, host, options.columns, options.rows, options.in_host)
            for text in options.click:
                terminal.click(text)
            time.sleep(1)
            options.output.write_text(as_svg(terminal.screen, *THEMES[options.theme]))
        finally:
            host.close()
            lab.close()


if __name__ == "__main__":
    main()
