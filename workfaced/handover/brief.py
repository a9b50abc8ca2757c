"""The handoff brief: what the fork is asked, and what becomes of its answer."""

from typing import ClassVar

from msgspec import Struct

from workfaced.gate import OMITTED, Gate, as_safe
from workfaced.handover.templates import paragraphs, quote, render
from workfaced.notes.text import counted, stamp
from workfaced.safe_text import SafeText

MIN_CONVERSATION_CHARACTERS = 20_000
MAX_UNITS = 6000


class BriefKept(Struct, tag="kept", frozen=True):
    text: str
    changes: str = ""
    # When it was written; 0 if a release that did not record that has stored it.
    time: float = 0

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


def prompt(custom: str, notes: SafeText, leave_out: str) -> str:
    beside_notes = notes and render("brief_beside_notes", notes=quote("notes", notes))
    return paragraphs(custom.strip() or render("brief_prompt"), beside_notes, leave_out)


def keep(answer: str, gate: Gate, time: float) -> Brief:
    """Turn the fork's answer into a brief: verbatim, less imitated marks, omitted lines and what is past the limit."""
    lines = gate.clean(answer.strip()).split("\n")
    allowed = [line for line in lines if OMITTED not in line]
    text = SafeText("\n".join(allowed).strip())
    if not text:
        return BriefFailed("it held only omitted lines" if answer.strip() else "the reply was empty")
    kept = text.shortened(MAX_UNITS)
    dropped = len(lines) - len(allowed)
    changes = [
        f", less {counted(dropped, 'line')} that you omitted" if dropped else "",
        f", cut at {MAX_UNITS:,} characters" if kept != text else "",
    ]
    return BriefKept(kept, "".join(changes), time)


def again(brief: BriefKept) -> str:
    """Introduce a brief from the compaction before this one."""
    return render("brief_again", when=stamp(brief.time), brief=quote("brief", as_safe(brief.text)))


def of_earlier_session(brief: BriefKept) -> str:
    return render("brief_earlier", when=stamp(brief.time), brief=quote("brief", as_safe(brief.text)))


def for_agent(brief: Brief | None, live_state_at: float | None, is_own: bool = True) -> str:
    """Introduce a brief, and say which of it and the live state is the later."""
    if not isinstance(brief, BriefKept):
        return ""
    text = quote("brief", as_safe(brief.text))
    if live_state_at is None:
        return render("brief_alone", brief=text)
    is_later = brief.time >= live_state_at
    return render(
        "brief",
        whose="Your" if is_own else "An earlier session's",
        when=stamp(brief.time),
        order="later" if is_later else "earlier",
        brief=text,
    )
