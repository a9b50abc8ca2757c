"""The agent's tool."""

from typing import Any

import msgspec

from workfaced.errors import Refusal
from workfaced.handover.voice import paragraphs, say
from workfaced.notes.mark import defuse
from workfaced.operations import verbs
from workfaced.operations.context import Context
from workfaced.protocol import Command

_TEXTS = ("tranche", "entry", "section", "text", "summary", "query")
_NUMBERS = ("keep", "number")


def specification() -> dict[str, Any]:
    properties = {
        "action": {"type": "string", "enum": verbs.AGENT_VERBS},
        **{name: {"type": "string"} for name in _TEXTS},
        **{name: {"type": "integer", "minimum": 0} for name in _NUMBERS},
    }
    schema = {"type": "object", "properties": properties, "required": ["action"]}
    return {"name": "workface", "description": say("tool"), "inputSchema": schema, "isDeferred": False}


def call(context: Context, arguments: dict[str, Any]) -> dict[str, Any]:
    """The answer to a `tool.call` event, whose arguments lie flat beside the host's own fields."""
    if arguments.get("agentId"):
        return {"deny": "The workface belongs to the main session. Put what it should record in your report."}
    context.surface, context.actor = "tool", "agent"
    # Models fill unused arguments with empty strings. Only `text` means something by being empty.
    given = {name: arguments.get(name) for name in ("action", *_TEXTS, *_NUMBERS)}
    fields = {name: value for name, value in given.items() if value is not None and (value != "" or name == "text")}
    try:
        result = verbs.run(context, msgspec.convert(fields, Command, strict=False))
    except (Refusal, msgspec.ValidationError) as error:
        return {"deny": defuse(str(error))}
    return {"result": paragraphs(result.text, result.handover)}
