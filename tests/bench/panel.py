"""The terminal panel: its start, how soon it shows an edit, and what it costs at rest."""

import sys
import time

import psutil

from bench.growth import await_quiet
from bench.measure import full_notes, interleave, report, report_ratio, scene, warm
from support.host import Terminal
from support.notes import sized

EMPTY_APPLICATION = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static("120 lines")

Empty().run()
"""


def opened(lab, *words, ready):
    return Terminal(lab, columns=100, rows=40, command=[*lab.workface, "panel", *words], ready=ready)


def closed(terminal):
    terminal.process.kill()
    terminal.process.wait()


def seconds_to(open_terminal):
    started = time.perf_counter()
    terminal = open_terminal()
    taken = time.perf_counter() - started
    closed(terminal)
    return taken


def costs():
    with scene() as lab:
        for number in range(1000):
            lab.write(f"- t{number}\n{full_notes(lab.head)}", f"t{number}", session=None)
        warm(lab)
        await_quiet(lab.daemon())
        empty = [sys.executable, "-c", EMPTY_APPLICATION]
        contenders = {
            "empty": lambda: seconds_to(lambda: Terminal(lab, columns=100, rows=40, command=empty, ready="120 lines")),
            "panel": lambda: seconds_to(lambda: opened(lab, ready="120 lines")),
        }
        taken = interleave(contenders, 21)
        report_ratio("first screen of 1,000 tranches, against an empty app", taken["panel"], taken["empty"], 1.5)
        at_rest(lab, "the overview", opened(lab, ready="120 lines"))
        at_rest(lab, "the notes", opened(lab, "orders", ready="Live state"))
        edits(lab)

        lab.write(sized(50_000, width=18), "worst", session=None)
        terminal = opened(lab, "worst", ready="line 0001")
        top, bottom = "line 0001", "line 49999"
        jumps = iter([("G", bottom, top), ("g", top, bottom)] * 6)

        def jump():
            key, shown, gone = next(jumps)
            terminal.keys(key)
            terminal.wait(lambda: shown in (screen := terminal.text()) and gone not in screen)

        report("a key in 50,000 lines", f"{interleave({'': jump}, 10)['']:8.2f} ms")
        closed(terminal)


def edits(lab):
    terminal = opened(lab, "orders", ready="Live state")

    def edit():
        time.sleep(0.2)
        word = f"edit{time.monotonic_ns()}"
        started = time.perf_counter()
        lab.write(full_notes(lab.head).replace("fact 0", word), session=None)
        terminal.wait(word)
        return time.perf_counter() - started

    ms = interleave({"": edit}, 15)[""]
    report("an outside edit shows", f"{ms:8.2f} ms", "within 150 ms", ms <= 150)
    closed(terminal)


def at_rest(lab, what, terminal, seconds=20):
    processes = [psutil.Process(terminal.process.pid), lab.daemon()]
    time.sleep(3)
    before = [sum(process.cpu_times()[:2]) for process in processes]
    time.sleep(seconds)
    panel, daemon = (
        100 * (sum(it.cpu_times()[:2]) - used) / seconds for it, used in zip(processes, before, strict=True)
    )
    report(
        f"at rest on {what}: panel, daemon", f"{panel:5.2f}%, {daemon:5.2f}%", "together under 1%", panel + daemon < 1
    )
    closed(terminal)
