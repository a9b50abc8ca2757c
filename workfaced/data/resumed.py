"""Which earlier sessions a session goes on from."""

from msgspec import structs

from workfaced.conversation.message import Span
from workfaced.data.record import Record

MOST_SESSIONS = 10


class Resumed(Record, frozen=True):
    """What `resume` has handed to a session. The owner's words in it still hold after a compaction, and next day."""

    kind = "resumed"
    # The latest first.
    spans: tuple[Span, ...] = ()

    @classmethod
    def of(cls, handed_over: Span) -> "Resumed":
        spans = (structs.replace(handed_over, resumed=()), *handed_over.resumed)
        return cls(spans[:MOST_SESSIONS])
