"""Gathers again what pinned hand-overs have quoted."""

import time
from collections.abc import Iterable

from msgspec import structs

from workfaced.data.session_state import Pin, QuoteRecipe
from workfaced.gather import recaps, sessions, spans, visibility
from workfaced.gather.gatherer import Gatherer
from workfaced.session.facts import QuotedAgain

# What was said since has to be read as well. The adapter waits for nine seconds.
_SECONDS = 4


def quoted_again(gatherer: Gatherer, pins: Iterable[Pin]) -> dict[float, QuotedAgain]:
    return {pin.version: _by_recipe(gatherer, pin.recipe) for pin in pins if pin.recipe}


def _by_recipe(gatherer: Gatherer, recipe: QuoteRecipe) -> QuotedAgain:
    span = recipe.span
    terms = recipe.terms
    deadline = time.monotonic() + _SECONDS
    gate = visibility.gate_as_it_was(gatherer, recipe.omitted_lines, span.sessions)
    reading = spans.reading_of(span, _SECONDS)
    within_span = spans.of_an_earlier_session if terms.is_earlier_session else spans.as_they_were
    messages = within_span(gatherer.hosts.conversation(gatherer, reading), span)
    if span.is_anothers:
        return QuotedAgain(
            gate, left_off=sessions.left_off_in(messages, span, terms.live_state_at or 0, terms.notes_path)
        )
    found = recaps.of_messages(gatherer, messages, None if span.since else reading, span.cwd)
    found = recaps.with_resumed(gatherer, found, span.resumed, deadline)
    files = tuple(it for it in found.files if recaps.checksum_of(it.path) not in recipe.gone_files)
    return QuotedAgain(gate, structs.replace(found, files=files))
