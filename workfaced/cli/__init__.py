"""The `workface` command."""

import io
import os
import sys

from workfaced.cli.shorthand import spelled_out


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        try:
            _run(spelled_out(sys.argv[1:]))
        finally:
            sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try to flush it again as it exits
        place = error.filename or "The output was not written"
        sys.exit(1 if isinstance(error, BrokenPipeError) else f"workface: {place}: {error.strerror or error}.")


def _run(words: list[str]) -> None:
    # Agents log after every step, and importing Typer takes several times as long as the write.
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
