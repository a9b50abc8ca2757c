"""`/workface VERB …`: the words after the command, which never pass through a shell."""

import re
from collections.abc import Mapping
from itertools import groupby

from msgspec import structs

from workfaced.commands import verb as verbs
from workfaced.commands.arguments import Argument, Body, Option
from workfaced.errors import Refusal
from workfaced.hosts import HOSTS
from workfaced.notes.text import printable
from workfaced.pipeline import Pipeline
from workfaced.session.caller import Caller, actor_for
from workfaced.session.outcome import Outcome, tell_owner

DESCRIPTION = "Notes that survive compaction"
ARGUMENT_HINT = "[start NAME | attach NAME | log TEXT | show | help]"

_TRANCHE = re.compile(r"--tranche[=\s]+(\S+)\s*")
_WORD_AND_BODY = re.compile(r"([^\n=]*?) *(?:= ?|\n)(.*)", re.DOTALL)


def with_actor(caller: Caller, is_typed: bool, hosts_environment: Mapping[str, str]) -> Caller:
    """Say who gives a command. A host that was started from an agent's shell may be typed into by that agent."""
    is_under_agent = any(host.is_agents_shell(hosts_environment) for host in HOSTS)
    return structs.replace(caller, actor=actor_for(is_typed, is_under_agent))


def run(pipeline: Pipeline, caller: Caller, line: str, can_hand_over: bool = True) -> Outcome:
    """Run a command, and return its outcome with the reply or the refusal as the one text for the owner."""
    if not line.strip():
        status = run(pipeline, caller, "status")
        pointer = (
            f"`workface panel` in a terminal shows the notes live. {caller.format_command('help')} lists the verbs."
        )
        return structs.replace(status, for_owner=(f"{status.for_owner[0]}\n{pointer}",))
    name, rest = _split(line)
    if name in ("help", "--help"):
        return tell_owner(_help())
    try:
        arguments = _parse(verbs.find(name), rest)
        result = pipeline.run_verb(caller, name, arguments, can_hand_over)
    except Refusal as refusal:
        return tell_owner(printable(str(refusal)))
    reply = printable("\n".join((result.text, *result.warnings)))
    return structs.replace(result.outcome, for_owner=(reply,))


def hands_over(line: str) -> bool:
    name, _ = _split(line)
    return name in verbs.VERBS and verbs.VERBS[name].hands_over


def _split(line: str) -> tuple[str, str]:
    """Return the verb's name, and the rest."""
    name, *rest = line.strip().split(maxsplit=1) or [""]
    return name.lower(), "".join(rest)


def _parse(verb: verbs.Verb, rest: str) -> dict[str, object]:
    arguments: dict[str, object] = {}
    named = _TRANCHE.match(rest)
    if named:
        arguments["tranche"] = named[1]
        rest = rest[named.end() :]
    for flag in (argument for argument in verb.typed_arguments if not argument.form.is_positional):
        found = _find_flag(flag, rest)
        if found:
            arguments[flag.name] = found[1] if isinstance(flag.form, Option) else True
            rest = (rest[: found.start()] + rest[found.end() :]).strip()
    words = [argument for argument in verb.arguments if argument.form.is_positional]
    values = _positional_values(verb, words, rest)
    return arguments | {word.name: value for word, value in zip(words, values, strict=False)}


def _find_flag(flag: Argument, rest: str) -> re.Match[str] | None:
    if isinstance(flag.form, Option):
        return re.search(rf"(?:^|\s)--{flag.name}[=\s]+(\S+)", rest)
    # A switch that stands alone needs no dashes.
    return re.search(rf"(?:^|\s)--{flag.name}\b(?!-)|^{flag.name}$", rest)


def _positional_values(verb: verbs.Verb, words: list[Argument], rest: str) -> list[str]:
    if not words:
        if rest:
            raise Refusal(f"`{verb.name}` takes no words after it.")
        return []
    if not isinstance(words[-1].form, Body):
        return rest.split(maxsplit=len(words) - 1)
    if len(words) == 1:
        return [rest.removeprefix("= ")]
    found = _WORD_AND_BODY.fullmatch(rest)
    if not found:
        raise Refusal(f"Write `{_usage(verb)}`. {verb.meaning}")
    return [found[1].strip("\"' "), found[2]]


def _usage(verb: verbs.Verb) -> str:
    return verb.usage.replace("<", "= ")


def _help() -> str:
    lines = []
    for group, members in groupby(verbs.in_order(), key=lambda verb: verb.group):
        lines += [group, *(f"  {_usage(verb)}: {verb.meaning}" for verb in members)]
    return "\n".join(lines)
