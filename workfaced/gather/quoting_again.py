"""Reads again what pinned hand-overs have quoted, since we keep only where it was."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from workfaced.conversation.message import Message, Reading, Span
from workfaced.conversation.recap import WORK
from workfaced.data.session_state import Pin, QuoteRecipe
from workfaced.gather import recaps, sessions, visibility
from workfaced.gather.gatherer import Gatherer
from workfaced.session.facts import QuotedAgain

# What was said since has to be read as well. The adapter waits for nine seconds.
_SECONDS = 4


def quoted_again(gatherer: Gatherer, pins: Iterable[Pin]) -> dict[float, QuotedAgain]:
    return {pin.version: _by_recipe(gatherer, pin.recipe) for pin in pins if pin.recipe}


def _by_recipe(gatherer: Gatherer, recipe: QuoteRecipe) -> QuotedAgain:
    span = recipe.span
    gate = visibility.gate_as_it_was(gatherer, recipe.omitted_lines, span.session)
    reading = Reading(host=span.host, transcript=span.transcript, seconds=_SECONDS)
    messages = _as_they_were(gatherer.hosts.conversation(gatherer, reading), span)
    if span.is_anothers:
        terms = recipe.terms
        return QuotedAgain(
            gate, left_off=sessions.left_off_in(messages, span, terms.live_state_at or 0, terms.notes_path)
        )
    if recipe.terms.is_earlier_session:
        messages = (it for it in messages if it.kind == "unread" or span.since <= it.time <= (span.until or 0) + 1)
    found = recaps.of_messages(gatherer, messages, None if span.since else reading, span.cwd)
    files = tuple(it for it in found.files if recaps.checksum_of(it.path) not in recipe.gone_files)
    return QuotedAgain(gate, structs.replace(found, files=files))


def _as_they_were(newest_first: Iterable[Message], span: Span) -> Iterator[Message]:
    has_begun = False
    has_reached_the_end = False
    for message in newest_first:
        if has_reached_the_end and message.position != span.stopped_at:
            yield Message("unread", "", 0)
            return
        has_begun |= message.kind in WORK and message.position == span.newest
        has_reached_the_end = message.position == span.stopped_at
        # The owner's messages since then are still in the context, or later than the span, and so are not quoted.
        if has_begun or message.kind in ("owner", "unread"):
            yield message
