"""Goes through a message of any length, and cuts pieces from it that have passed the gate."""

import unicodedata
from collections.abc import Iterator

from msgspec import Struct

from workfaced.conversation.message import Message
from workfaced.gate import Gate
from workfaced.notes.mark import LABEL
from workfaced.notes.text import COLOUR_CODE
from workfaced.safe_text import SafeText

_CORE_LENGTH = 1 << 17


class Window(Struct, frozen=True):
    """The part of a message from `start` to `end`, in a text that goes on for the gate's margin on both sides."""

    text: str
    # Where `text` begins. All three count from the message's start.
    offset: int
    start: int
    end: int
    is_last: bool

    @property
    def core(self) -> str:
        return self.raw(self.start, self.end)

    def raw(self, start: int, end: int) -> str:
        return self.text[max(start - self.offset, 0) : max(end - self.offset, 0)]

    def narrowed(self, start: int, end: int, margin: int) -> "Window":
        offset = max(start - margin, self.offset)
        end = min(end, self.offset + len(self.text))
        is_last = self.is_last and end >= self.end
        return Window(self.raw(offset, end + margin), offset, start, end, is_last)

    def gated(self, gate: Gate) -> SafeText:
        """Return the core as it may be shown. A hidden text that straddles an edge is found whole, and so is hidden."""
        return gate.clean_quotation(self.text, self.start - self.offset, self.end - self.offset)


def windows(message: Message, margin: int) -> Iterator[Window]:
    """Yield windows whose cores make up the message, without colour codes or what we have added to a tool's result."""
    text = ""
    offset = 0
    start = 0
    for piece in message.whole() if message.whole else (message.text,):
        theirs, label, _ = piece.partition(f"\n{LABEL}") if message.kind == "result" else (piece, "", "")
        text += unicodedata.normalize("NFC", COLOUR_CODE.sub("", theirs) if "\x1b" in theirs else theirs)
        while offset + len(text) > start + _CORE_LENGTH + margin:
            yield Window(text[: start + _CORE_LENGTH + margin - offset], offset, start, start + _CORE_LENGTH, False)
            start += _CORE_LENGTH
            dropped = max(start - margin - offset, 0)
            text = text[dropped:]
            offset += dropped
        if label and not message.whole:
            break
    yield Window(text, offset, start, offset + len(text), True)
