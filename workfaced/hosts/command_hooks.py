"""The JSON of command hooks, which more than one host speaks."""

import json
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from workfaced.notes.text import printable
from workfaced.protocol import encode
from workfaced.session.events import Beginning
from workfaced.session.outcome import Outcome
from workfaced.view.clipping import clip

Payload = TypeVar("Payload")

_MAX_MESSAGE_UNITS = 10_000
_BEGINNINGS: dict[str, Beginning] = {"resume": "resume", "fork": "branch", "clear": "clear"}


def beginning_of(source: str) -> Beginning:
    """Translate the `source` of a SessionStart."""
    return _BEGINNINGS.get(source, "startup")


def decode(body: bytes, of: type[Payload]) -> Payload:
    try:
        return msgspec.json.decode(body, type=of)
    except msgspec.DecodeError as error:
        # A host cuts long output between the halves of a surrogate pair, which only the slower parser accepts.
        with suppress(ValueError):
            mended = json.dumps(json.loads(body), ensure_ascii=False).encode(errors="replace")
            return msgspec.json.decode(mended, type=of)
        raise error


def output(event: str, outcome: Outcome, is_command: bool = False) -> bytes:
    """Render what a hook prints. `is_command` says that the event is the owner's `/workface`."""
    for_owner = printable("\n".join(outcome.for_owner))
    fields: dict[str, Any] = {}
    if outcome.for_agent:
        fields["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": outcome.for_agent}
    if for_owner and is_command and not outcome.for_agent:
        # Blocking shows the reason to the owner alone, and costs no model request.
        fields.update(decision="block", reason=for_owner)
    elif for_owner:
        fields["systemMessage"] = clip(f"workface: {for_owner}", _MAX_MESSAGE_UNITS)
    return encode(fields) if fields else b""
