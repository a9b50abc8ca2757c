"""What the panel's buttons do. Those that change more than the panel itself run the verb of the same name."""

from typing import Any

from msgspec import structs

from workfaced.errors import Refusal
from workfaced.hosts.claude_code.panel.frame import PanelState
from workfaced.notes.text import printable
from workfaced.pipeline import Pipeline
from workfaced.session.caller import Caller

_MOST_REMEMBERED = 200
_LONGEST_FILTER = 200


def press(pipeline: Pipeline, caller: Caller, pressed: str, value: str) -> dict[str, Any]:
    """Act on `action:target`, and return what the mod is to do. `value` is what was typed into a field."""
    action, _, target = pressed.partition(":")
    try:
        answer = _run_verb(pipeline, caller, action, target, value)
    except Refusal as refusal:
        return {"toast": printable(str(refusal))}
    before = pipeline.services.records.get(PanelState, caller.session)
    after = _next_state(before, action, target, value)
    if after != before:
        pipeline.save_on_delivery(after, caller.session or "")
    return answer


def _run_verb(pipeline: Pipeline, caller: Caller, action: str, target: str, value: str) -> dict[str, Any]:
    line = {"number": 0, "id": target}
    match action:
        case "attach":
            pipeline.run_verb(caller, "attach", {"tranche": target}, can_hand_over=False)
            return {"toast": f"Attached to {target}", "isOwedNotes": True}
        case "note":
            pipeline.run_verb(caller, "note", {"text": value})
        case "restore-all":
            pipeline.run_verb(caller, "restore", {"all": True})
        case "ask" | "unask":
            pipeline.run_verb(caller, "ask", line | {"is_wanted": action == "ask"})
        case "omit" | "restore" | "withdraw":
            pipeline.run_verb(caller, action, line)
    return {}


def _next_state(state: PanelState, action: str, target: str, value: str) -> PanelState:
    match action:
        case "tab" if target in ("compact", "full", "browse"):
            return structs.replace(state, tab=target, reading="")
        case "open" | "close":
            recent = dict(list(state.opened.items())[-_MOST_REMEMBERED:])
            return structs.replace(state, opened=recent | {target: action == "open"})
        case "read":
            return structs.replace(state, reading=target)
        case "filter":
            return structs.replace(state, filter=value[:_LONGEST_FILTER])
        case "attach":
            return structs.replace(state, tab="compact", reading="")
        case "note":
            return structs.replace(state, notes_written=state.notes_written + 1)
    return state
