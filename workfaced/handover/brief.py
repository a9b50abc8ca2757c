"""The handoff brief: what the fork is asked, and what becomes of its answer."""

from typing import ClassVar

from msgspec import Struct

from workfaced.handover.gate import sanitize
from workfaced.handover.templates import paragraphs, quote, render
from workfaced.notes.curated import Curated
from workfaced.notes.text import counted, shorten

MIN_CONVERSATION_CHARACTERS = 20_000
MAX_UNITS = 6000


class BriefKept(Struct, tag="kept", frozen=True):
    text: str
    changes: str = ""

    @property
    def outcome(self) -> str:
        return f"kept, {counted(len(self.text.split()), 'word')}{self.changes}"


class BriefSkipped(Struct, tag="skipped", frozen=True):
    reason: str

    @property
    def outcome(self) -> str:
        return f"skipped: {self.reason}"


class BriefFailed(Struct, tag="failed", frozen=True):
    reason: str

    @property
    def outcome(self) -> str:
        return f"not kept: {self.reason}"


class BriefComing(Struct, tag="coming", frozen=True):
    """It is being written beside the summary."""

    outcome: ClassVar[str] = "not finished"


Brief = BriefKept | BriefSkipped | BriefFailed | BriefComing


def prompt(custom: str, notes: str, leave_out: str) -> str:
    beside_notes = notes and render("brief_beside_notes", notes=quote("notes", notes))
    return paragraphs(custom.strip() or render("brief_prompt"), beside_notes, leave_out)


def keep(answer: str, curated: Curated | None) -> Brief:
    """Turn the fork's answer into a brief: verbatim, less imitated marks, omitted lines and what is past the limit."""
    lines = answer.strip().split("\n")
    allowed = [line for line in lines if not (curated and curated.echoed_in(line))]
    text = sanitize("\n".join(allowed), [curated] if curated else []).strip()
    if not text:
        return BriefFailed("it held only omitted lines" if answer.strip() else "the reply was empty")
    kept = shorten(text, MAX_UNITS)
    dropped = len(lines) - len(allowed)
    changes = [
        f", less {counted(dropped, 'line')} that you omitted" if dropped else "",
        f", cut at {MAX_UNITS:,} characters" if kept != text else "",
    ]
    return BriefKept(kept, "".join(changes))


def for_agent(brief: Brief | None) -> str:
    return render("brief", brief=quote("brief", brief.text)) if isinstance(brief, BriefKept) else ""
