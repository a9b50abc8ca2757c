"""A shell command for each declared verb."""

import sys
from functools import partial
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

import typer

from workface_client.places import Places
from workfaced.cli import editor
from workfaced.cli.request import fail, request, show, warn
from workfaced.commands.verb import Argument, Verb, in_order
from workfaced.notes.text import printable
from workfaced.store.shared.notes_file import MAX_NOTES_BYTES
from workfaced.store.shared.root import tranche_names

_NUMBERS = ("number", "keep")


def add_to(app: typer.Typer) -> None:
    for verb in in_order():
        # Text often starts with a dash.
        takes_text = any(
            a.form in ("word", "words", "body") and a.name not in (*_NUMBERS, "tranche") for a in verb.arguments
        )
        parsing = {"ignore_unknown_options": takes_text, "allow_extra_args": "<" in verb.usage}
        app.command(verb.name, help=verb.meaning, rich_help_panel=verb.group, context_settings=parsing)(_command(verb))


def _command(verb: Verb) -> Any:
    def command(shell: typer.Context, json: bool = False, watch: bool = False, **fields: Any) -> None:
        fields["tranche"] = fields.pop("named") or fields.get("tranche")
        for body in (argument.name for argument in verb.arguments if argument.form == "body"):
            if shell.args or any(str(value).startswith("--") for value in fields.values()):
                fail(f"Give the {body} on stdin: workface {verb.usage}")
            fields[body] = _read_stdin(body)
        fields = {name: " ".join(value) if isinstance(value, list) else value for name, value in fields.items()}
        fetch = partial(request, verb.name, inherits_session="attaches" not in verb.traits, **fields)
        result = fetch()
        data = result["data"] if isinstance(result["data"], dict) else {}
        if "open" in data:
            warn(result)
            if "copy" not in data:
                editor.edit_in_place(data["open"])
            editor.edit_a_copy(data["copy"], partial(fetch, tranche=data["tranche"]))
            return
        if "confirm" in data and sys.stdin.isatty():
            typer.confirm(f"{printable(result['text'])} Go on?", abort=True)
            result = fetch(yes=True)
            data = result["data"] or {}
        if result["styled"] and not json:
            from workfaced.cli import screen

            screen.watch(result, fetch) if watch else screen.draw(result)
        else:
            show(result, json)
        raise typer.Exit(data.get("ok") is False)

    takes_name = any(argument.name == "tranche" for argument in verb.arguments)
    option = typer.Option(
        "--tranche", metavar="NAME", help="The tranche to act on.", autocompletion=_names, hidden=takes_name
    )
    types = {
        "shell": typer.Context,
        "named": Annotated[str | None, option],
        "session": Annotated[str | None, typer.Option(metavar="ID", help="The session to act for.")],
    } | {argument.name: _type_of(argument) for argument in verb.arguments if argument.form != "body"}
    defaults = {a.name: False if a.form == "switch" else None if a.is_optional else ... for a in verb.arguments}
    parameters = [
        Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind, default=Parameter.empty if default is ... else default)
        for name, kind in types.items()
        for default in [defaults.get(name)]
    ]
    command.__signature__, command.__annotations__ = Signature(parameters), types  # type: ignore[attr-defined]
    return command


def _type_of(argument: Argument) -> Any:
    kind = int | None if argument.name in _NUMBERS else str | None
    if argument.form == "word":
        completion = _names if argument.name == "tranche" else None
        return Annotated[kind, typer.Argument(autocompletion=completion, min=1 if argument.name in _NUMBERS else None)]
    if argument.form == "words":
        return Annotated[list[str] | None, typer.Argument()]
    if argument.form == "option":
        return Annotated[kind, typer.Option(metavar="N", min=0)]
    return Annotated[bool, typer.Option(f"--{argument.name}")]


def _names(incomplete: str) -> list[str]:
    return [name for name in tranche_names(Path(Places.from_environment().root)) if name.startswith(incomplete)]


def _read_stdin(what: str) -> str:
    if sys.stdin.isatty():
        print(f"Type the {what}, then Ctrl-D.", file=sys.stderr)
    if len(data := sys.stdin.buffer.read(MAX_NOTES_BYTES + 1)) > MAX_NOTES_BYTES:
        fail("Nothing was written: the input is over the notes' limit of 1 MiB.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        fail("The input is not UTF-8.")
