"""The hand-over in a host that stores nothing that we give it.

Its adapter puts one pinned text into every request, so there is always exactly one copy. The text stays fixed until the
next hand-over, or the prompt cache would never hold.
"""

from msgspec import structs

from workfaced.handover.brief import Brief, BriefKept
from workfaced.handover.compose import MAX_UNITS, Occasion, notes_tag
from workfaced.handover.quotes import ACTIVITY_PLACEHOLDER, PLACEHOLDER
from workfaced.notes.secrets import masked
from workfaced.notes.text import utf16_len
from workfaced.session import beginning, delivery, notices, quoting, unrecorded
from workfaced.session.events import ModelCalled, Started
from workfaced.session.facts import Facts
from workfaced.session.outcome import NOTHING, Outcome, PinnedText, Placement, tell_owner
from workfaced.session.state import PinnedHandover, SessionState

# No summary has this id, so the next request gets a new hand-over.
_SUPERSEDED = "superseded"
_AT_THE_END = PinnedHandover(summary_id=None)


def is_pinned_to_summary(state: SessionState) -> bool:
    return state.pinned.follows_summary and bool(notes_tag(state.pinned.text))


def handover_due(event: ModelCalled, state: SessionState, tranche_id: str) -> Occasion | None:
    if state.pinned.summary_id not in (None, event.summary_id):
        return "compaction" if event.summary_id else "resume"
    if tranche_id and tranche_id != state.pinned.tranche:
        return "attach"  # it was attached from outside
    return None


def must_quote_again(event: ModelCalled, state: SessionState) -> bool:
    """Return whether the adapter has lost a text that quoted the owner, of which we keep no copy."""
    pinned = state.pinned
    has_quotes = PLACEHOLDER in pinned.text or ACTIVITY_PLACEHOLDER in pinned.text
    return event.held_version != pinned.version and pinned.follows_summary and has_quotes


def pin(outcome: Outcome, facts: Facts, place: PinnedHandover = _AT_THE_END) -> Outcome:
    """Turn the outcome's text for the agent into the pinned text, by default at the end of the next request."""
    text = outcome.for_agent
    stored = outcome.storable_text or text
    pinned = structs.replace(place, tranche=facts.tranche_id, text=stored, version=facts.now)
    outcome = structs.replace(outcome, for_agent="", pinned_text=PinnedText(text, pinned.version))
    return outcome + facts.remember(pinned=pinned)


def on_start(event: Started, facts: Facts) -> Outcome:
    pinned = facts.state.pinned
    held_tag = notes_tag(pinned.text)
    if not is_pinned_to_summary(facts.state):
        outcome = beginning.on_start(event, facts, held_tag)
    elif facts.tranche:
        outcome = delivery.deliver(facts, "compaction", pinned.brief, held_tag)
    else:
        outcome = NOTHING
    outcome += tell_owner(*facts.health.setting_problems)

    if not outcome.for_agent:
        return outcome
    if not held_tag:
        return pin(outcome, facts)
    if notes_tag(outcome.for_agent):
        return pin(outcome, facts, structs.replace(pinned, after=None))  # newer notes take the place of the old
    return structs.replace(outcome, for_agent="") + facts.remember(pending_text=outcome.for_agent)


def before_compaction(facts: Facts, brief: Brief | None) -> Outcome:
    """Keep the brief for the request that follows the compaction."""
    if not facts.caller.host.pins_handover:
        return NOTHING
    outcome = facts.remember(next_brief=brief)
    if facts.state.pinned.summary_id is None:
        outcome += facts.remember(pinned=structs.replace(facts.state.pinned, summary_id=_SUPERSEDED))
    return outcome


def on_model_call(event: ModelCalled, facts: Facts) -> Outcome:
    occasion = handover_due(event, facts.state, facts.tranche_id)
    if occasion == "compaction":
        return _after_compaction(event, facts)
    if occasion:
        place = PinnedHandover(summary_id=event.summary_id, after=event.last_message_id)
        return _placed(pin(delivery.deliver(facts, occasion), facts, place), place)

    pinned = structs.replace(facts.state.pinned, summary_id=event.summary_id)
    if pinned.after is None and pinned.text:
        pinned = structs.replace(pinned, after=event.last_message_id)
    # An adapter that has been started again has no text.
    text = PinnedText(_with_quotes(facts), pinned.version) if event.held_version != pinned.version else None
    return _placed(Outcome(pinned_text=text), pinned) + facts.remember(pinned=pinned)


def _after_compaction(event: ModelCalled, facts: Facts) -> Outcome:
    brief = facts.state.next_brief
    outcome = delivery.deliver(facts, "compaction", brief)
    outcome += tell_owner(notices.leak_warning(facts, event.summary))
    if brief and not isinstance(brief, BriefKept):
        outcome += tell_owner(f"Handoff brief {brief.outcome}")
    outcome += facts.remember(next_brief=None, pending_text="")
    place = PinnedHandover(summary_id=event.summary_id, follows_summary=True, brief=brief)
    return _placed(pin(outcome, facts, place), place)


def _placed(outcome: Outcome, pinned: PinnedHandover) -> Outcome:
    return structs.replace(outcome, placement=Placement(pinned.follows_summary, pinned.after))


def _with_quotes(facts: Facts) -> str:
    """Return the stored text with what it quoted in it again."""
    # It may have been pinned by a release that knew fewer credentials.
    text = masked(facts.state.pinned.text)
    snapshot = facts.snapshot
    if not (facts.state.pinned.follows_summary and snapshot):
        return text
    if ACTIVITY_PLACEHOLDER in text:
        text = text.replace(ACTIVITY_PLACEHOLDER, quoting.activity(facts, snapshot, unrecorded.MAX_UNITS // 2), 1)
    before, placeholder, after = text.rpartition(PLACEHOLDER)
    if not placeholder:
        return text
    return before + quoting.messages(facts, snapshot, MAX_UNITS - utf16_len(before + after)) + after
