"""Months of use, and the largest files."""

import os
import threading
import time
from contextlib import ExitStack

from bench.daemon import asking, handing_over, handing_over_after_a_summary, megabytes, report_memory
from bench.measure import full_notes, interleave, paced, report, report_ratio, scene, warm
from support.lab import wait_for
from workfaced.daemon import control
from workfaced.notes.document import Notes


def a_year_of_archives(notes):
    (folder := notes.with_name("log")).mkdir()
    for month in (f"2025-{number:02}" for number in range(1, 13)):
        entries = (f"- {month}-{day:02} 10:00 — the backfill passed on 4f2a91c, batch {day}\n" for day in range(1, 16))
        (folder / f"{month}-01_{month}-15.md").write_text("".join(entries))


def beside(busy, measure):
    """`measure`, while `busy` is run again and again in another thread."""
    is_over = threading.Event()

    def repeat():
        while not is_over.is_set():
            busy()

    (thread := threading.Thread(target=repeat)).start()
    try:
        return measure()
    finally:
        is_over.set()
        thread.join()


def months(lab):
    def command(expect, **fields):
        return asking(lab, "command", {"cwd": str(lab.project), **fields}, expect)

    os.environ["HOME"] = str(lab.home)
    lab.verb("done", tranche="orders")
    command("Logged", action="log", tranche="t7", entry="a needle")()
    search = command("a needle", action="search", query="needle", all=True)
    for what, ask, at_most in (
        ("list", command("t99", action="list"), 100),
        ("a bare attach", command("Attached to t7", action="attach", session="new"), 100),
        ("search --all, one hit", search, 300),
        (
            "search --all, a word that is in every line",
            command("older", action="search", query="backfill", all=True),
            300,
        ),
    ):
        ms = interleave({what: paced(ask)}, 7)[what]
        report(f"{what}, 1,000 tranches", f"{ms:8.2f} ms", f"under {at_most} ms", ms < at_most)
    delays("a search", lab, search)


def delays(what, lab, busy):
    def median():
        return interleave({"": handing_over_after_a_summary(lab)}, 60)[""]

    taken = interleave({"alone": lambda: median() / 1000, "beside": lambda: beside(busy, median) / 1000}, 3)
    report_ratio(f"hand-over beside {what}, against alone", taken["beside"], taken["alone"], 1.2)


def worst_files():
    shapes = {
        "log entries": "## Log\n" + "- 2026-01-01 line x\n" * 49_990,
        "headings": "".join(f"## h{n}\n" for n in range(49_990)),
        "emphasis": "*a* *a* *a* *a* *a*\n" * 49_990,
        "nested lists": "- - - - - - - - - x\n" * 49_990,
        "open fences": "```x\n" * 49_990,
        "tags": "a<a><a><a><a><a><a>\n" * 49_990,
    }
    taken = interleave({name: lambda text=text: Notes(text.encode()).entries for name, text in shapes.items()}, 5)
    for name, ms in taken.items():
        report(f"parsing 50,000 lines of {name}", f"{ms:8.2f} ms", "within 250 ms", ms <= 250)
    with scene() as lab:
        warm(lab)
        lab.write(shapes["headings"], "worst", "worst")

        def rewrite():
            lab.notes("worst").write_text(f"{time.time()}\n{shapes['headings']}")
            lab.verb("log", "worst", entry="x")

        for _ in range(16):
            rewrite()
        report_memory("daemon, after 16 writes to such a file", lab.daemon(), 100)
        report("its worker, which leaves when idle", f"{sum(map(megabytes, lab.workers())):8.1f} MB")
        delays("writes to it", lab, rewrite)


def scale():
    with ExitStack() as stack:
        labs = {tranches: stack.enter_context(scene()) for tranches in (100, 1000)}
        for tranches, lab in labs.items():
            for number in range(10 * tranches):
                lab.mark(f"s{number}", str(lab.notes(f"t{number % tranches}")))
            for number in range(tranches):
                path = lab.write(f"- t{number}\n{full_notes(lab.head)}", f"t{number}", session=None)
                a_year_of_archives(path)

        def start_up(lab):
            control.stop(lab.places)
            return paced(lambda: control.start(lab.places))()

        _compare("start-up", interleave({n: lambda lab=lab: start_up(lab) for n, lab in labs.items()}, 5), 10)
        for lab in labs.values():
            await_quiet(lab.daemon())

        def from_its_home(lab, ask):
            os.environ["HOME"] = str(lab.home)
            return paced(ask)()

        for what, make, rounds, at_most in (
            ("hand-over", handing_over, 500, 1.2),
            ("list", lambda lab: asking(lab, "command", {"action": "list"}, "t99"), 10, 10),
        ):
            asks = {n: lambda lab=lab, ask=make(lab): from_its_home(lab, ask) for n, lab in labs.items()}  # noqa: B008
            _compare(what, interleave(asks, rounds), at_most)
        months(labs[1000])
        report_memory("daemon, 100 tranches", labs[100].daemon(), 55)
        report_memory("daemon, 1,000 tranches", labs[1000].daemon(), 60)
    larger_notes()


def _compare(what, taken, at_most):
    report_ratio(f"{what}, 100 tranches and 1,000 markers", taken[100], taken[100])
    report_ratio(f"{what}, ten times both", taken[1000], taken[100], at_most)


def await_quiet(process):
    wait_for(lambda: process.cpu_percent(0.3) == 0, 120)


def larger_notes():
    with scene() as lab:
        warm(lab)

        def freshly_written(times):
            lab.notes().write_text(f"- {time.time()}\n{full_notes(lab.head, times)}")
            return paced(handing_over(lab), 0)()

        def growth(times):
            lab.run("daemon", "stop")
            lab.write("- `~/big`\n")
            warm(lab)
            before = megabytes(lab.daemon())
            for _ in range(40):
                freshly_written(times)
            return megabytes(lab.daemon()) - before

        def settled(times):
            time.sleep(0.05)
            return freshly_written(times)

        taken = interleave({1: lambda: settled(1), 10: lambda: settled(10)}, 40)
        report_ratio("hand-over of notes just rewritten, 120 lines", taken[1], taken[1])
        report_ratio("hand-over of notes just rewritten, 1,200 lines", taken[10], taken[1], 10)
        small, large = growth(1), growth(10)
        for lines, gained in (("120", small), ("1,200", large)):
            report(f"memory gained over 40 rewrites, {lines} lines", f"{gained:8.1f} MB")


def redaction():
    """What a redaction of one tranche costs the worker, beside many others that each have a long history."""
    with ExitStack() as stack:
        labs = {tranches: stack.enter_context(scene()) for tranches in (1, 30)}
        for tranches, lab in labs.items():
            warm(lab)
            for name in (f"t{number}" for number in range(tranches)):
                for version in range(100):
                    lab.write(f"- {name} {version}\n{full_notes(lab.head)}", name, session=None)
                    lab.verb("status", tranche=name)

        def redact(lab):
            secret = os.urandom(8).hex()
            lab.verb("log", tranche="t0", entry=f"the code is {secret}")
            return paced(asking(lab, "command", {"action": "redact", "tranche": "t0", "text": secret}, "Replaced"))()

        taken = interleave({tranches: lambda lab=lab: redact(lab) for tranches, lab in labs.items()}, 7)
        report_ratio("redact, a tranche of 100 versions", taken[1], taken[1])
        report_ratio("the same, beside 29 more", taken[30], taken[1])
