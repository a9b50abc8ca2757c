"""The steps of a compaction other than the hand-over itself: the brief, and what the summarizer is told."""

from msgspec import structs

from workfaced.handover import brief as briefs
from workfaced.handover import summarizer
from workfaced.handover.brief import Brief, BriefComing, BriefFailed, BriefKept, BriefSkipped
from workfaced.handover.compose import MAX_UNITS
from workfaced.handover.fit import fit
from workfaced.handover.templates import render
from workfaced.notes.text import utf16_len
from workfaced.safe_text import SafeText
from workfaced.session import composing, notices, pinning
from workfaced.session.effects import ReadAhead
from workfaced.session.events import BriefAnswer, BriefAnswered, CompactionStarting, SummaryWritten
from workfaced.session.facts import Facts
from workfaced.session.outcome import NOTHING, BriefRequest, Outcome, on_delivery, tell_owner
from workfaced.settings import Settings


def wants_brief(settings: Settings, is_attached: bool) -> bool:
    return settings.brief == "always" or (settings.brief == "attached" and is_attached)


def on_start(event: CompactionStarting, facts: Facts) -> Outcome:
    brief = _keep(event.answer, facts) if event.answer else event.brief
    request = None
    if not brief and event.characters is not None and wants_brief(facts.settings, facts.tranche is not None):
        if event.characters < briefs.MIN_CONVERSATION_CHARACTERS:
            brief = BriefSkipped("short conversation")
        else:
            request = BriefRequest(_brief_prompt(facts), facts.settings.brief_timeout_seconds)

    if request and (facts.settings.brief_first or event.must_wait_for_brief):
        text = ""
    elif event.is_copied_to_context:
        text = _instructions_quoting_nothing(facts, brief)
    else:
        text = instructions(facts, event.owners_instructions, BriefComing() if request else brief, event.room)
    outcome = Outcome(summarizer_instructions=text, brief_request=request, brief=brief)
    return outcome + pinning.before_compaction(facts, brief) + (NOTHING if event.answer else _request_read_ahead(facts))


def on_brief(event: BriefAnswered, facts: Facts) -> Outcome:
    brief = _keep(event.answer, facts)
    return Outcome(brief=brief) + pinning.before_compaction(facts, brief)


def on_summary(event: SummaryWritten, facts: Facts) -> Outcome:
    outcome = tell_owner(notices.leak_warning(facts, event.summary))
    return outcome + _request_read_ahead(facts) if event.precedes_handover else outcome


def _request_read_ahead(facts: Facts) -> Outcome:
    caller = facts.caller
    if not (facts.settings.own_words and caller.transcript):
        return NOTHING
    return on_delivery(ReadAhead(caller.host.name, caller.transcript, caller.tip, caller.cwd or "", caller.session))


def instructions(facts: Facts, owners_text: str = "", brief: Brief | None = None, room: int | None = None) -> str:
    """Return what the summarizer is told: in full if that fits in `room` units, and otherwise in outline."""
    details = _request_for_details(facts, brief)
    snapshot = facts.snapshot
    if not snapshot:
        return summarizer.instructions(owners_text, brief, details)

    limit = facts.caller.host.summarizer_limit
    room = limit if room is None else room
    leave_out = "" if facts.caller.is_agent else summarizer.leave_out(snapshot.curated)
    handover = composing.compose_handover(facts, snapshot, "compaction", brief)
    whole = summarizer.whole(structs.replace(handover, brief="", closing="").text)
    text = summarizer.instructions(owners_text, brief, whole, details, leave_out)
    if room is None or utf16_len(text) <= room:
        return text

    outline = (summarizer.outline(snapshot.curated), details, leave_out)
    text = summarizer.instructions(owners_text, brief, *outline)
    if limit is None or utf16_len(text) <= limit:
        return text
    return summarizer.instructions(owners_text, None, *outline)


def _instructions_quoting_nothing(facts: Facts, brief: Brief | None) -> str:
    outline = summarizer.outline(None) if facts.snapshot else ""
    unquoted = BriefComing() if isinstance(brief, BriefKept) else brief
    return summarizer.instructions("", unquoted, outline, _request_for_details(facts, brief))


def _request_for_details(facts: Facts, brief: Brief | None) -> str:
    """Ask the summarizer for what a brief would hold, in a host that cannot write one."""
    if isinstance(brief, BriefKept | BriefComing) or facts.caller.host.writes_briefs:
        return ""
    return render("summarizer_details") if wants_brief(facts.settings, facts.tranche is not None) else ""


def _brief_prompt(facts: Facts) -> str:
    if not facts.snapshot:
        return briefs.prompt(facts.settings.brief_prompt, SafeText(), "")
    curated = facts.snapshot.curated
    notes = fit(curated, MAX_UNITS - 2 * briefs.MAX_UNITS).text
    return briefs.prompt(facts.settings.brief_prompt, notes, summarizer.leave_out(curated))


def _keep(answer: BriefAnswer, facts: Facts) -> Brief:
    if answer.failure:
        return BriefFailed(facts.gate.clean(answer.failure).shortened(200))
    return briefs.keep(answer.text.replace("\0", ""), facts.gate, facts.now)
