"""What we tell a model in a host that stores nothing that we give it.

Its adapter puts our pinned texts into every request. Between two compactions a pin keeps its bytes and its place, and
new ones go at the end. Anything else would cost the prompt cache, and invalidate the model's reasoning.
"""

import zlib
from collections.abc import Iterable, Sequence

from msgspec import structs

from workfaced.data.session_state import Pin, SessionState
from workfaced.handover.brief import Brief, BriefKept
from workfaced.handover.compose import Occasion, notes_tag
from workfaced.handover.quotes import ACTIVITY_PLACEHOLDER, PLACEHOLDER, WORKING_SET_PLACEHOLDER
from workfaced.session import beginning, delivery, notices
from workfaced.session.effects import save_session
from workfaced.session.events import ModelCalled, Started
from workfaced.session.facts import Facts
from workfaced.session.outcome import NOTHING, Outcome, PinnedText, tell_owner
from workfaced.session.quoting import Quoter

# The owner may go back past a compaction, to requests that had the pins of the summary before.
_SUMMARIES_REMEMBERED = 2
_NOT_THE_SAME = "The last hand-over could not be made again as it was, so the next request misses the prompt cache."


def held_tag(state: SessionState) -> str:
    """Return the tag of the latest copy of the notes that the session's requests have."""
    return latest_tag(_of_summary(state, state.summary_id))


def latest_tag(pins: Sequence[Pin]) -> str:
    """Return the tag around the newest copy of the notes in these pinned texts, or an empty string."""
    return next(filter(None, (notes_tag(pin.text) for pin in reversed(pins))), "")


def holds_notes_of(state: SessionState, tranche_id: str) -> bool:
    return _has_notes(_of_summary(state, state.summary_id), tranche_id)


def handover_due(event: ModelCalled, facts: Facts) -> Occasion | None:
    standing = _standing(event, facts)
    if event.is_aside:
        return None
    if _is_new_summary(event, facts.state) and not event.is_summary_answered:
        return "compaction"
    if not facts.tranche or _has_notes(standing, facts.tranche_id):
        return None
    if not facts.snapshot:  # that they cannot be read is said once
        return None if any(pin.tranche == facts.tranche_id for pin in standing) else "attach"
    return "resume" if facts.state.seen.tag else "attach"


def missing_pins(event: ModelCalled, facts: Facts) -> list[Pin]:
    """Return the pins whose text the adapter does not have, as when it has been started again."""
    return [pin for pin in _standing(event, facts) if _key(pin, facts) not in event.held]


def pin(outcome: Outcome, facts: Facts) -> Outcome:
    """Turn the outcome's text for the agent into a pin, at the end of the next request."""
    if not outcome.for_agent:
        return outcome
    new = _as_pin(outcome, facts)
    # Notes that no request has had yet are replaced by newer ones.
    is_superseded = bool(notes_tag(new.text))
    kept = [it for it in facts.state.pins if not (is_superseded and it.summary_id is None and notes_tag(it.text))]
    pinned = PinnedText(_key(new, facts), follows_summary=False, after=None, text=outcome.for_agent)
    return structs.replace(outcome, for_agent="", pins=(pinned,)) + facts.remember(pins=(*kept, new))


def on_start(event: Started, facts: Facts, occasion: Occasion) -> Outcome:
    parent = facts.arrival.earlier_state if facts.arrival and event.source == "branch" else None
    if parent and parent.pins:
        # Its requests begin with its parent's.
        inherited = save_session(
            facts.caller.session or "", facts.tranche_id, pins=parent.pins, summary_id=parent.summary_id
        )
        return beginning.on_fork(facts) + Outcome(write_now=(inherited,))
    return pin(beginning.on_start(event, facts, occasion, held_tag(facts.state)), facts)


def before_compaction(facts: Facts, brief: Brief | None) -> Outcome:
    """Keep the brief for the request that follows the compaction."""
    return facts.remember(next_brief=brief) if facts.caller.host.pins_handover else NOTHING


