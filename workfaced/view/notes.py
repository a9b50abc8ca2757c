"""The notes, with the sign and the colour of each line. Both panels and `workface show` draw this."""

from msgspec import Struct

from workfaced.notes.document import LINE_BUDGET
from workfaced.notes.highlight import Span, highlight
from workfaced.session.findings import Finding

_NEARLY_FULL_LINES = 100
_FRESH_SECONDS = 30 * 60
_STALE_SECONDS = 2 * 3600


class Status(Struct, frozen=True):
    tranche: str
    path: str
    lines: int
    log_entries: int
    # Since any write to the file.
    age_seconds: int
    live_state_age_seconds: int
    commits_since: int | None
    commits_capped: bool


class Row(Struct, frozen=True, omit_defaults=True, gc=False):
    number: int
    text: str
    id: str
    # The id of the omission that hides it, which may be that of its section or of the line above.
    omitted_by: str = ""
    # Whether it was written since the session's last hand-over.
    new: bool = False
    owner: bool = False
    # An owner note that has yet to reach the session's agent or, with no session, any agent.
    waiting: bool = False
    # An owner note that only the tranche's folder vouches for.
    unverified: bool = False
    # Who a sync says that it is from.
    author: str = ""
    asked: bool = False
    # What the reality check says against it.
    flag: str = ""

    @property
    def news_sign(self) -> Span:
        if self.flag:
            return "!", "bad"
        return ("+", "good") if self.new else (" ", "")

    @property
    def note_sign(self) -> Span:
        if not self.owner:
            return " ", ""
        return "◇" if self.waiting else "◆", "accent"

    @property
    def ask_control(self) -> Span:
        return ("✓", "good") if self.asked else ("?", "dim")

    @property
    def omit_control(self) -> Span:
        return ("↺", "accent") if self.omitted_by else ("⊘", "dim")

    def spans(self, is_heading: bool = False) -> list[Span]:
        """Return its text in pieces, each with its colour's role."""
        role = "heading" if is_heading else "accent" if self.text.startswith("# ") else ""
        role = "omitted" if self.omitted_by else role
        spans = [(self.text, role)] if role else highlight(self.text)
        origin = f"from {self.author}, " if self.author else ""
        return [*spans, (f" ({origin}unverified: see `workface trust`)", "warn")] if self.unverified else spans


class SectionView(Struct, frozen=True):
    title: str
    heading: Row
    rows: list[Row]


class View(Struct, frozen=True, kw_only=True):
    status: Status
    header: list[Span]
    last_handover: str
    head: list[Row]
    sections: list[SectionView]
    # Owner notes that are no longer in the file. They are numbered on from its last line.
    deleted_notes: list[Row]
    omitted: int
    findings: list[Finding]


def size_role(lines: int) -> str:
    """Return the colour's role for notes of that length."""
    if lines <= _NEARLY_FULL_LINES:
        return "good"
    return "warn" if lines <= LINE_BUDGET else "bad"


def age_role(seconds: float) -> str:
    """Return the colour's role for notes of that age."""
    if seconds < _FRESH_SECONDS:
        return "good"
    return "warn" if seconds < _STALE_SECONDS else "bad"


def joined(spans: list[Span]) -> list[Span]:
    """Put a dot between those that have text."""
    return [span for part in spans if part[0] for span in ((" · ", "dim"), part)][1:]
