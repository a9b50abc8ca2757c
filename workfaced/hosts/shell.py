"""The op `command`: a verb from a shell or a script."""

import os
from typing import Any

import msgspec

from workface_client.places import INSTALLATION
from workfaced.hosts import HOSTS
from workfaced.hosts.base import Host
from workfaced.pipeline import Pipeline
from workfaced.protocol import ShellCommand, encode
from workfaced.session.caller import Abilities, Caller
from workfaced.store.attachments import Attachments

NO_HOST = Abilities(route="shell")

_decode_command = msgspec.json.Decoder(ShellCommand).decode
_decode_arguments = msgspec.json.Decoder(dict[str, Any]).decode


def respond(pipeline: Pipeline, body: bytes) -> bytes:
    command = _decode_command(body)
    result = pipeline.run_verb(caller_of(pipeline, command), command.action, _decode_arguments(body))
    reply = {
        "text": result.text,
        "data": result.data,
        "handover": result.outcome.for_agent,
        "warnings": result.warnings,
        "styled": result.styled,
        "colors": result.colors,
    }
    return encode(reply)


def caller_of(pipeline: Pipeline, command: ShellCommand) -> Caller:
    return Caller(
        host=_abilities(pipeline, command),
        session=command.session,
        cwd=command.cwd,
        actor=command.actor,
        is_subagent=command.subagent,
        is_anothers_session=command.is_anothers_session,
        surface="shell",
    )


def _abilities(pipeline: Pipeline, command: ShellCommand) -> Abilities:
    """Go by the host whose shell it is; else by the session's; else by the first that is installed."""
    name = command.host
    if command.session and not name:
        attachment = Attachments(pipeline.services.database).of(command.session)
        name = attachment.host if attachment else ""
    host = next((host for host in HOSTS if host.name == name), None) or _first_installed(pipeline)
    return host.routes().abilities(pipeline) if host else NO_HOST


def _first_installed(pipeline: Pipeline) -> Host | None:
    places = pipeline.services.places
    if not os.path.exists(f"{places.local}/{INSTALLATION}"):
        return None
    return next((host for host in HOSTS if host.setup(places).is_installed()), None)
