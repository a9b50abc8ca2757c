"""What is kept for a session that is on no tranche."""

from workfaced.session.context import Context
from workfaced.store.local.records import Record


class Unattached(Record, frozen=True):
    kind = "Unattached"

    # It was detached on purpose, which holds against attaching by folder.
    is_by_choice: bool = False
    # What agent and owner have yet to hear.
    notice: str = ""
    knows_of_start: bool = False


def of(context: Context, session: str | None = None) -> Unattached:
    return context.services.records.get(Unattached, session or context.session)


def take(context: Context) -> str:
    if notice := of(context).notice:
        context.remember(Unattached(is_by_choice=True, knows_of_start=True))
    return notice


def of_start(context: Context, has_compacted: bool) -> list[str]:
    if not has_compacted or of(context).knows_of_start or context.services.database.problem:
        return []
    context.remember(Unattached(knows_of_start=True))
    return [f"This session has no notes. {context.host.command}start begins some, and they survive every compaction."]
