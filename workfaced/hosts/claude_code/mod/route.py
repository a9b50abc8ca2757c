"""Decodes a message from the mod, and has it answered."""

import msgspec
from msgspec import structs

from workfaced.hosts.claude_code import config, health, hooks, previous_session
from workfaced.hosts.claude_code.mod import compacting, panel, turns
from workfaced.hosts.claude_code.mod.message import Message
from workfaced.pipeline import Pipeline
from workfaced.protocol import encode
from workfaced.session.caller import Abilities, Caller

ABILITIES = Abilities(
    name=config.NAME, route="mod", tool=config.TOOL, writes_briefs=True, sandbox_advice=hooks.ABILITIES.sandbox_advice
)

_DECODER = msgspec.json.Decoder(turns.Messages | compacting.Messages | panel.Messages)


def respond(pipeline: Pipeline, body: bytes) -> bytes:
    message: Message = _DECODER.decode(body)
    host = structs.replace(ABILITIES, tool="") if health.load(pipeline).tool_refusal else ABILITIES
    caller = Caller(
        host=host.given_tools(message.tools),
        session=message.session,
        cwd=message.cwd,
        transcript=message.transcript,
        tip=message.tip,
    )
    previous_session.follow_parent(pipeline, caller)
    return encode(message.answer(pipeline, caller))
