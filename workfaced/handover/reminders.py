"""When to remind the agent of its notes, and in which words."""

from msgspec import Struct, structs

from workfaced.handover.compose import Route
from workfaced.handover.voice import say
from workfaced.notes.document import ENTRY_BUDGET, LINE_BUDGET, Notes
from workfaced.notes.text import counted

FLUSH_SHARE = 0.8


class Fill(Struct, frozen=True):
    tokens: int
    threshold: int


class Reminded(Struct, frozen=True):
    """What a session has been reminded of."""

    tranche: str = ""
    # When the notes had last been written as the flush reminder went out; None until it does, in each cycle.
    flush_found_written_at: float | None = None
    over_lines: bool = False
    over_entries: bool = False


def flush(sent: Reminded, fill: Fill | None, path: str, written_at: float, route: Route) -> tuple[Reminded, str]:
    # At the threshold itself the reminder would arrive after the compaction.
    if sent.flush_found_written_at is not None or not fill or not FLUSH_SHARE <= fill.tokens / fill.threshold < 1:
        return sent, ""
    text = say("flush", path=path, set=spell("set", route), log=spell("log", route))
    return structs.replace(sent, flush_found_written_at=written_at), text


def trim(sent: Reminded, notes: Notes, path: str, route: Route) -> tuple[Reminded, str]:
    lines, entries = notes.line_count, len(notes.entries)
    now = structs.replace(sent, over_lines=lines > LINE_BUDGET, over_entries=entries > ENTRY_BUDGET)
    if now.over_lines <= sent.over_lines and now.over_entries <= sent.over_entries:
        return now, ""
    size = f"{lines} lines and {counted(entries, 'log entry', 'log entries')}"
    budgets = {"line_budget": LINE_BUDGET, "entry_budget": ENTRY_BUDGET}
    return now, say("trim", path=path, size=size, archive=spell("archive", route), **budgets)


def spell(verb: str, route: Route) -> str:
    """A verb as the agent calls it on this route."""
    return f"`{verb}`" if route == "mod" else f"`workface {verb}`"
