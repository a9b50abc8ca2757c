"""A view as numbered lines, for `show`. Each piece of text comes with the role that decides its colour."""

from workfaced.notes.highlight import Span, highlight
from workfaced.notes.text import counted
from workfaced.operations import reality
from workfaced.operations.view import Row, View


def listing(view: View, withdraw: str) -> list[list[Span]]:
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
        lines += [[], [(f"◆ is a note of yours; {withdraw} takes it back.", "dim")]]
    if view.findings:
        lines += [[], *([(line, "warn")] for line in reality.as_lines(view.findings))]
    return lines


def _line(row: Row, role: str = "") -> list[Span]:
    signs = (("✕", "dim", row.omitted_by), ("✓", "good", row.asked), ("!", "bad", row.flag), ("+", "good", row.new))
    state = next(((sign, sign_role) for sign, sign_role, applies in signs if applies), (" ", ""))
    role = "omitted" if row.omitted_by else role
    text = [(row.text, role)] if role else highlight(row.text)
    return [(f"{row.number:>4} ", "dim"), state, ("◆ " if row.owner else "  ", "accent"), *text]
