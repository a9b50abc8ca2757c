"""Tells what the owner typed from what a template or an extension wrote, where the host stores both alike.

Of a message that was not typed as it stands, we record a digest, and where in it the typed words are. Never the words.
"""

from workfaced.data.record import Record
from workfaced.gather.gatherer import Gatherer
from workfaced.notes.document import digest_of

# A reader sees only the start of a very long message.
_DIGESTED_CHARACTERS = 2000


class Composed(Record, frozen=True):
    kind = "Composed"

    is_composed: bool = False
    # The start and the end of each piece that was typed.
    typed: tuple[tuple[int, int], ...] = ()


def key_of(text: str, time_ms: float = 0) -> str:
    """Return a key that a fork's copy of the message has too. With no time, any message with the text has it."""
    return digest_of(f"{round(time_ms)} {text[:_DIGESTED_CHARACTERS]}".encode())


def find_typed_words(text: str, arguments: str) -> Composed:
    """Find a command's arguments in what its template has made of them: whole, or else word by word."""
    arguments = arguments.strip()
    pieces = [arguments] if arguments in text else [word.strip("\"'") for word in arguments.split()]
    starts = ((text.rfind(piece), piece) for piece in pieces if piece)
    return Composed(True, tuple((start, start + len(piece)) for start, piece in starts if start >= 0))


def typed_part(gatherer: Gatherer, text: str, time_ms: float = 0) -> str:
    record = gatherer.services.records.get(Composed, key_of(text, time_ms))
    return " ".join(text[start:end] for start, end in record.typed) if record.is_composed else text
