"""Tells from raw JSON or text, without decoding it, that it cannot hold a query's words. Most rows go no further."""

import re
from collections.abc import Sequence

from workfaced.notes.text import MARKUP, searchable

_ASCII_RUN = re.compile(rb"[a-z0-9]+")
_NUMBER = re.compile(rb"[0-9]{3,}")
_ASCII = bytes(range(128))
_DROPPED = MARKUP.encode()
# What may stand between two digits that read as neighbours: a colour code, the start of the escape for a
# full-width digit (which ends in that digit), and markup.
_UNREAD = rb"(?:\\u001[bB]\[[0-9;?]*[A-Za-z]|\\u[fF][fF]1|[%s])*" % re.escape(_DROPPED)
# To lower case; and a NUL for the first byte of any character but a dash, a quote, an arrow or the like.
_PLAIN = bytes(0 if code >= 0xC0 and code != 0xE2 else code for code in bytes(range(256)).lower())
# As it reads once its backslash and bracket have been dropped.
_ESCAPED_COLOUR = re.compile(rb"u001b[0-9;?]*[a-z]")
_ESCAPED_LETTER = re.compile(rb"\\u(?!00[0-7]|2[01])[0-9a-f]{4}", re.IGNORECASE)
_ESCAPE = re.compile(rb"\\u")  # quicker than `in`, where there are many backslashes
_FULL_WIDTH_FIRST_BYTE = 0xEF
_STRETCH_BYTES = 2048
_LONG_ROW_BYTES = 8 * _STRETCH_BYTES


class Sieve:
    def __init__(self, words: Sequence[str], stems: Sequence[str]) -> None:
        joined = " ".join(words).encode(errors="replace")
        self._letters = frozenset("".join(words))
        self._word_runs = _ASCII_RUN.findall(joined)
        self._stem_runs = [max(_ASCII_RUN.findall(stem.encode()), key=len) for stem in stems if stem.isascii()]
        numbers = _NUMBER.findall(joined)
        self._number = _Number(max(numbers, key=len)) if numbers else None

    def may_hold(self, data: bytes, least_stems: int = 0) -> bool:
        """Return False only if the data lacks one of the words and, if a number is given, that many stems."""
        if self._number and not least_stems and not self._number.may_be_in(data):
            return False
        plain = data.translate(_PLAIN, _DROPPED)
        has_escapes = b"\\" in data and bool(_ESCAPE.search(data))  # notes seldom have a backslash at all
        if has_escapes and b"u001b" in plain:
            plain += _ESCAPED_COLOUR.sub(b"", plain)
        if all(map(plain.__contains__, self._word_runs)):
            return True
        if least_stems and sum(map(plain.__contains__, self._stem_runs)) >= least_stems:
            return True
        if has_escapes and _ESCAPED_LETTER.search(data):
            return True
        return 0 in plain and self._may_be_spelt_otherwise(data)

    def _may_be_spelt_otherwise(self, data: bytes) -> bool:
        """Return whether it has a letter that reads as one of ours, such as ü or ß, or an accent that reads as none."""
        letters = set(data.translate(None, _ASCII).decode(errors="replace"))
        as_read = searchable(" ".join(letters)).split(" ")
        return "" in as_read or not self._letters.isdisjoint("".join(as_read))


class _Number:
    """Digits have no case and no accents, so a number rules a row out in one pass. Error codes and ids have one."""

    def __init__(self, digits: bytes) -> None:
        first, second, third, *rest = (bytes([digit]) for digit in digits)
        # Most attempts fail at the next two bytes, and to look at those first saves a third of the time.
        markup = re.escape(_DROPPED)
        look_ahead = b"(?=[%s%s][%s%su%s])" % (second, markup, second, third, markup)
        self._pattern = re.compile(_UNREAD.join([first + look_ahead, second, third, *rest]))
        self._first = digits[0]

    def may_be_in(self, data: bytes) -> bool:
        is_found = self._pattern.search(data) if len(data) < _LONG_ROW_BYTES else self._is_in_long(data)
        return bool(is_found) or _FULL_WIDTH_FIRST_BYTE in data

    def _is_in_long(self, data: bytes) -> bool:
        """Search stretch by stretch. `find` passes over prose ten times as quickly as the pattern would."""
        start = data.find(self._first)
        while start >= 0:
            end = data.find(b" ", start + _STRETCH_BYTES)  # no number has a space in it
            if end < 0:
                end = len(data)
            if self._pattern.search(data, start, end):
                return True
            start = data.find(self._first, end)
        return False
