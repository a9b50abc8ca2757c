"""The agent's tool. It has the same arguments in every host."""

from typing import Any

from msgspec import structs

from workfaced.commands import verb as verbs
from workfaced.commands.arguments import Argument, Body, Switch
from workfaced.handover.templates import paragraphs, render
from workfaced.pipeline import Pipeline
from workfaced.session.caller import Caller
from workfaced.session.outcome import Outcome

NAME = "workface"


def specification() -> dict[str, Any]:
    offered = verbs.in_order(tool_only=True)
    properties = {"action": {"type": "string", "enum": [verb.name for verb in offered]}}
    properties |= {argument.name: _schema_of(argument) for argument in _all_arguments()}
    schema = {"type": "object", "properties": properties, "required": ["action"]}
    description = render("tool", verbs="\n".join(map(_describe, offered)))
    return {"name": NAME, "description": description, "inputSchema": schema}


def run(pipeline: Pipeline, caller: Caller, given: dict[str, Any]) -> Outcome:
    """Run a call, and return its outcome with the whole result as `for_agent`. Raises Refusal with what to say."""
    arguments = {}
    for argument in _all_arguments():
        value = given.get(argument.name)
        # Models fill unused arguments with empty strings. Only a body means something by being empty.
        if value != "" or isinstance(argument.form, Body):
            arguments[argument.name] = value
    if given.get("action") == "log" and not arguments.get("entry"):
        arguments["entry"] = arguments.get("text") or None  # as `set` and `add` call it
    caller = structs.replace(caller, surface="tool", actor="agent")
    result = pipeline.run_verb(caller, str(given.get("action", "")), arguments)
    text = paragraphs(result.text, *result.warnings, result.outcome.for_agent)
    return structs.replace(result.outcome, for_agent=text, for_owner=())


def _all_arguments() -> list[Argument]:
    return [argument for verb in verbs.in_order(tool_only=True) for argument in verb.arguments if argument.is_in_tool]


def _describe(verb: verbs.Verb) -> str:
    names = ", ".join(argument.name for argument in verb.arguments if argument.is_in_tool)
    return f"- {verb.name} ({names}): {verb.meaning}" if names else f"- {verb.name}: {verb.meaning}"


def _schema_of(argument: Argument) -> dict[str, Any]:
    if argument.is_number:
        return {"type": "integer", "minimum": 0}
    return {"type": "boolean" if isinstance(argument.form, Switch) else "string"}
