"""The verbs as shell commands. What each one does is in workfaced.operations."""

import sys
from typing import Annotated

import typer

from workface_client.transport import MAX_REQUEST_BYTES
from workfaced.cli.options import ExistingTranche, Json, Line, Number, Session, Tranche
from workfaced.cli.request import fail, print_exactly, request, show, warn

app = typer.Typer()

JOIN, KEEP, LOOK, CHOOSE, BACK = "Join", "Keep the notes", "Look", "Choose what survives", "Go back"
# Text often starts with a dash.
_TEXT = {"ignore_unknown_options": True}


@app.command(rich_help_panel=JOIN)
def start(tranche: str, session: Session = None) -> None:
    """Begin a tranche from the skeleton. With --session, attach that session to it."""
    show(request("start", session, tranche=tranche))


@app.command(rich_help_panel=JOIN)
def attach(tranche: ExistingTranche, session: Session = None) -> None:
    """Attach the session named by --session, and show the notes."""
    show(request("attach", session, tranche=tranche))


@app.command(rich_help_panel=JOIN)
def resume(tranche: Tranche = None, session: Session = None) -> None:
    """Show the notes again, as the agent is given them."""
    show(request("resume", session, tranche=tranche))


@app.command(rich_help_panel=JOIN)
def detach(session: Session = None) -> None:
    """Detach the session named by --session. The files stay."""
    show(request("detach", session))


@app.command(rich_help_panel=KEEP, context_settings=_TEXT)
def log(entry: str, tranche: Tranche = None, session: Session = None) -> None:
    """Add one event to the log, stamped with the time."""
    show(request("log", session, tranche=tranche, entry=entry))


@app.command("set", rich_help_panel=KEEP, context_settings={**_TEXT, "allow_extra_args": True})
def set_section(
    context: typer.Context,
    section: Annotated[str, typer.Argument(help="Its heading. Leave it out for the lines above the first.")] = "",
    tranche: Tranche = None,
    session: Session = None,
) -> None:
    """Replace a section's body with stdin, or add the section. Empty input removes it."""
    if context.args or section.startswith("--"):
        fail("`set` takes a section's name, and its body on stdin: echo '- text' | workface set 'SECTION'")
    if sys.stdin.isatty():
        print("Type the new body, then Ctrl-D.", file=sys.stderr)
    try:
        text = sys.stdin.buffer.read(MAX_REQUEST_BYTES + 1).decode("utf-8-sig")
    except UnicodeDecodeError:
        fail("The input is not UTF-8.")
    show(request("set", session, tranche=tranche, section=section, text=text))


@app.command(rich_help_panel=KEEP)
def archive(
    summary: str,
    keep: Annotated[int | None, typer.Option(metavar="N", min=0, help="Entries to leave; 10 by default.")] = None,
    tranche: Tranche = None,
    session: Session = None,
) -> None:
    """Move older log entries to the archive, with a one-line summary."""
    show(request("archive", session, tranche=tranche, summary=summary, keep=keep))


@app.command("list", rich_help_panel=LOOK)
def list_tranches(as_json: Json = False) -> None:
    """Every tranche, with its size, its age and the sessions running on it."""
    show(request("list"), as_json)


@app.command("show", rich_help_panel=LOOK)
def show_notes(
    watch: Annotated[bool, typer.Option("--watch", help="Redraw on every change, until Ctrl-C.")] = False,
    tranche: Tranche = None,
    session: Session = None,
    as_json: Json = False,
) -> None:
    """The notes with line numbers, omissions and your own notes marked."""
    if as_json:
        return show(request("show", session, tranche=tranche), as_json)
    from workfaced.cli import screen

    return (screen.watch if watch else screen.draw)(lambda: request("show", session, tranche=tranche))


@app.command(rich_help_panel=LOOK)
def status(tranche: Tranche = None, session: Session = None, as_json: Json = False) -> None:
    """Size, age and commits since, in one line."""
    show(request("status", session, tranche=tranche), as_json)


