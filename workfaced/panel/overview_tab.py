"""The lines of the tab Overview."""

from functools import partial

from msgspec import Struct, structs

from workfaced.notes.document import LINE_BUDGET
from workfaced.notes.highlight import Span, highlight
from workfaced.notes.text import as_read, fold
from workfaced.panel.lines import Drawing, Line, plain
from workfaced.view.notes import joined, size_role
from workfaced.view.overview import Overview, SessionSummary
from workfaced.view.panel import Details, PanelContent

# From this width on, a tranche's place and goal stand beside its name.
_WIDE_CELLS = 130
_NAME_CELLS = 20
_FIGURES_CELLS = 46
_STATUSES = {
    "waiting": ("●", "bad"),
    "working": ("●", "good"),
    "idle": ("○", ""),
    "unknown": ("○", "dim"),
    "ended": ("·", "dim"),
}


class Entry(Struct, frozen=True):
    """A tranche, or one of its sessions."""

    tranche: str
    session: str = ""


def lines_of(content: PanelContent, filter_text: str) -> list[Line[Entry]]:
    words = as_read(filter_text).split()
    lines: list[Line[Entry]] = []
    for overview in (it for it in content.overviews if it.matches(words)):
        name = overview.tranche
        if lines:
            lines.append(plain(""))
        lines.append(Line(name, partial(_draw, overview, content.details.get(name)), Entry(name)))
        lines += (session_line(name, session, content.home) for session in overview.sessions)
    none = (
        "No open tranche matches." if content.overviews else "There are no open tranches. `workface start` begins one."
    )
    lines = lines or [plain("none", (none, "dim"))]
    if content.without_tranche and not words:
        lines += [plain(""), plain("/", ("Running with no tranche", "dim"))]
        # There is nothing to open.
        lines += (structs.replace(session_line("", it, content.home), subject=None) for it in content.without_tranche)
    return lines


def session_line(tranche: str, session: SessionSummary, home: str) -> Line[Entry]:
    sign, role = _STATUSES[session.status]
    folder = f"~{session.folder.removeprefix(home)}" if session.folder.startswith(f"{home}/") else session.folder
    about = joined([(session.host, ""), (fold(session.name), "dim"), (fold(folder), "dim")])
    drawing = Drawing([[(f"{sign} {session.status_in_words:<16}", role), *about]], gutter=[("  ", "")])
    return Line(f"/{session.id}", lambda _: drawing, Entry(tranche, session.id))


def _draw(overview: Overview, details: Details | None, width: int) -> Drawing:
    lines = overview.lines or 0
    figures = joined(details.figures) if details else [(f"{lines}/{LINE_BUDGET} lines", size_role(lines))]
    if overview.problem:
        figures = [(overview.problem, "bad")]
    about = joined(
        [
            ("not sent" if overview.unsent and not details else "", "warn"),
            (fold(overview.where), "code"),
            (overview.goal, ""),
        ]
    )
    last_log_line: list[Span] = [("  ", ""), *highlight(details.last_log_line if details else "")]
    if width < _WIDE_CELLS:
        return Drawing([[(overview.tranche, "accent"), ("  ", ""), *figures], [("  ", ""), *about], last_log_line])
    padding = " " * max(_FIGURES_CELLS - sum(len(text) for text, _ in figures), 2)
    return Drawing(
        [[(f"{overview.tranche:<{_NAME_CELLS}}  ", "accent"), *figures, (padding, ""), *about], last_log_line]
    )
