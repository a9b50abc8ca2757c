"""Finds a *run* of ASCII letters and digits in raw JSON or text, through whatever unread signs stand in it."""

import re
from collections.abc import Iterator

from workfaced.notes.text import MARKUP

ASCII_RUN = re.compile(rb"[a-z0-9]+")
SHORTEST_RUN = 3
# The rarest first, roughly, in English and in code. A wrong order costs only time.
RARE_LETTERS = b"zqjxkwvbyghmfp"
_BY_RARITY = RARE_LETTERS + b"9876543210ulcdrsnioate"
_MARKUP = re.escape(MARKUP.encode())
# What may stand between two letters or digits that read as neighbours: a colour code, the start of the escape for a
# full-width digit (which ends in that digit), and markup.
_UNREAD = rb"(?:(?:\\u001b|\x1b)\[[0-9;?]*[a-z]|\\uff1|[%s])*" % _MARKUP
_STRETCH_BYTES = 2048
_LONG_ROW_BYTES = 8 * _STRETCH_BYTES


class Run:
    """Three or more digits or small letters, which are found in either case."""

    def __init__(self, run: bytes) -> None:
        first, second, third, *rest = (bytes([code]) for code in run)
        # Most attempts fail at the next two bytes, and to look at those first saves a third of the time.
        look_ahead = rb"(?=[%s\x1b%s][%s%su\x1b%s])" % (second, _MARKUP, second, third, _MARKUP)
        # A pattern is quick only if it begins with one certain byte.
        self._pattern = re.compile(b"%s(?i:%s)" % (first, _UNREAD.join([look_ahead, second, third, *rest])))
        self._first = first

    def is_in(self, data: bytes) -> bool:
        data = self._with_small_first(data)
        return bool(self._pattern.search(data)) if len(data) < _LONG_ROW_BYTES else self._is_in_long(data)

    def places_in(self, data: bytes) -> Iterator[int]:
        return (found.start() for found in self._pattern.finditer(self._with_small_first(data)))

    def _with_small_first(self, data: bytes) -> bytes:
        """This is several times as quick as `lower`."""
        return data.replace(self._first.upper(), self._first) if self._first.isalpha() else data

    def _is_in_long(self, data: bytes) -> bool:
        """Search stretch by stretch. Where the first byte is rare, `find` is ten times as quick as the pattern."""
        start = data.find(self._first)
        while start >= 0:
            end = data.find(b" ", start + _STRETCH_BYTES)  # no run has a space in it
            if end < 0:
                end = len(data)
            if self._pattern.search(data, start, end):
                return True
            start = data.find(self._first, end)
        return False


def rarest_part(word: bytes, least_length: int) -> bytes:
    """Return the word from a rare letter on. A run is tried wherever its first byte is, so a common one is slow."""
    starts = range(max(len(word) - least_length, 0) + 1)
    return word[min(starts, key=lambda start: _BY_RARITY.find(word[start])) :]