@app.command(rich_help_panel=LOOK)
def preview(
    summarizer: Annotated[bool, typer.Option("--summarizer", help="What the summarizer is told instead.")] = False,
    tranche: Tranche = None,
    session: Session = None,
) -> None:
    """Exactly what the agent would receive after a compaction."""
    warn(result := request("preview", session, tranche=tranche, summarizer=summarizer))
    print_exactly(result["text"])


@app.command(rich_help_panel=LOOK)
def check(tranche: Tranche = None, session: Session = None, as_json: Json = False) -> None:
    """Compare the notes with git and the disk. Exits 1 if they disagree."""
    show(result := request("check", session, tranche=tranche), as_json)
    raise typer.Exit(0 if result["data"]["ok"] else 1)


@app.command(rich_help_panel=LOOK, context_settings=_TEXT)
def search(text: str, tranche: Tranche = None, session: Session = None, as_json: Json = False) -> None:
    """Find lines in the notes, the archive, earlier versions and briefs."""
    show(request("search", session, tranche=tranche, query=text), as_json)


@app.command(rich_help_panel=LOOK)
def brief(tranche: Tranche = None, session: Session = None, as_json: Json = False) -> None:
    """The latest handoff brief."""
    show(request("brief", session, tranche=tranche), as_json)


@app.command(rich_help_panel=LOOK)
def receipts(number: Number = None, tranche: Tranche = None, session: Session = None, as_json: Json = False) -> None:
    """List the hand-overs, or show the exact text of one."""
    result = request("receipts", session, tranche=tranche, number=number)
    if number is None or as_json:
        show(result, as_json)
    else:
        print_exactly(result["text"])


@app.command(rich_help_panel=CHOOSE)
def omit(number: Line, tranche: Tranche = None, session: Session = None) -> None:
    """Leave a line or a section out of every hand-over. The file is not touched."""
    show(request("omit", session, tranche=tranche, number=number))


@app.command(rich_help_panel=CHOOSE)
def restore(
    number: Number = None,
    everything: Annotated[bool, typer.Option("--all", help="Restore every omission.")] = False,
    tranche: Tranche = None,
    session: Session = None,
) -> None:
    """Take an omission back."""
    show(request("restore", session, tranche=tranche, number=number, all=everything))


@app.command(rich_help_panel=CHOOSE)
def ask(number: Line, tranche: Tranche = None, session: Session = None) -> None:
    """Put a line or a section on your next prompt. Asking again takes it back."""
    show(request("ask", session, tranche=tranche, number=number))


@app.command(rich_help_panel=CHOOSE, context_settings=_TEXT)
def note(text: str, tranche: Tranche = None, session: Session = None) -> None:
    """Add a note that is handed over as your own words."""
    show(request("note", session, tranche=tranche, text=text))


@app.command(rich_help_panel=CHOOSE)
def withdraw(number: Line, tranche: Tranche = None, session: Session = None) -> None:
    """Take one of your notes back."""
    show(request("withdraw", session, tranche=tranche, number=number))


@app.command(rich_help_panel=BACK)
def history(number: Number = None, tranche: Tranche = None, session: Session = None, as_json: Json = False) -> None:
    """List the versions of the notes, or show what one changed."""
    show(request("history", session, tranche=tranche, number=number), as_json)


@app.command(rich_help_panel=BACK)
def undo(number: Number = None, tranche: Tranche = None, session: Session = None) -> None:
    """Bring back a version; by default, the one before this."""
    show(request("undo", session, tranche=tranche, number=number))


@app.command(rich_help_panel=BACK)
def recover(
    discard: Annotated[bool, typer.Option("--discard", help="Accept their loss instead.")] = False,
    tranche: Tranche = None,
    session: Session = None,
) -> None:
    """Put back log lines that an overwrite dropped."""
    show(request("recover", session, tranche=tranche, discard=discard))


@app.command(rich_help_panel=BACK)
def forget(tranche: Tranche = None, session: Session = None) -> None:
    """Erase a tranche's history and receipts, for when a secret got in."""
    show(request("forget", session, tranche=tranche))
