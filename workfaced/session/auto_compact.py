"""Compacts at a good moment: at the end of a turn, or shortly before the prompt cache expires."""

from msgspec import structs

from workfaced.data.session_state import AutoCompactState
from workfaced.handover.templates import render
from workfaced.notes.text import stamp
from workfaced.session.events import Rested
from workfaced.session.facts import Facts
from workfaced.session.outcome import IdleStep, Outcome
from workfaced.session.turns import compaction_threshold
from workfaced.settings import Settings

_SMALL_CONVERSATION_TOKENS = 30_000
# If a compaction leaves the context past the point, it must grow by this share of the threshold before the next.
_GROWTH_SHARE = 0.1
# A twentieth of an hour's cache puts us after a host's own idle compaction, which leaves us nothing to do.
_LEAD_SHARE = 0.05
_SHORTEST_LEAD_SECONDS = 45
_PLANS = {"tell": "reminder", "flush": "notes flush", "compact": "flush and compaction"}

_Decision = tuple[IdleStep, AutoCompactState]


def is_on(settings: Settings) -> bool:
    return bool(settings.compact_at_percent) or settings.when_idle != "nothing"


def on_rest(rest: Rested, facts: Facts) -> Outcome:
    """Decide whether a session between turns is to flush its notes, compact, be reminded, or wait."""
    state = facts.state.auto_compact
    if state.prompted_at != rest.prompted_at:
        floor = None if state.floor is None else min(state.floor or rest.tokens, rest.tokens)
        state = AutoCompactState(prompted_at=rest.prompted_at, floor=floor)
    step, state = _next_step(rest, facts, state)
    return Outcome(idle_step=step) + facts.remember(auto_compact=state)


def _next_step(rest: Rested, facts: Facts, state: AutoCompactState) -> _Decision:
    is_free = not (rest.is_typing or rest.was_interrupted)
    acted = structs.replace(state, has_acted=True, tokens_at_flush=0)
    # Compact after our flush, unless the context has halved since: then the host has compacted meanwhile.
    if is_free and 0 < state.tokens_at_flush < 2 * rest.tokens:
        return IdleStep(compacts=True), structs.replace(acted, floor=0)
    if state.has_acted:
        return IdleStep(), acted
    if is_free and _is_past_compact_at_percent(rest, facts.settings, state.floor):
        return _flush(rest, facts, acted, then_compact=True, why="This conversation is about to be compacted.")
    return _while_idle(rest, facts, state, acted)


def _while_idle(rest: Rested, facts: Facts, waiting: AutoCompactState, acted: AutoCompactState) -> _Decision:
    settings = facts.settings
    if settings.when_idle == "nothing" or rest.tokens < _SMALL_CONVERSATION_TOKENS:
        return IdleStep(), waiting
    if rest.cache_expires_at <= facts.now:
        return IdleStep(), waiting

    due = _when_to_act(rest, settings)
    if due >= rest.cache_expires_at:
        return IdleStep(plan="idle_minutes is longer than the prompt cache lasts"), waiting
    if due > facts.now:
        return IdleStep(wake_at=due, plan=f"idle {_PLANS[settings.when_idle]} at {_clock(due)}"), waiting
    if settings.when_idle == "tell" or rest.is_typing:
        cost = f"After that, your next prompt pays for all {rest.tokens:,} tokens again; /compact is cheaper before."
        return IdleStep(toast=f"The prompt cache expires at {_clock(rest.cache_expires_at)}. {cost}"), acted
    return _flush(rest, facts, acted, then_compact=settings.when_idle == "compact", why="The owner is away.")


def _when_to_act(rest: Rested, settings: Settings) -> float:
    if settings.idle_minutes:
        return rest.idle_since + 60 * settings.idle_minutes
    lead = max(_LEAD_SHARE * (rest.cache_expires_at - rest.idle_since), _SHORTEST_LEAD_SECONDS)
    return rest.cache_expires_at - lead


def _is_past_compact_at_percent(rest: Rested, settings: Settings, floor: int | None) -> bool:
    threshold = compaction_threshold(settings, rest.threshold)
    point = threshold * settings.compact_at_percent / 100
    if not point:
        return False
    if floor and floor >= point:
        point = floor + _GROWTH_SHARE * threshold
    return rest.tokens >= point


def _flush(rest: Rested, facts: Facts, acted: AutoCompactState, then_compact: bool, why: str) -> _Decision:
    """Ask the agent to update notes that are behind. If they are not, go straight on to the compaction."""
    snapshot = facts.snapshot
    # A time of writing that the clock has not reached tells nothing of which came first.
    is_current = snapshot and rest.prompted_at <= snapshot.written_at <= facts.now and not facts.handover.commits.count
    if snapshot and not is_current:
        format_verb = facts.caller.host.format_verb
        prompt = render("catch_up", why=why, path=snapshot.tranche.path, set=format_verb("set"), log=format_verb("log"))
        return IdleStep(prompt=prompt), structs.replace(acted, tokens_at_flush=rest.tokens if then_compact else 0)
    if then_compact:
        return IdleStep(compacts=True), structs.replace(acted, floor=0)
    return IdleStep(), acted


def _clock(seconds: float) -> str:
    return stamp(seconds, "%H:%M")
