"""Finishes a verb's reply. For an agent, every text in it passes the gate to a model and is bounded."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from msgspec import Struct, structs

from workfaced.commands.call import Call
from workfaced.commands.verb import RefusalWithOutcome, Result
from workfaced.errors import Refusal
from workfaced.gate import Gate
from workfaced.gather import visibility
from workfaced.gather.facts import warnings
from workfaced.handover.compose import MAX_UNITS
from workfaced.notes.text import utf16_len
from workfaced.protocol import encode
from workfaced.safe_text import SafeText

# A hand-over fits, and so does the summarizer's copy of one with its instructions.
MAX_REPLY_UNITS = MAX_UNITS + 10_000
MAX_DATA_BYTES = 100_000


def finish(call: Call, result: Result) -> Result:
    text = result.text
    is_asked_in_a_terminal = call.caller.actor == "owner" and call.caller.surface == "shell"
    if isinstance(result.data, dict) and "confirm" in result.data and not is_asked_in_a_terminal:
        text = f"{text} {call.caller.format_command(result.data['confirm'])} does it."
    said = [*call.warnings, *result.outcome.for_owner]
    # The agent can do nothing about our own settings and state, and its tool's result is not for the owner to read.
    if call.caller.surface != "tool":
        said += warnings(call.gatherer)
    result = structs.replace(result, text=text, warnings=tuple(dict.fromkeys(said)))
    return _for_a_model(call, result) if call.caller.is_agent else result


def finish_refusal(call: Call, refusal: Refusal) -> Refusal:
    message = refusal.args[0]
    if call.caller.is_agent:
        message = _bounded(visibility.gate_for(call.gatherer, call.chosen).clean(message))
    return RefusalWithOutcome(message, refusal.outcome) if isinstance(refusal, RefusalWithOutcome) else Refusal(message)


def _for_a_model(call: Call, result: Result) -> Result:
    gate = visibility.gate_for(call.gatherer, [*call.chosen, *filter(None, [result.about])])
    text, data, said = _gated((result.text, result.data, result.warnings), gate)
    text = _bounded(text)
    size = len(encode(data))
    if size > MAX_DATA_BYTES:
        data = {
            "ok": False,
            "left_out": f"All of it: it has {size:,} bytes, and a model gets {MAX_DATA_BYTES:,} at most.",
        }
    styled = [[(line, "")] for line in text.split("\n")] if result.styled else []
    return structs.replace(result, text=text, data=data, warnings=said, styled=styled)


def _bounded(text: SafeText) -> SafeText:
    if utf16_len(text) <= MAX_REPLY_UNITS:
        return text
    kept: str = text.shortened(MAX_REPLY_UNITS - 100, "")
    kept = kept.rpartition("\n")[0] or kept
    return SafeText(f"{kept}\n… and {len(text) - len(kept):,} more characters, which were left out.")


def _gated(value: Any, gate: Gate) -> Any:
    """Pass each string in `value` through the gate. They go as one text, which is quicker for a long list."""
    texts: list[str] = []
    _map_texts(value, texts.append)
    lines = iter(gate.clean("\n".join(texts)).split("\n"))
    return _map_texts(value, lambda text: SafeText("\n".join(islice(lines, text.count("\n") + 1))))


def _map_texts(value: Any, function: Callable[[str], object]) -> Any:
    """Return a copy of `value` with `function` applied to each string in it that has not passed the gate."""
    if isinstance(value, Struct):
        return structs.replace(value, **_map_texts(structs.asdict(value), function))
    if isinstance(value, dict):
        return {key: _map_texts(inner, function) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_map_texts(inner, function) for inner in value)
    return function(value) if type(value) is str else value
