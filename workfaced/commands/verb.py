"""Declares a verb, and runs one. The slash command, the tool, the CLI, `help` and the docs' table follow from it."""

import difflib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, Literal, get_args

from msgspec import Struct, structs

from workfaced.errors import Refusal
from workfaced.handover.gate import SafeText, sanitize
from workfaced.notes.curated import curate
from workfaced.notes.document import Notes
from workfaced.notes.redaction import REDACTED
from workfaced.protocol import Command, Result
from workfaced.session.context import Context
from workfaced.store.choices import ChoiceStore
from workfaced.store.gate import storable
from workfaced.store.local.redacted import EVERY_TRANCHE, Redacted
from workfaced.store.shared.notes_file import is_slow_to_parse, require_within_limits
from workfaced.store.shared.writer import AlreadyApplied

Run = Callable[[Context, Command], Result]
Group = Literal["Join", "Keep the notes", "Look", "Choose what survives", "Go back", "Finish"]
Trait = Literal["reads", "writes", "slow", "hands over", "attaches"]

_KEPT_TEXTS = ("entry", "section", "text", "summary")
_ARGUMENT = re.compile(r"(\[)?(?:--([a-z]+)( N)?|(<)?([A-Z]+)(\.\.\.)?)")


class Argument(Struct, frozen=True):
    # A field of Command, or one of the shell's own switches.
    name: str
    form: Literal["word", "words", "body", "switch", "option"]
    is_optional: bool


class Verb(Struct, frozen=True):
    """`usage` is its name, then WORD, WORDS..., <BODY (a shell's stdin), --switch and --option N; [optional]."""

    run: Run
    usage: str
    group: Group
    # Anyone may use the first two, and only the first is in the tool. "people" are the owner and scripts.
    who: Literal["tool", "anyone", "people", "owner"]
    # A subagent has only those that "reads". "writes" are applied once, "slow" ones leave the daemon's loop, and in a
    # shell "attaches" needs --session.
    traits: tuple[Trait, ...]

    @property
    def name(self) -> str:
        return self.usage.split()[0]

    @property
    def meaning(self) -> str:
        return " ".join((self.run.__doc__ or "").split())

    @property
    def arguments(self) -> list[Argument]:
        return [
            Argument(flag, "option" if value else "switch", True)
            if flag
            else Argument(
                "number" if word == "N" else word.lower(),
                "body" if body else "words" if many else "word",
                bool(bracket),
            )
            for bracket, flag, value, body, word, many in _ARGUMENT.findall(self.usage)
        ]


VERBS: dict[str, Verb] = {}


def verb(
    usage: str,
    group: Group,
    who: Literal["tool", "anyone", "people", "owner"],
    *traits: Trait,
) -> Callable[[Run], Run]:
    """The function's docstring is the verb's meaning."""

    def declare(function: Run) -> Run:
        VERBS[usage.split()[0]] = Verb(function, usage, group, who, traits)
        return function

    return declare


def in_order(tool_only: bool = False) -> list[Verb]:
    found = (verb for verb in VERBS.values() if verb.who == "tool" or not tool_only)
    return sorted(found, key=lambda verb: get_args(Group).index(verb.group))


def find(name: str, tool_only: bool = False) -> Verb:
    if name not in VERBS or (tool_only and VERBS[name].who != "tool"):
        among = [verb.name for verb in in_order(tool_only)]
        near = [verb for verb in among if name and verb.startswith(name)] or difflib.get_close_matches(name, among)
        hint = f" Did you mean `{near[0]}`?" if near else ""
        raise Refusal(f"There is no verb {name[:40]!r} here.{hint} Verbs: {', '.join(among)}.")
    return VERBS[name]


def run(context: Context, command: Command) -> Result:
    """Raises Refusal with what to tell the caller. For an agent, either has passed the gate."""
    try:
        result = _run(context, command)
        if isinstance(result.data, dict) and "confirm" in result.data:
            result = structs.replace(result, text=f"{result.text} {context.spell(result.data['confirm'])} does it.")
        result = structs.replace(result, warnings=(*dict.fromkeys(context.remarks), *context.warnings()))
    except (Refusal, OSError) as error:
        if isinstance(error, OSError):
            error = Refusal(f"{error.filename or context.services.root.path}: {error.strerror}.")
        raise Refusal(_admitted(context, error.args[0]) if context.is_agent else error.args[0]) from None
    if not context.is_agent:
        return result
    admitted: Result = _admitted(context, structs.replace(result, styled=[]))
    lines = [[(line, "")] for line in admitted.text.split("\n")] if result.styled else []
    return structs.replace(admitted, styled=lines)


