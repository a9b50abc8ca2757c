"""The panel's list of tranches, in which one can be read without attaching to it."""

from workfaced.commands.listing import Overview, overviews
from workfaced.errors import Refusal
from workfaced.hosts.claude_code.panel.elements import Child, Look, button, dim, field, fill, fixed, pieces, row, text
from workfaced.notes.document import LINE_BUDGET
from workfaced.notes.mark import defuse
from workfaced.notes.text import age, shorten
from workfaced.session.context import Context
from workfaced.session.view import age_role, size_role

_MOST_TRANCHES = 60
_MOST_UNITS_READ = 40_000


def draw(context: Context, look: Look, words: str, reading: str) -> list[Child]:
    if reading:
        return _reading(context, look, reading)
    # A filter looks through finished work too.
    found, current = overviews(context, words, with_done=bool(words)), context.attached_quietly()
    body: list[Child] = [
        field("filter", "filter", label="filter", placeholder="name, goal, repo or branch", value=words)
    ]
    for overview in found[:_MOST_TRANCHES]:
        body += _rows(look, overview, is_current=bool(current and current.name == overview.tranche))
    more = dim(f"and {len(found) - _MOST_TRANCHES} more: filter them") if found[_MOST_TRANCHES:] else None
    return [*body, more if found else dim("No tranche matches." if words else "There are no open tranches.")]


def _rows(look: Look, overview: Overview, is_current: bool) -> list[Child]:
    name = look.paint(overview.tranche, "accent" if is_current else "", bold=True, wrap="truncate")
    lines, seconds = overview.lines or 0, overview.age_seconds or 0
    size = look.paint(f"{lines}/{LINE_BUDGET}".rjust(8), size_role(lines))
    figures = None if overview.problem else fixed(size, look.paint(age(seconds).rjust(5), age_role(seconds)))
    action = dim("attached") if is_current else button(f"attach:{overview.tranche}", "attach")
    actions = fixed(
        button(f"read:{overview.tranche}", "read"), action, width=16, columnGap=2, justifyContent="flex-end"
    )
    about = " · ".join(filter(None, ("done" * overview.done, overview.where, overview.goal)))
    return [
        row(fill(name), figures, actions),
        dim(f"  {about}", wrap="truncate") if about else None,
        *(dim(f"  ● {it.name} {it.status} in {it.host}", wrap="truncate") for it in overview.sessions),
        look.paint(f"  {overview.problem}", "bad") if overview.problem else None,
    ]


def _reading(context: Context, look: Look, name: str) -> list[Child]:
    top = row(button("read:", "← back"), text(name, bold=True), button(f"attach:{name}", "attach"), columnGap=2)
    try:
        notes = context.choose(name).read(context.services.timeouts).notes
    except Refusal as refusal:
        return [top, look.paint(str(refusal), "bad")]
    return [top, *map(text, pieces(defuse(shorten("\n".join(notes.lines), _MOST_UNITS_READ)).expandtabs(4), 4000))]
