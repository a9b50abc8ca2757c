"""`/workface VERB …`: the words after the command, which never pass through a shell."""

import re
from collections.abc import Mapping
from itertools import groupby

from msgspec import structs

from workfaced.commands import verb as verbs
from workfaced.commands.arguments import Argument, Body, Option, Word
from workfaced.errors import Refusal
from workfaced.handover.templates import render
from workfaced.hosts import HOSTS
from workfaced.notes.text import printable
from workfaced.pipeline import Pipeline
from workfaced.session import notices
from workfaced.session.caller import Caller, actor_for
from workfaced.session.outcome import Outcome, tell_owner

DESCRIPTION = "Notes that survive compaction"
ARGUMENT_HINT = "[start NAME | attach NAME | log TEXT | show | help]"

_TRANCHE = re.compile(r"(?:--tranche|-t)[=\s]+(\S+)\s*")
_NAME_AND_TASK = re.compile(r"((?:(?:--tranche|-t)\s+)?+\S+?)[.,:;]?\s+(\S.*)", re.DOTALL)
_WORD_AND_BODY = re.compile(r"([^\n=]*?) *(?:= ?|\n)(.*)", re.DOTALL)


def with_actor(caller: Caller, is_typed: bool, hosts_environment: Mapping[str, str]) -> Caller:
    """Say who gives a command. A host that was started from an agent's shell may be typed into by that agent."""
    return structs.replace(caller, actor=actor_for(is_typed, is_under_agent(hosts_environment)))


def is_under_agent(hosts_environment: Mapping[str, str]) -> bool:
    return any(host.is_agents_shell(hosts_environment) for host in HOSTS)


def run(pipeline: Pipeline, caller: Caller, line: str, can_hand_over: bool = True) -> Outcome:
    """Run a command, and return its outcome with the reply or the refusal as the one text for the owner."""
    if not line.strip():
        status = run(pipeline, caller, "status")
        pointer = (
            f"`workface panel` in a terminal shows the notes live. {caller.format_command('help')} lists the verbs."
        )
        return structs.replace(status, for_owner=(f"{status.for_owner[0]}\n{pointer}",))
    name, rest = _split(line)
    if name in ("help", "--help", "-h"):
        return tell_owner(_help())
    rest, task = _without_task(name, rest)
    try:
        arguments = _parse(verbs.find(name), rest)
        result = pipeline.run_verb(caller, name, arguments, can_hand_over)
    except Refusal as refusal:
        reason = printable(str(refusal))
        # To drop the task would let a script end as if all had gone well.
        return structs.replace(_not_attached(reason), task=task) if task else tell_owner(reason)
    reply = printable("\n".join((result.text, *result.warnings)))
    if name == "log" and not caller.host.command_prefix.startswith("/"):
        undo = caller.format_command("undo")
        reply += f"\nThat was taken as a command, and did not go to the agent. {undo} takes the entry back."
    return structs.replace(result.outcome, for_owner=(reply,), task=task)


def run_as_prompt(pipeline: Pipeline, caller: Caller, line: str) -> Outcome:
    """Run a command in a host that also sends the typed line to the model, and say what to do in that turn."""
    outcome = run(pipeline, caller, line)
    request = request_after(line, outcome) if outcome.for_agent else ""
    return outcome + Outcome(for_agent=request)


def request_after(line: str, outcome: Outcome) -> str:
    """Return what to ask of the agent in the turn that a command has cost."""
    if outcome.task:
        return render("attached_with_task")
    return render("attached_with_no_task") if _split(line)[0] == "attach" else ""


def is_command(line: str) -> bool:
    """Return whether words fit a verb's form. "status is wrong, why?" does not, and is meant for the agent."""
    name, rest = _split(line)
    if name not in verbs.VERBS:
        return name in ("", "help") and not rest
    verb = verbs.VERBS[name]
    try:
        given = _parse(verb, _without_task(name, rest)[0])
    except Refusal:
        return False
    words = (it for it in verb.arguments if isinstance(it.form, Word) and it.name in given)
    return all(re.fullmatch(r"\d+" if it.is_number else r"\S+", str(given[it.name])) for it in words)


def is_attach_with_task(line: str) -> bool:
    return bool(_without_task(*_split(line))[1])


def verb_of(line: str) -> str:
    return _split(line)[0]


def hands_over(line: str) -> bool:
    name, _ = _split(line)
    return name in verbs.VERBS and verbs.VERBS[name].hands_over


def _split(line: str) -> tuple[str, str]:
    """Return the verb's name, and the rest."""
    name, *rest = line.strip().split(maxsplit=1) or [""]
    return name.lower(), "".join(rest)


def _without_task(name: str, rest: str) -> tuple[str, str]:
    """Return the verb's own words and, for `attach`, the task that follows the tranche's name."""
    found = _NAME_AND_TASK.fullmatch(rest) if name == "attach" else None
    return (found[1], found[2]) if found else (rest, "")


def _not_attached(reason: str) -> Outcome:
    return notices.tell_both(f"Nothing was attached, so the task goes on without those notes. {reason}")


def _parse(verb: verbs.Verb, rest: str) -> dict[str, object]:
    arguments: dict[str, object] = {}
    named = _TRANCHE.match(rest)
    if named:
        arguments["tranche"] = named[1]
        rest = rest[named.end() :]
    for flag in (argument for argument in verb.typed_arguments if not argument.form.is_positional):
        found = _find_flag(flag, rest)
        if found:
            arguments[flag.name] = found[1].strip("\"'") if isinstance(flag.form, Option) else True
            rest = (rest[: found.start()] + rest[found.end() :]).strip()
    words = [argument for argument in verb.arguments if argument.form.is_positional]
    values = _positional_values(verb, words, rest)
    typed = {word.name: value for word, value in zip(words, values, strict=False)}
    if named and typed.get("tranche", named[1]) != named[1]:
        raise Refusal(f"Two tranches are named, {typed['tranche']} and {named[1]}, so nothing was done.")
    return arguments | typed


def _find_flag(flag: Argument, rest: str) -> re.Match[str] | None:
    if isinstance(flag.form, Option):
        return re.search(rf"""(?:^|\s)--{flag.flag}[=\s]+("[^"]+"|'[^']+'|\S+)""", rest)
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
