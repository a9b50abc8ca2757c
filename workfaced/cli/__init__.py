"""The `workface` command."""

import io
import sys

from workfaced.cli.shorthand import spelled_out


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Agents log after every step, and importing Typer takes several times as long as the write.
    words = spelled_out(sys.argv[1:])
    match words:
        case ["log", "--", entry] if not entry.startswith("--"):
            _log(entry)
        case ["log", "--tranche" | "--session" as option, value, "--", entry] if not entry.startswith("--"):
            _log(entry, **{option[2:]: value})
        case ["panel", *names] if len(names) < 2 and not any(name.startswith("-") for name in names):
            from workfaced.cli.panel import open_panel

            open_panel(next(iter(names), None))
        case _:
            from workfaced.cli.app import app

            app(words, prog_name="workface")


def _log(entry: str, **target: str) -> None:
    from workfaced.cli.request import request, show

    show(request("log", target.get("session"), entry=entry, tranche=target.get("tranche")))
