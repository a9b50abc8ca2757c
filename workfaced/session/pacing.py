"""Compaction at the right moment: at the end of a turn, or shortly before the prompt cache expires."""

import time

from msgspec import Struct, structs

from workfaced.handover.templates import render
from workfaced.session.context import Context
from workfaced.session.workface import Workface
from workfaced.store.local.records import Record

_SMALL_TOKENS = 30_000
# If a compaction leaves the context past the point, it must grow by this share of the threshold before the next.
_GROWTH = 0.1
# A twentieth of an hour's cache puts us after a host's own idle compaction, which leaves us nothing to do.
_LEAD_SHARE, _SHORTEST_LEAD_SECONDS = 0.05, 45
_PLANS = {"tell": "reminder", "flush": "notes flush", "compact": "flush and compaction"}


class Rest(Struct, frozen=True, rename="camel"):
    """A session between turns. Times are in seconds."""

    # When the last prompt came that was not ours. It names the idle spell that follows.
    prompted_at: float
    idle_since: float
    tokens: int = 0
    threshold: int | None = None
    cache_expires_at: float = 0
    is_typing: bool = False
    was_interrupted: bool = False


class Step(Struct, frozen=True, rename="camel"):
    prompt: str = ""
    compacts: bool = False
    toast: str = ""
    # When to ask again, and what the status line says meanwhile.
    wake_at: float = 0
    plan: str = ""


class Paced(Record, frozen=True):
    kind = "Paced"

    spell: float = 0
    has_acted: bool = False
    # The fill at a flush that is to be followed by a compaction.
    compacts_from: int = 0
    # The lowest fill after a turn since our compaction; 0 until the first.
    floor: int | None = None


def is_on(context: Context) -> bool:
    return bool(context.settings.compact_at_percent) or context.settings.when_idle != "nothing"


def next_step(context: Context, rest: Rest) -> Step:
    before = paced = context.services.records.get(Paced, context.session)
    if paced.spell != rest.prompted_at:
        paced = Paced(
            rest.prompted_at, floor=None if paced.floor is None else min(paced.floor or rest.tokens, rest.tokens)
        )
    step, paced = _decide(context, rest, paced)
    if paced != before:
        context.remember(paced)
    return step


def _decide(context: Context, rest: Rest, paced: Paced) -> tuple[Step, Paced]:
    settings, is_free = context.settings, not (rest.is_typing or rest.was_interrupted)
    acted = structs.replace(paced, has_acted=True, compacts_from=0)
    # If it has shrunk, the host has compacted meanwhile.
    if is_free and 0 < paced.compacts_from < 2 * rest.tokens:
        return Step(compacts=True), structs.replace(acted, floor=0)
    if paced.has_acted:
        return Step(), acted
    if is_free and _is_past_the_point(context, rest, paced.floor):
        return _flush(context, rest, acted, True, "This conversation is about to be compacted.")
    if settings.when_idle == "nothing" or rest.tokens < _SMALL_TOKENS or rest.cache_expires_at <= context.now:
        return Step(), paced
    lead = max(_LEAD_SHARE * (rest.cache_expires_at - rest.idle_since), _SHORTEST_LEAD_SECONDS)
    due = rest.idle_since + 60 * settings.idle_minutes if settings.idle_minutes else rest.cache_expires_at - lead
    if due >= rest.cache_expires_at:
        return Step(plan="idle_minutes is longer than the prompt cache lasts"), paced
    if due > context.now:
        return Step(wake_at=due, plan=f"idle {_PLANS[settings.when_idle]} at {_clock(due)}"), paced
    if settings.when_idle == "tell" or rest.is_typing:
        cost = f"After that, your next prompt pays for all {rest.tokens:,} tokens again; /compact is cheaper before."
        return Step(toast=f"The prompt cache expires at {_clock(rest.cache_expires_at)}. {cost}"), acted
    return _flush(context, rest, acted, settings.when_idle == "compact", "The owner is away.")


def _is_past_the_point(context: Context, rest: Rest, floor: int | None) -> bool:
    threshold = rest.threshold or context.settings.compact_threshold
    if not (point := threshold * context.settings.compact_at_percent / 100):
        return False
    return rest.tokens >= (floor + _GROWTH * threshold if floor and floor >= point else point)


def _flush(context: Context, rest: Rest, acted: Paced, compacts: bool, why: str) -> tuple[Step, Paced]:
    workface, spell = Workface.attached(context), context.host.spell
    if workface and (workface.reading.written_at < rest.prompted_at or workface.survey.commits):
        prompt = render("catch_up", why=why, path=workface.tranche.path, set=spell("set"), log=spell("log"))
        return Step(prompt=prompt), structs.replace(acted, compacts_from=rest.tokens * compacts)
    return Step(compacts=compacts), structs.replace(acted, floor=0 if compacts else acted.floor)


def _clock(seconds: float) -> str:
    return time.strftime("%H:%M", time.localtime(seconds))
