"""A session's beginning, and what it inherits when its id changes."""

import os
from contextlib import suppress
from typing import Literal

from msgspec import structs

from workfaced.errors import Refusal
from workfaced.notes.text import age, printable
from workfaced.session import notices
from workfaced.session.context import Context, listed
from workfaced.session.delivery import Delivery, deliver
from workfaced.session.sight import Sight
from workfaced.session.updates import Told
from workfaced.store.shared.notes_file import Tranche

Beginning = Literal["startup", "resume", "branch", "clear"]


def begin(context: Context, occasion: Beginning, previous: str | None, held: str = "") -> Delivery:
    """`previous` is the session that this one follows. `held` is the tag of the notes that its conversation has."""
    try:
        line = "" if occasion == "resume" or context.attached() else _find_work(context, occasion, previous)
    except (Refusal, OSError) as error:
        line = (
            "" if context.services.root.has_marker(context.session or "") else f"This session is not attached. {error}"
        )
    delivery = deliver(context, occasion, held=held)
    # A mistake in the settings may be the very reason why the session is not attached.
    for_owner = dict.fromkeys(filter(None, (*delivery.for_owner, line, *context.problems)))
    return structs.replace(delivery, for_owner=tuple(for_owner))


def _find_work(context: Context, occasion: Beginning, previous: str | None) -> str:
    """Attaches where that is wanted, and returns a line for the owner."""
    root, settings, session = context.services.root, context.settings, context.session or ""
    attach = f"{context.host.command}attach"
    earlier = root.attached(previous, context.home) if previous and occasion != "startup" else None
    if earlier and (occasion == "branch" or settings.follow_clear):
        root.attach(session, earlier)
        return ""
    if occasion == "branch" or root.has_marker(session):
        return ""
    if notices.of(context, previous if occasion == "clear" and not earlier else None).is_by_choice:
        context.remember(notices.Unattached(is_by_choice=True))
        return ""
    assigned, found = _assigned(context), context.work_here()
    if tranche := assigned or (found[0] if settings.follow_branch and len(found) == 1 else None):
        root.attach(session, tranche)
        return f"Attached to {tranche.name}, by the setting {'auto_attach' if assigned else 'follow_branch'}."
    if earlier:
        return f"This new session is detached. {attach} {earlier.name} joins again."
    summaries = ((tranche.name, context.services.summaries.at(tranche)) for tranche in found[:13])
    work = listed([f"{name} ({age(context.now - summary.written_at)} old)" for name, summary in summaries])
    return printable(f"Notes are kept here for {work}. {attach}{' NAME' * (len(found) > 1)} joins.") if found else ""


def _assigned(context: Context) -> Tranche | None:
    if not (context.settings.auto_attach and context.cwd):
        return None
    here, names = os.path.join(os.path.realpath(context.cwd), ""), {}
    for folder, name in context.settings.folders().items():
        names[os.path.join(os.path.realpath(context.home + folder[1:] if folder[0] == "~" else folder), "")] = name
    if not (longest := max(filter(here.startswith, names), key=len, default="")):
        return None
    if not (tranche := context.services.root.tranche(names[longest])).exists():
        raise Refusal(f"The setting auto_attach names '{tranche.name}', and there is no such tranche.")
    return None if tranche.is_done() else tranche


def inherit(context: Context, parent: str) -> None:
    """For a copy of a conversation, which has seen what the original had."""
    root, records = context.services.root, context.services.records
    with suppress(Refusal):
        if context.session and (tranche := root.attached(parent, context.home)):
            root.attach(context.session, tranche)
            for kind in (Sight, Told):
                records.put(context.session, records.get(kind, parent))
            context.services.database.flush()
