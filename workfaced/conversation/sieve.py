"""Tells from raw JSON or text, without decoding it, that it cannot hold a query's words. Most rows go no further."""

import re
from collections.abc import Iterator, Sequence

from workfaced.notes.text import MARKUP, searchable

_ASCII_RUN = re.compile(rb"[a-z0-9]+")
_NUMBER = re.compile(rb"[0-9]{3,}")
_ASCII = bytes(range(128))
_DROPPED = MARKUP.encode()
# What may stand between two letters or digits that read as neighbours: a colour code, the start of the escape for a
# full-width digit (which ends in that digit), and markup.
_UNREAD = rb"(?:\\u001[bB]\[[0-9;?]*[A-Za-z]|\\u[fF][fF]1|[%s])*" % re.escape(_DROPPED)
# To lower case; and a NUL for the first byte of any character but a dash, a quote, an arrow or the like.
_PLAIN = bytes(0 if code >= 0xC0 and code != 0xE2 else code for code in bytes(range(256)).lower())
# As it reads once its backslash and bracket have been dropped.
_ESCAPED_COLOUR = re.compile(rb"u001b[0-9;?]*[a-z]")
_ESCAPED_LETTER = re.compile(rb"\\u(?!00[0-7]|2[01])[0-9a-f]{4}", re.IGNORECASE)
_ESCAPE = re.compile(rb"\\u")  # quicker than `in`, where there are many backslashes
# Signs and East Asian scripts, from U+2000 to U+9FFF, are passed over. A drawn table has thousands.
_ODD_ESCAPE = re.compile(rb"\\u(?:001[bB]|(?!00[0-7]|[2-9]))")
_COLOUR = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]")
_JSON_ESCAPE = re.compile(rb"\\u([0-9a-fA-F]{4})")
_FULL_WIDTH_FIRST_BYTE = 0xEF
# The rarest first, roughly, in English and in code. A wrong order costs only time.
_RARE_LETTERS = b"zqjxkwvbyghmfp"
_SHORTEST_RUN = 3
# A word's ending of this length is seldom that of many others.
_TELLING_LENGTH = 5
_STRETCH_BYTES = 2048
_LONG_ROW_BYTES = 8 * _STRETCH_BYTES


class Sieve:
    def __init__(self, words: Sequence[str], stems: Sequence[str]) -> None:
        joined = " ".join(words).encode(errors="replace")
        self._letters = frozenset("".join(words))
        self._word_runs = _ASCII_RUN.findall(joined)
        self._stem_runs = [max(_ASCII_RUN.findall(stem.encode()), key=len) for stem in stems if stem.isascii()]
        self._longest_run = max(self._word_runs, key=len, default=b"")
        self._reach = 8 * len(self._longest_run)
        numbers = _NUMBER.findall(joined)
        self._number = _Run(max(numbers, key=len)) if numbers else None
        self._ending = _rare_ending(max(self._word_runs, key=len, default=b""))

    def may_hold(self, data: bytes, least_stems: int = 0) -> bool:
        """Return False only if the data lacks one of the words and, if a number is given, that many stems."""
        if not least_stems and self._clearly_lacks_a_word(data):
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

    def may_stand_in(self, rows: bytes) -> bool:
        """Return False only if many rows together lack the longest run of letters or digits in the words."""
        if not self._longest_run:
            return self.may_hold(rows)
        plain = rows.translate(_PLAIN, _DROPPED)
        if self._longest_run in plain:
            return True
        # Among so many rows something is always spelt in another way, so only those stretches are decoded.
        odd = [found.start() for found in _ODD_ESCAPE.finditer(rows)]
        marked = b"" if rows.isascii() else rows.translate(_PLAIN)
        odd += _places_of(0, marked, self._reach)
        stretches = b"\n".join(rows[max(at - self._reach, 0) : at + 2 * self._reach] for at in odd)
        text = _JSON_ESCAPE.sub(lambda found: chr(int(found[1], 16)).encode(errors="replace"), stretches)
        return self._longest_run.decode() in searchable(_COLOUR.sub(b"", text).decode(errors="replace"))

    def _clearly_lacks_a_word(self, data: bytes) -> bool:
        """Rule out most rows without taking their markup out, which is the slowest step."""
        if self._number:  # digits have no case and no accents, and error codes and ids have some
            return not self._number.is_in(data) and _FULL_WIDTH_FIRST_BYTE not in data
        if not self._ending or not data.isascii() or self._ending.is_in(data.lower()):
            return False
        return b"\\" not in data or not _ESCAPED_LETTER.search(data)

    def _may_be_spelt_otherwise(self, data: bytes) -> bool:
        """Return whether it has a letter that reads as one of ours, such as ü or ß, or an accent that reads as none."""
        letters = set(data.translate(None, _ASCII).decode(errors="replace"))
        as_read = searchable(" ".join(letters)).split(" ")
        return "" in as_read or not self._letters.isdisjoint("".join(as_read))


class _Run:
    """Finds three or more digits or small letters that read as neighbours."""

    def __init__(self, run: bytes) -> None:
        first, second, third, *rest = (bytes([code]) for code in run)
        # Most attempts fail at the next two bytes, and to look at those first saves a third of the time.
        markup = re.escape(_DROPPED)
        look_ahead = b"(?=[%s%s][%s%su%s])" % (second, markup, second, third, markup)
        self._pattern = re.compile(_UNREAD.join([first + look_ahead, second, third, *rest]))
        self._first = run[0]

    def is_in(self, data: bytes) -> bool:
        return bool(self._pattern.search(data)) if len(data) < _LONG_ROW_BYTES else self._is_in_long(data)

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


def _places_of(byte: int, data: bytes, apart: int) -> Iterator[int]:
    """Yield where a byte stands, passing over those that follow closely on another."""
    at = data.find(byte)
    while at >= 0:
        yield at
        at = data.find(byte, at + apart)


def _rare_ending(word: bytes) -> _Run | None:
    """Return the word from a rare letter on. The pattern is tried wherever that letter is, so a common one is slow."""
    if len(word) < _SHORTEST_RUN:
        return None
    last_start = max(len(word) - _TELLING_LENGTH, 0)
    for letter in _RARE_LETTERS:
        start = word.find(letter, 0, last_start + 1)
        if start >= 0:
            return _Run(word[start:])
    return None