def refuse_agents(context: Context, words: str) -> None:
    if context.is_agent:
        raise Refusal(
            f"`{words}` cannot be undone, so it is not for an agent. Ask the owner to run `workface {words}`."
        )


def once(context: Context, write: Callable[[], Result]) -> Result:
    """Runs `write`, unless this request has been applied before."""
    journal, request_id = context.services.journal, context.envelope.id
    try:
        if journal.has_landed(request_id):
            raise AlreadyApplied
        result = write()
    except AlreadyApplied:
        return Result("Done: it had landed already.")
    if not journal.has_landed(request_id):
        journal.record(request_id)
    context.services.database.later(journal.prune)
    context.has_changed_state = True
    return result


def _run(context: Context, command: Command) -> Result:
    verb = find(command.action, tool_only=context.surface == "tool")
    if verb.who == "owner" and context.actor != "owner":
        raise Refusal(
            f"`{verb.name}` is the owner's to type, and here we cannot tell who typed it. "
            f"Run `workface {verb.name}` in a terminal outside the agent's."
        )
    if verb.who == "people":
        refuse_agents(context, verb.name)
    if context.is_subagent and "reads" not in verb.traits:
        raise Refusal("The workface belongs to the main session. Put what it should record in your report.")
    context.goes_by_folder = context.surface == "shell" and not context.session and verb.who != "people"
    for argument in verb.arguments:
        if not argument.is_optional and getattr(command, argument.name) is None:
            raise Refusal(f"{context.spell(verb.name)} needs its {argument.name}.")
    texts = {name: text for name in _KEPT_TEXTS if (text := getattr(command, name))}
    require_within_limits(data := "".join(texts.values()).encode(), "that text")
    if "slow" in verb.traits or is_slow_to_parse(data):
        context.services.timeouts.leave_loop()
    if "writes" not in verb.traits:
        return verb.run(context, command)
    texts = {name: storable(text, None if context.is_agent else context.remarks) for name, text in texts.items()}
    texts = _without_redacted(context, command, texts)
    write = partial(once, context, lambda: verb.run(context, structs.replace(command, **texts)))
    try:
        return write()
    except Refusal:
        now = context.attached_quietly()
        if not (now and any(chosen.id == now.id and chosen != now for chosen in context.subjects)):
            raise
    return write()  # it was renamed while we waited for its lock


def _without_redacted(context: Context, command: Command, texts: dict[str, str]) -> dict[str, str]:
    if not (texts and Redacted(context.services.database, EVERY_TRANCHE).fingerprints()):
        return texts
    redacted = Redacted(context.services.database, context.choose(command.tranche).id)
    clean = {name: redacted.text(text) for name, text in texts.items()}
    if clean != texts:
        context.remarks.append(f"That held text which the owner has redacted, so {REDACTED} stands in its place.")
    return clean


def _admitted(context: Context, reply: Any) -> Any:
    """`reply` with each string in it through the gate. They go as one text, which is quicker for a long list."""
    choices = []
    for tranche in context.subjects:
        chosen = ChoiceStore(context.services.database, tranche).read().choices
        if chosen.hide_anything:
            notes = Notes(b"")
            with suppress(Refusal):
                notes = tranche.read().notes
            choices.append(curate(notes, chosen))
    texts: list[str] = []
    _map_texts(reply, texts.append)
    lines: Iterator[str] = iter(sanitize("\n".join(texts), choices).split("\n"))
    return _map_texts(reply, lambda text: SafeText("\n".join(islice(lines, text.count("\n") + 1))))


def _map_texts(value: Any, function: Callable[[str], object]) -> Any:
    if isinstance(value, Struct):
        return structs.replace(value, **_map_texts(structs.asdict(value), function))
    if isinstance(value, dict):
        return {key: _map_texts(inner, function) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_map_texts(inner, function) for inner in value)
    return function(value) if type(value) is str else value
