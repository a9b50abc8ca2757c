"""What the panel's buttons do."""

from typing import Any

from msgspec import structs

from workfaced.commands import owner
from workfaced.commands import verb as verbs
from workfaced.errors import Refusal
from workfaced.hosts.claude_code.panel.frame import PanelState
from workfaced.notes.choices import Item
from workfaced.notes.document import OWNER
from workfaced.notes.text import fold, printable
from workfaced.protocol import Command, Result
from workfaced.session.context import Context
from workfaced.session.sight import Sight
from workfaced.session.workface import Workface

_MOST_REMEMBERED = 200


def press(context: Context, pressed: str, value: str) -> dict[str, Any]:
    """The effects for the mod to apply. `pressed` is `action:target`."""
    action, _, target = pressed.partition(":")
    state = context.services.records.get(PanelState, context.session)
    try:
        match action, target:
            case "tab", ("compact" | "full" | "browse") as tab:
                context.remember(structs.replace(state, tab=tab, reading=""))
            case "open" | "close", _:
                recent = list(state.opened.items())[-_MOST_REMEMBERED:]
                context.remember(structs.replace(state, opened={**dict(recent), target: action == "open"}))
            case "read", _:
                context.remember(structs.replace(state, reading=target))
            case "filter", _:
                context.remember(structs.replace(state, filter=value[:200]))
            case "attach", _:
                verbs.run(context, Command(action="attach", tranche=target))
                effects = owe_notes(context)
                context.remember(structs.replace(state, tab="compact", reading=""))
                return {"toast": f"Attached to {target}", **effects}
            case "note", _:
                verbs.run(context, Command(action="note", text=value))
                context.remember(structs.replace(state, notes_written=state.notes_written + 1))
            case "restore-all", _:
                verbs.run(context, Command(action="restore", all=True))
            case _:
                verbs.once(context, lambda: _choose(Workface.chosen(context, None), action, target))
    except Refusal as refusal:
        return {"toast": printable(str(refusal))}
    return {}


def owe_notes(context: Context, is_just_started: bool = False) -> dict[str, Any]:
    """For a hand-over that has no way to the agent yet. It goes unrecorded, and the mod asks for a fresh one,
    which it gets unless a compaction has brought one first.
    """
    context.on_delivery.clear()
    context.remember(Sight(is_just_started=is_just_started))
    return {"isOwedNotes": True}


def _choose(workface: Workface, action: str, item_id: str) -> Result:
    if action == "withdraw":
        for record in (*workface.curated.owner_notes, *workface.curated.choices.unverified_notes):
            lines = (index for index, its in workface.curated.note_lines.items() if its == record)
            if item_id in (Item(OWNER, fold(record)).id, *(workface.curated.items[index].id for index in lines)):
                return owner.withdraw_record(workface, record)
        raise Refusal("That note has been withdrawn already.")
    item, session = owner.find_item(workface, item_id), workface.context.session or ""
    match action:
        case "omit":
            index = next((index for index, its in workface.curated.items.items() if its == item), None)
            omission = item if index is None else workface.curated.omission_for(index)
            owner.change_choices(workface.context, workface.tranche, made=[omission])
        case "restore":
            owner.restore_item(workface, item)
        case "ask":
            workface.asks.add(session, item)
        case "unask":
            workface.asks.drop(session, item)
    return Result("")
