"""The notes as they stand: in a line, with numbers, and as they would be delivered."""

from msgspec import structs

from workfaced.commands.verb import verb
from workfaced.notes.highlight import Span, highlight
from workfaced.notes.text import counted
from workfaced.protocol import Command, Result
from workfaced.session import compaction, owner_notices, reality, view
from workfaced.session.context import Context
from workfaced.session.delivery import preview as preview_of
from workfaced.session.view import Row, View
from workfaced.session.workface import Workface


@verb("status [--json]", "Look", "anyone", "reads")
def status(context: Context, command: Command) -> Result:
    """Size, age and commits since, in one line."""
    workface = Workface.chosen(context, command.tranche)
    unknown = " · commits since unknown" if workface.commits.endswith("unknown") else ""
    return Result(view.status_line(workface) + unknown, view.status(workface))


@verb("show [--watch] [--json]", "Look", "anyone", "reads")
def show(context: Context, command: Command) -> Result:
    """The notes with line numbers, and with omissions and your own notes marked."""
    workface = Workface.chosen(context, command.tranche)
    shown = view.view(workface)
    if not context.is_agent:
        context.remarks += (notice.text for notice in owner_notices.pending(workface) if notice.text)
    lines = _listing(shown, context.spell("withdraw N"))
    data = {
        **structs.asdict(shown.status),
        **{key: getattr(shown, key) for key in ("head", "sections", "deleted_notes", "omitted", "findings")},
    }
    text = "\n".join("".join(piece for piece, _ in line) for line in lines)
    return Result(text, data, styled=lines, colors=context.settings.colors())


@verb("preview [--summarizer]", "Look", "anyone")
def preview(context: Context, command: Command) -> Result:
    """Exactly what the agent, or the summarizer, would be given at a compaction."""
    workface = Workface.or_last_good(context, context.choose(command.tranche))
    text = compaction.instructions(context, workface) if command.summarizer else preview_of(workface)
    return Result(text, is_exact=True)


def _listing(view: View, withdraw: str) -> list[list[Span]]:
    """`withdraw` is that command as the reader would give it."""
    header = [span for part in view.header for span in ((" · ", "dim"), part)][1:]
    remarks = [view.last_handover, f"{counted(view.omitted, 'item')} omitted" if view.omitted else ""]
    lines = [header, [(" · ".join(filter(None, (view.status.path, *remarks))), "dim")], []]
    lines += [_line(row, "accent" if row.text.startswith("# ") else "") for row in view.head]
    for section in view.sections:
        lines += [[], _line(section.heading, "heading"), *map(_line, section.rows)]
    if view.deleted_notes:
        lines += [[], [("Your notes that are no longer in the file, and are still handed over:", "heading")]]
        lines += map(_line, view.deleted_notes)
    if view.deleted_notes or any(row.owner for section in view.sections for row in section.rows):
        lines += [
            [],
            [(f"◆ is a note of yours, and ◇ one that has yet to reach the agent; {withdraw} takes it back.", "dim")],
        ]
    if view.findings:
        lines += [[], *([(line, "warn")] for line in reality.as_lines(view.findings))]
    return lines


def _line(row: Row, role: str = "") -> list[Span]:
    signs = (("⊘", "dim", row.omitted_by), ("✓", "good", row.asked), ("!", "bad", row.flag), ("+", "good", row.new))
    state = next(((sign, sign_role) for sign, sign_role, applies in signs if applies), (" ", ""))
    role = "omitted" if row.omitted_by else role
    text = [(row.text, role)] if role else highlight(row.text)
    return [
        (f"{row.number:>4} ", "dim"),
        state,
        ("◇ " if row.waiting else "◆ " if row.owner else "  ", "accent"),
        *text,
        *([(" (unverified: see `workface trust`)", "warn")] if row.unverified else []),
    ]