def on_model_call(event: ModelCalled, facts: Facts, occasion: Occasion | None) -> Outcome:
    standing = _standing(event, facts)
    texts = {it.version: _text_of(it, facts) for it in missing_pins(event, facts)}
    outcome = tell_owner(*(_NOT_THE_SAME for it in standing if _has_changed(it, texts, facts)))
    if event.is_aside:
        return structs.replace(
            outcome, pins=_for_adapter((it for it in standing if it.summary_id is not None), texts, facts)
        )

    if occasion:
        delivered = _after_compaction(event, facts) if occasion == "compaction" else delivery.deliver(facts, occasion)
        new = structs.replace(_as_pin(delivered, facts), follows_summary=occasion == "compaction")
        # What was waiting for a request is in this hand-over too.
        standing = [*(it for it in standing if it.summary_id is not None or not notes_tag(it.text)), new]
        texts[new.version] = delivered.for_agent
        outcome += structs.replace(delivered, for_agent="")
    placed = [_placed(it, event) for it in standing]
    outcome += facts.remember(pins=(*_of_earlier_summaries(facts.state, event), *placed), summary_id=event.summary_id)
    return structs.replace(outcome, pins=_for_adapter(placed, texts, facts))


def _after_compaction(event: ModelCalled, facts: Facts) -> Outcome:
    brief = facts.state.next_brief
    outcome = delivery.deliver(facts, "compaction", brief)
    outcome += tell_owner(notices.leak_warning(facts, event.summary))
    if brief and not isinstance(brief, BriefKept):
        outcome += tell_owner(f"Handoff brief {brief.outcome}")
    return outcome + facts.remember(next_brief=None, pending_text="")


def _of_summary(state: SessionState, summary_id: str) -> list[Pin]:
    return [pin for pin in state.pins if pin.summary_id in (None, summary_id)]


def _standing(event: ModelCalled, facts: Facts) -> list[Pin]:
    return [pin for pin in _of_summary(facts.state, event.summary_id) if _key(pin, facts) not in event.lost]


def _of_earlier_summaries(state: SessionState, event: ModelCalled) -> list[Pin]:
    others = dict.fromkeys(it.summary_id for it in state.pins if it.summary_id not in (None, event.summary_id))
    remembered = list(others)[1 - _SUMMARIES_REMEMBERED :]
    return [pin for pin in state.pins if pin.summary_id in remembered]


def _is_new_summary(event: ModelCalled, state: SessionState) -> bool:
    is_known = any(pin.follows_summary and pin.summary_id == event.summary_id for pin in state.pins)
    return bool(event.summary_id) and not is_known


def _has_notes(pins: Sequence[Pin], tranche_id: str) -> bool:
    latest = next((pin for pin in reversed(pins) if notes_tag(pin.text)), None)
    return latest is not None and latest.tranche == tranche_id


def _as_pin(outcome: Outcome, facts: Facts) -> Pin:
    text = outcome.for_agent
    recipe = outcome.recipe and structs.replace(outcome.recipe, checksum=zlib.crc32(text.encode()))
    # Later than every other, whatever the clock has done.
    version = max([facts.now, *(pin.version + 0.001 for pin in facts.state.pins)])
    return Pin(version=version, text=outcome.storable_text if recipe else text, tranche=facts.tranche_id, recipe=recipe)


def _placed(pin: Pin, event: ModelCalled) -> Pin:
    if pin.summary_id is not None:
        return pin
    return structs.replace(
        pin, summary_id=event.summary_id, after=None if pin.follows_summary else event.last_message_id
    )


def _key(pin: Pin, facts: Facts) -> str:
    return f"{pin.version!r}/{facts.redactions}"


def _for_adapter(pins: Iterable[Pin], texts: dict[float, str], facts: Facts) -> tuple[PinnedText, ...]:
    return tuple(
        PinnedText(_key(it, facts), it.follows_summary, it.after, texts.get(it.version)) for it in pins if it.text
    )


def _text_of(pin: Pin, facts: Facts) -> str:
    """Return a stored text with what it quoted in it again."""
    again = facts.quoted_again.get(pin.version)
    if not (pin.recipe and again):
        return pin.text
    quoter = Quoter(pin.recipe.terms, again.gate, again.recap, again.left_off)
    quotes = quoter.quotes(quoter.activity())
    text = quotes.messages.join(pin.text.rsplit(PLACEHOLDER, 1))
    text = quotes.working_set.join(text.rsplit(WORKING_SET_PLACEHOLDER, 1))
    return text.replace(ACTIVITY_PLACEHOLDER, quotes.activity, 1)


def _has_changed(pin: Pin, texts: dict[float, str], facts: Facts) -> bool:
    text = texts.get(pin.version)
    if not (pin.recipe and text) or facts.redactions:
        return False
    return zlib.crc32(text.encode()) != pin.recipe.checksum
