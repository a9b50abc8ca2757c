"""What the host's summarizer is told before it writes."""

from workfaced.gate import as_safe, excerpt, gate_of
from workfaced.handover.brief import Brief, BriefComing, BriefKept
from workfaced.handover.templates import paragraphs, quote, render
from workfaced.notes.choices import NO_CHOICES
from workfaced.notes.curated import Curated, curate
from workfaced.safe_text import SafeText

_MAX_OMITTED_UNITS = 6000


def instructions(owners_text: str, brief: Brief | None, *ours: str) -> str:
    """Join the owner's text, the brief and ours, in that order. Return nothing if we have nothing to add."""
    kept = render("summarizer_brief", brief=quote("brief", as_safe(brief.text))) if isinstance(brief, BriefKept) else ""
    coming = render("summarizer_brief_coming") if isinstance(brief, BriefComing) else ""
    added = paragraphs(kept, coming, *ours)
    if not added:
        return ""
    priority = f" {render('summarizer_owner')}" if owners_text.strip() else ""
    return paragraphs(owners_text.strip(), render("summarizer", priority=priority, instructions=added))


def whole(handover: SafeText) -> str:
    return render("summarizer_notes", handover=quote("handover", handover))


def outline(curated: Curated | None) -> str:
    """Name the notes' sections, for where the whole hand-over cannot fit. With no notes given, quote nothing."""
    sections = [it for it in curated.notes.sections if it.start not in curated.omitted] if curated else []
    titles = [gate_of(curated).clean(section.title).shortened(60) for section in sections if curated]
    listed = paragraphs(*titles, between="; ").shortened(1500)
    return render(
        "summarizer_outline", sections=f" Their sections are:\n{quote('sections', listed)}\n" if titles else ""
    )


def leave_out(curated: Curated) -> str:
    """Ask for the omitted lines to be left out. It quotes them, to a request whose conversation has them already."""
    texts = excerpt(curate(curated.notes, NO_CHOICES), sorted(curated.omitted))
    lines = [SafeText(line) for line in texts.split("\n") if line.strip()]
    if not lines:
        return ""
    # The start of each line is enough to know it by, and leaves room for all of them.
    share = max(_MAX_OMITTED_UNITS // len(lines) - 1, 40)
    starts = (line.shortened(share) for line in lines)
    listed = paragraphs(*starts, between="\n").shortened(_MAX_OMITTED_UNITS)
    return render("leave_out", lines=quote("omitted", listed))
