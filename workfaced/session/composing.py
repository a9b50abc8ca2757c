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
from workfaced.session import quoting, sharing, unrecorded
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
    brief_text = _brief(facts, occasion, brief)
    trees = format_findings(unrecorded.about_working_trees(facts.handover.working_trees, facts.gate))
    quoter = quoting.quoter_for(facts)
    activity = quoter.activity() if with_quotes else ""
    reserved = sum(utf16_len(text) + 2 for text in (brief_text, activity) if text) + MAX_UNITS - (room or MAX_UNITS)

    # The closing says the first, and the opening the second.
    findings = [it for it in facts.handover.findings if it.kind not in ("skeleton", "clone behind")]
    checked = [*_warnings_for_agent(facts, snapshot, occasion), *trees, *format_findings(findings)]
    handover = compose(
        snapshot.curated, _opening(facts, snapshot), checked, reserved, _closing(facts, snapshot, occasion)
    )
    quotes = quoter.with_spare(handover.spare).quotes(activity) if with_quotes else quoting.Quotes()
    return structs.replace(handover, brief=brief_text, **structs.asdict(quotes))


def compose_without_notes(facts: Facts, brief: Brief | None, opening: str = "", room: int | None = None) -> Handover:
    """Compose what follows a summary in a session that has no notes. `opening` says why, if it should have some."""
    trees = format_findings(unrecorded.state_of(facts.handover.working_trees, facts.gate))
    host = facts.caller.host
    can_search = facts.settings.conversations != "none" and (host.tool or host.has_shell)
    how = f"The {host.tool} tool's `search`" if host.tool else "`workface search 'TEXT'`"
    search = f" {how} finds more." if can_search else ""
    usual = render("after_summary", search=search)
    if facts.handover.is_earlier_session:
        usual = render("notice", text=_about_earlier_session(facts) + search)
    handover = Handover(
        opening or usual,
        checked=render("git_state", facts="\n".join(trees)) if trees else "",
        brief=_brief(facts, "compaction", brief),
    )
    spare = (room or MAX_UNITS) - utf16_len(handover.text)
    quotes = quoting.quoter_for(facts).with_spare(spare).quotes("")
    handover = structs.replace(handover, spare=spare, **structs.asdict(quotes))
    return handover if opening or handover.text != handover.opening else Handover("")


def preview(facts: Facts) -> str:
    if facts.snapshot:
        return compose_handover(facts, facts.snapshot, "compaction", with_quotes=True).text
    return compose_without_notes(facts, None).text


def _brief(facts: Facts, occasion: Occasion, brief: Brief | None) -> str:
    live_state_at = facts.live_state_at
    earlier = facts.handover.earlier_brief
    if facts.handover.is_earlier_session and earlier and live_state_at is None:
        return briefs.of_earlier_session(earlier)
    if occasion != "compaction":
        return briefs.for_agent(brief or earlier, live_state_at, is_own=bool(brief))
    if brief and earlier and not isinstance(brief, briefs.BriefKept):
        return briefs.again(earlier)
    return briefs.for_agent(brief, live_state_at)


def has_ignored_reminder(facts: Facts, snapshot: NotesSnapshot, occasion: Occasion) -> bool:
    return occasion == "compaction" and facts.state.reminders.written_at_when_reminded == snapshot.written_at


def _opening(facts: Facts, snapshot: NotesSnapshot) -> str:
    opening = render(
        "handover",
        name=snapshot.tranche.name,
        path=snapshot.tranche.path,
        lines=counted(snapshot.notes.line_count, "line"),
        when=_when_written(snapshot, facts),
        commits=_since_then(facts),
    )
    lines = [
        opening,
        *(it.text for it in facts.handover.findings if it.kind == "clone behind" and not it.is_said_elsewhere),
    ]
    if snapshot.read_error:
        lines.append(render("last_good", when=stamp(snapshot.written_at), reason=snapshot.read_error))
    lines += sharing.about_others(facts, snapshot)
    if facts.handover.is_earlier_session:
        lines.append(_about_earlier_session(facts))
    withheld = facts.handover.withheld
    if withheld and any(message.kind == "owner" for message in withheld.messages):
        lines.append(render("withheld", host=withheld.span.host))
    return paragraphs(*lines, between="\n")


def _about_earlier_session(facts: Facts) -> str:
    span = facts.handover.span
    return render("earlier_session", host=span.host, when=ago(facts.now - (span.until or 0)))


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
    if request and facts.handover.has_earlier_work:
        request += " " + render("earlier_work_for_notes", resume=facts.caller.host.format_verb("resume"))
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


def _when_written(snapshot: NotesSnapshot, facts: Facts) -> str:
    if snapshot.live_state_at > facts.now + _CLOCK_SLACK_SECONDS:
        return "at an unknown time, since the file's is ahead of the clock"
    return ago(snapshot.age_seconds(facts.now, facts.handover.commits))


def _warnings_for_agent(facts: Facts, snapshot: NotesSnapshot, occasion: Occasion) -> Iterator[str]:
    if snapshot.are_omissions_unreadable:
        yield "- Some of the owner's omissions could not be read, so they were not applied. Tell the owner."
    if has_ignored_reminder(facts, snapshot, occasion):
        yield "- You were reminded to update these notes before the compaction, and they were not written."
    if facts.handover.lost_log_lines:
        lost = counted(len(facts.handover.lost_log_lines), "log line")
        recover = facts.caller.host.format_verb("recover")
        yield f"- An overwrite dropped {lost} from the file; {recover} restores the log."
