"""A shell command for each declared verb."""

import difflib
import sys
from collections.abc import Callable
from functools import partial
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

from workface_client.places import Places
from workfaced.cli import editor
from workfaced.cli.help import Command
from workfaced.cli.request import fail, request, show, warn
from workfaced.cli.signature import REQUIRED, declare, parameter
from workfaced.commands.arguments import Argument, Body, FileOption, Option, Word, Words
from workfaced.commands.verb import Verb, in_order
from workfaced.notes.text import printable
from workfaced.tranche.notes_file import MAX_NOTES_BYTES
from workfaced.tranche.root import tranche_names

_SHELL_SWITCHES = {"json": "Print JSON.", "watch": "Stay, and follow changes."}


def add_to(app: typer.Typer) -> None:
    for verb in in_order():
        texts = [it for it in verb.arguments if it.form.is_positional and not it.is_number and it.name != "tranche"]
        parsing = {
            "ignore_unknown_options": bool(texts),  # text often starts with a dash
            "allow_extra_args": any(isinstance(it.form, Body) for it in texts),  # so that we can point to stdin
        }
        example = f"workface {verb.name} {verb.example}" if verb.example else None
        about: dict[str, Any] = {"help": verb.meaning, "epilog": example, "rich_help_panel": verb.group}
        app.command(verb.name, cls=Command, context_settings=parsing, **about)(_command(verb))


def _command(verb: Verb) -> Callable[..., None]:
    def command(shell: typer.Context, json: bool = False, watch: bool = False, **given: Any) -> None:
        _run(verb, _fields(verb, given, shell.args), as_json=json, is_live=watch)

    tranche_option = typer.Option("--tranche", metavar="NAME", help="The tranche to act on.", autocompletion=names)
    parameters = [
        parameter("shell", typer.Context),
        parameter("tranche_option", Annotated[str | None, tranche_option]),
        parameter("session", Annotated[str | None, typer.Option(metavar="ID", help="The session to act for.")]),
        *(_parameter_for(argument) for argument in verb.typed_arguments if not isinstance(argument.form, Body)),
        *(parameter(name, _switch(name, _SHELL_SWITCHES[name]), False) for name in verb.shell_switches),
    ]
    return declare(command, parameters)


def _parameter_for(argument: Argument) -> Parameter:
    kind = int | None if argument.is_number else str | None
    default = None if argument.is_optional else REQUIRED
    help_text = f"{argument.form.help}."
    match argument.form:
        case Word():
            completion = names if argument.name == "tranche" else None
            number: dict[str, Any] = {"min": 1, "metavar": "N"} if argument.is_number else {}
            word = typer.Argument(help=help_text, autocompletion=completion, **number)
            return parameter(argument.name, Annotated[kind, word], default)
        case Words():
            return parameter(argument.name, Annotated[list[str] | None, typer.Argument(help=help_text)], default)
        case FileOption():
            option = typer.Option(f"--{argument.flag}", metavar="FILE", help=help_text)
            return parameter(argument.name, Annotated[kind, option], default)
        case Option():
            return parameter(argument.name, Annotated[kind, typer.Option(metavar="N", min=0, help=help_text)], default)
    return parameter(argument.name, _switch(argument.name, help_text), False)


def _switch(name: str, help_text: str) -> Any:
    return Annotated[bool, typer.Option(f"--{name}", help=help_text)]


def _fields(verb: Verb, given: dict[str, Any], extra_words: list[str]) -> dict[str, Any]:
    """Turn what Typer has parsed into the request's fields, with stdin as the verb's body if it takes one."""
    for words in (value for value in given.values() if isinstance(value, list)):
        _refuse_mistyped_flags(words)
    fields = {name: " ".join(value) if isinstance(value, list) else value for name, value in given.items()}
    fields["tranche"] = one_tranche(fields.get("tranche"), fields.pop("tranche_option"))
    for argument in verb.arguments:
        if isinstance(argument.form, Body):
            if extra_words or any(str(value).startswith("--") for value in fields.values()):
                fail(f"Give the {argument.name} on stdin: workface {verb.usage}")
            fields[argument.name] = _read_stdin(argument.name)
    return fields


def one_tranche(word: str | None, option: str | None) -> str | None:
    """Return the tranche that is named after the verb, or with --tranche."""
    if option == "":
        fail("--tranche needs a name after it.")
    if word and option and word != option:
        fail(f"Two tranches are named, {word} and {option}, so nothing was done.")
    return option or word


def _refuse_mistyped_flags(words: list[str]) -> None:
    """Taken for part of the text, a `--tranch` would send that to the wrong tranche."""
    for word in (word.partition("=")[0] for word in words if word.startswith("--") and " " not in word):
        near = difflib.get_close_matches(word, ["--tranche", "--session"], cutoff=0.8)
        if near and word != near[0]:
            fail(f"There is no option {word}, so nothing was done. Did you mean {near[0]}?")


def _run(verb: Verb, fields: dict[str, Any], as_json: bool, is_live: bool) -> None:
    fetch = partial(request, verb.name, inherits_session=not verb.changes_marker, **fields)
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
    if as_json or not result["styled"]:
        show(result, as_json, verb.is_verbatim)
    else:
        from workfaced.cli import screen  # Rich is slow to import

        if is_live:
            screen.watch(result, fetch)
        else:
            screen.draw(result)
    raise typer.Exit(1 if data.get("ok") is False else 0)


def names(incomplete: str) -> list[str]:
    return [name for name in tranche_names(Path(Places.from_environment().root)) if name.startswith(incomplete)]


def _read_stdin(what: str) -> str:
    if sys.stdin.isatty():
        print(f"Type the {what}, then Ctrl-D.", file=sys.stderr)
    data = sys.stdin.buffer.read(MAX_NOTES_BYTES + 1)
    if len(data) > MAX_NOTES_BYTES:
        fail("Nothing was written: the input is over the notes' limit of 1 MiB.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        fail("The input is not UTF-8.")
