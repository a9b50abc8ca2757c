"""Puts a hand-over together from the facts. A preview comes from the same code as a delivery."""

import shlex
from collections.abc import Iterator

from msgspec import structs

from workfaced.handover import brief as briefs
from workfaced.handover.brief import Brief
from workfaced.handover.compose import MAX_UNITS, Handover, Occasion, compose
from workfaced.handover.placeholders import is_skeleton
from workfaced.handover.templates import paragraphs, render
from workfaced.notes.document import ENTRY_BUDGET, LINE_BUDGET
from workfaced.notes.text import ago, counted, stamp, utf16_len
from workfaced.session import quoting, unrecorded
from workfaced.session.facts import Facts, NotesSnapshot
from workfaced.session.findings import format_findings

_CLOCK_SLACK_SECONDS = 120


def compose_handover(
    facts: Facts,
    snapshot: NotesSnapshot,
    occasion: Occasion,
    brief: Brief | None = None,
    with_quotes: bool = False,
    room: int | None = None,
) -> Handover:
    """Compose a hand-over. `room` is for a route that cannot carry as much as one may have."""
    brief_text = briefs.for_agent(brief or facts.handover.earlier_brief, snapshot.live_state_at, is_own=bool(brief))
    trees = format_findings(unrecorded.about_working_trees(facts.handover.working_trees))
    activity = (
        quoting.activity(facts, snapshot, unrecorded.MAX_UNITS - utf16_len("\n".join(trees)) - 3) if with_quotes else ""
    )
    reserved = sum(utf16_len(text) + 2 for text in (brief_text, activity) if text) + MAX_UNITS - (room or MAX_UNITS)

    findings = [finding for finding in facts.handover.findings if finding.kind != "skeleton"]  # the closing says that
    checked = [*_warnings_for_agent(facts, snapshot, occasion), *trees, *format_findings(findings)]
    handover = compose(
        snapshot.curated, _opening(facts, snapshot), checked, reserved, _closing(facts, snapshot, occasion)
    )
    messages = quoting.messages(facts, snapshot, handover.spare) if with_quotes else ""
    return structs.replace(handover, activity=activity, brief=brief_text, messages=messages)


def preview(facts: Facts, snapshot: NotesSnapshot) -> str:
    return compose_handover(facts, snapshot, "compaction", with_quotes=True).text


def has_ignored_reminder(facts: Facts, snapshot: NotesSnapshot, occasion: Occasion) -> bool:
    return occasion == "compaction" and facts.state.reminders.written_at_when_reminded == snapshot.written_at


def _opening(facts: Facts, snapshot: NotesSnapshot) -> str:
    opening = render(
        "handover",
        name=snapshot.tranche.name,
        path=snapshot.tranche.path,
        lines=counted(snapshot.notes.line_count, "line"),
        when=_when_written(snapshot, facts.now),
        commits=_since_then(facts),
    )
    if not snapshot.read_error:
        return opening
    last_good = render("last_good", when=stamp(snapshot.written_at), reason=snapshot.read_error)
    return paragraphs(opening, last_good, between="\n")


def _since_then(facts: Facts) -> str:
    """Count the commits. After a reset there may be none, which must not read as if nothing had happened."""
    has_moved = any(finding.kind == "moved" for finding in facts.handover.findings)
    return f"{facts.handover.commits}, but HEAD has moved" if has_moved else str(facts.handover.commits)


def _closing(facts: Facts, snapshot: NotesSnapshot, occasion: Occasion) -> str:
    keeping = render("keeping", means=_means(facts), line_budget=LINE_BUDGET, entry_budget=ENTRY_BUDGET)
    if occasion == "reading":
        return keeping
    gets_updates = facts.settings.updates and facts.caller.session
    token = render("token", token=facts.handover.token) if gets_updates else ""
    request = render("skeleton_request") if is_skeleton(snapshot.notes) else ""
    if facts.handover.is_from_template:
        request = render("template_request")
    return paragraphs(paragraphs(keeping, token, between="\n"), request)


def _means(facts: Facts) -> str:
    """Say how this session can write its notes."""
    host = facts.caller.host
    if host.tool:
        return render("means_tool", tool=host.tool)
    if not host.has_shell:
        return render("means_none")
    path = facts.handover.cli_off_path
    return paragraphs(render("means_shell"), render("means_path", path=shlex.quote(path)) if path else "", between=" ")


def _when_written(snapshot: NotesSnapshot, now: float) -> str:
    if snapshot.live_state_at > now + _CLOCK_SLACK_SECONDS:
        return "at an unknown time, since the file's is ahead of the clock"
    return ago(snapshot.age_seconds(now))


def _warnings_for_agent(facts: Facts, snapshot: NotesSnapshot, occasion: Occasion) -> Iterator[str]:
    if snapshot.are_omissions_unreadable:
        yield "- The owner's omissions could not be read, so they were not applied. Tell the owner."
    if has_ignored_reminder(facts, snapshot, occasion):
        yield "- You were reminded to update these notes before the compaction, and they were not written."
    if facts.handover.lost_log_lines:
        lost = counted(len(facts.handover.lost_log_lines), "log line")
        recover = facts.caller.host.format_verb("recover")
        yield f"- An overwrite dropped {lost} from the file; {recover} restores the log."
