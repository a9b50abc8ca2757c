"""The panel's list of tranches, in which one can be read without attaching to it."""

from workfaced.commands import choosing
from workfaced.commands.listing import overviews
from workfaced.errors import Refusal
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.running import sessions_by_tranche
from workfaced.hosts.claude_code.panel.elements import Child, Look, button, dim, field, fill, fixed, pieces, row, text
from workfaced.notes.document import LINE_BUDGET
from workfaced.notes.mark import defuse
from workfaced.notes.text import age
from workfaced.tranche import notes_file
from workfaced.view.clipping import clip
from workfaced.view.notes import age_role, size_role
from workfaced.view.overview import Overview

_MOST_TRANCHES = 60
_MOST_SESSIONS = 8
_MOST_UNITS_READ = 40_000


def draw(gatherer: Gatherer, look: Look, words: str, reading: str) -> list[Child]:
    """Draw the notes of the tranche `reading` or, with none, the tranches that match `words`."""
    if reading:
        return _notes_of(gatherer, look, reading)
    # A filter looks through finished work too.
    found = overviews(gatherer, sessions_by_tranche(gatherer), words, with_done=bool(words))
    current = gatherer.attached_quietly()
    body: list[Child] = [
        field("filter", "filter", label="filter", placeholder="name, goal, repo or branch", value=words)
    ]
    for overview in found[:_MOST_TRANCHES]:
        body += _rows(look, overview, is_current=current is not None and current.name == overview.tranche)
    if len(found) > _MOST_TRANCHES:
        body.append(dim(f"and {len(found) - _MOST_TRANCHES} more: filter them"))
    if not found:
        body.append(dim("No tranche matches." if words else "There are no open tranches."))
    return body


def _rows(look: Look, overview: Overview, is_current: bool) -> list[Child]:
    name = look.paint(overview.tranche, "accent" if is_current else "", bold=True, wrap="truncate")
    lines = overview.lines or 0
    seconds = overview.age_seconds or 0
    size = look.paint(f"{lines}/{LINE_BUDGET}".rjust(8), size_role(lines))
    figures = (
        None
        if overview.problem
        else fixed(size, look.paint((age(seconds) if seconds >= 60 else "now").rjust(5), age_role(seconds)))
    )
    read = button(f"read:{overview.tranche}", "read")
    attach = dim("attached") if is_current else button(f"attach:{overview.tranche}", "attach")
    about = " · ".join(filter(None, ("done" if overview.done else "", overview.where, overview.goal)))
    more_sessions = len(overview.sessions) - _MOST_SESSIONS
    return [
        row(fill(name), figures, fixed(read, attach, width=16, columnGap=2, justifyContent="flex-end")),
        dim(f"  {about}", wrap="truncate") if about else None,
        *(
            dim(f"  ● {it.name} {it.status_in_words} in {it.host}", wrap="truncate")
            for it in overview.sessions[:_MOST_SESSIONS]
        ),
        dim(f"  and {more_sessions:,} more") if more_sessions > 0 else None,
        look.paint(f"  {overview.problem}", "bad") if overview.problem else None,
    ]


def _notes_of(gatherer: Gatherer, look: Look, name: str) -> list[Child]:
    top = row(button("read:", "← back"), text(name, bold=True), button(f"attach:{name}", "attach"), columnGap=2)
    try:
        notes, _ = notes_file.read(choosing.named(gatherer, name), gatherer.services.timeouts)
    except Refusal as refusal:
        return [top, look.paint(str(refusal), "bad")]
    content = defuse(clip("\n".join(notes.lines), _MOST_UNITS_READ)).expandtabs(4)
    return [top, *map(text, pieces(content, 4000))]
