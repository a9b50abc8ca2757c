"""The agent's tool. It has the same arguments in every host."""

from typing import Any

import msgspec

from workfaced.commands import verb as verbs
from workfaced.errors import Refusal
from workfaced.handover.gate import sanitize
from workfaced.handover.templates import paragraphs, render
from workfaced.protocol import Command, Result
from workfaced.session.context import Context


def specification() -> dict[str, Any]:
    offered = verbs.in_order(tool_only=True)
    lines = [f"- {verb.name} ({', '.join(_fields(verb))}): {verb.meaning}".replace(" ()", "") for verb in offered]
    types = msgspec.json.schema(Command)["$defs"]["Command"]["properties"]
    properties = {
        name: types[name].get("anyOf", [{"type": "boolean"}])[0] for verb in offered for name in _fields(verb)
    }
    action = {"type": "string", "enum": [verb.name for verb in offered]}
    schema = {"type": "object", "properties": {"action": action, **properties}, "required": ["action"]}
    return {"name": "workface", "description": render("tool", verbs="\n".join(lines)), "inputSchema": schema}


def call(context: Context, arguments: dict[str, Any], is_subagent: bool) -> str:
    """Raises Refusal with what to tell the agent."""
    result = run(context, arguments, is_subagent)
    return paragraphs(result.text, result.handover)


def run(context: Context, arguments: dict[str, Any], is_subagent: bool) -> Result:
    context.surface, context.actor, context.is_subagent = "tool", "agent", is_subagent
    known = {"action", *(name for verb in verbs.in_order(tool_only=True) for name in _fields(verb))}
    # Models fill unused arguments with empty strings. Only `text` means something by being empty.
    fields = {name: value for name, value in arguments.items() if name in known and (value != "" or name == "text")}
    fields = {name: value for name, value in fields.items() if value is not None}
    try:
        result = verbs.run(context, msgspec.convert(fields, Command, strict=False))
    except msgspec.ValidationError as error:
        raise Refusal(sanitize(str(error))) from None
    return msgspec.structs.replace(result, text=paragraphs(result.text, *context.remarks))


def _fields(verb: verbs.Verb) -> list[str]:
    return [argument.name for argument in verb.arguments if argument.form != "switch" or argument.name == "all"]
