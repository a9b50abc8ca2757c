"""Reads again a part of a conversation that has been handed over, since we keep only where it was."""

from collections.abc import Iterable, Iterator

from workfaced.conversation.message import Message, Reading, Span
from workfaced.conversation.recap import WORK


def reading_of(span: Span, seconds: float) -> Reading:
    return Reading(host=span.host, transcript=span.transcript, seconds=seconds)


def as_they_were(newest_first: Iterable[Message], span: Span) -> Iterator[Message]:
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


def of_an_earlier_session(newest_first: Iterable[Message], span: Span) -> Iterator[Message]:
    """Leave out what was said before the span too, and since."""
    until = (span.until or 0) + 1  # a file's time is coarser than a row's
    return (it for it in as_they_were(newest_first, span) if it.kind == "unread" or span.since <= it.time <= until)
