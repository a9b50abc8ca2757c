"""`/workface VERB …`: the words after the command, which never pass through a shell."""

import re

import msgspec

from workfaced.errors import Refusal
from workfaced.notes.text import printable
from workfaced.operations import verbs
from workfaced.operations.context import Context
from workfaced.protocol import Command, Result

DESCRIPTION = "Notes that survive compaction"
ARGUMENT_HINT = "[start NAME | attach NAME | log TEXT | show | help]"

_SWITCHES = {"preview": "summarizer", "restore": "all", "recover": "discard"}
_KEEP = re.compile(r"(?:^|\s)--keep[=\s]+(\S+)")
_TRANCHE = re.compile(r"--tranche[=\s]+(\S+)\s*")


def run(context: Context, arguments: str) -> Result:
    """A refusal is a result too: either way the owner reads its text."""
    context.surface = "slash"
    try:
        result = Result(_help()) if arguments.strip() in ("help", "--help") else verbs.run(context, parse(arguments))
    except Refusal as refusal:
        result = Result(str(refusal))
    return msgspec.structs.replace(result, text=printable("\n".join((result.text, *result.warnings))))


def hands_over(arguments: str) -> bool:
    verb = verbs.VERBS.get(_split(arguments)[0])
    return bool(verb and verb.hands_over)


def parse(arguments: str) -> Command:
    action, rest = _split(arguments)
    verb = verbs.find(action, list(verbs.VERBS))
    fields: dict[str, object] = {"action": action}
    if named := _TRANCHE.match(rest):
        fields["tranche"], rest = named[1], rest[named.end() :]
    if (switch := _SWITCHES.get(action)) and rest.removeprefix("--") == switch:
        fields[switch], rest = True, ""
    if action == "archive" and (keep := _KEEP.search(rest)):
        fields["keep"], rest = keep[1], _KEEP.sub("", rest, count=1)
    if action == "set":
        fields.update(_section_and_text(rest))
    elif rest and not verb.argument:
        raise Refusal(f"`/workface {action}` takes no words after it.")
    elif rest:
        fields[verb.argument] = rest
    try:
        return msgspec.convert(fields, Command, strict=False)
    except msgspec.ValidationError:
        raise Refusal(f"`/workface {action}` needs a whole number there.") from None


def _split(arguments: str) -> tuple[str, str]:
    action, rest, *_ = (*arguments.strip().split(maxsplit=1), "", "")
    return action.lower(), rest


def _section_and_text(rest: str) -> dict[str, str]:
    if not (found := re.fullmatch(r"([^\n=]*?) *(?:= ?|\n)(.*)", rest, re.DOTALL)):
        raise Refusal(
            "Write `/workface set SECTION = TEXT`. With no TEXT it removes; with no SECTION it sets the head."
        )
    return {"section": found[1].strip("\"' "), "text": found[2]}


def _help() -> str:
    def usage(name: str, verb: verbs.Verb) -> str:
        argument = "SECTION = TEXT" if name == "set" else verb.argument.upper()
        return f"{name} {f'[{argument}]' if verb.is_optional else argument}".strip()

    groups = {"agent": "Keep the notes", "user": "Look and go back", "owner": "Choose what survives"}
    return "\n".join(
        f"{title}: {' · '.join(usage(name, verb) for name, verb in verbs.VERBS.items() if verb.audience == audience)}"
        for audience, title in groups.items()
    )
