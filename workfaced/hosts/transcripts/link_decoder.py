"""Decodes the keys that give a row its place in the tree. Every row's are needed, also where its text is not."""

from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from workfaced.hosts.transcripts.lines import row_of

Links = TypeVar("Links")

_SMALL_BYTES = 2000
_OPENING_WITHIN_BYTES = 1000


class ResultMarks(Struct, frozen=True, kw_only=True):
    """Where a host's row has a tool's output. Inside a string every quote is escaped, so no text can pose as these."""

    opening: bytes
    # How many objects have begun before the opening. After more, it is in a tool's input.
    depth: int
    closing: bytes


class LinkDecoder(Generic[Links]):
    def __init__(self, of: type[Links], marks: ResultMarks) -> None:
        self._of = of
        self._marks = marks
        self._decode = msgspec.json.Decoder(of).decode

    def decode(self, row: bytes) -> Links:
        """Raises ValueError if the row cannot be read."""
        try:
            return self._decode(row if len(row) < _SMALL_BYTES else self._without_output(row))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            # The row is damaged, or we took a closing that belongs to something nested and left brackets unpaired.
            links = row_of(row, self._of)
        if not links:
            raise ValueError("The row cannot be read")
        return links

    def _without_output(self, row: bytes) -> bytes:
        """Tools' output is most of a transcript, and even to skip it the decoder must look at every byte."""
        start = row.find(self._marks.opening, 0, _OPENING_WITHIN_BYTES)
        if start < 0 or row.count(b"{", 0, start) != self._marks.depth:
            return row
        start += len(self._marks.opening)
        end = row.rfind(self._marks.closing, start)
        return row if end < 0 else row[:start] + row[end:]
