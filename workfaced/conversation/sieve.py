"""Tells from raw JSON or text, without decoding it, that it cannot hold a query's words. Most rows go no further."""

import re
from collections.abc import Sequence

from workfaced.conversation.runs import ASCII_RUN, RARE_LETTERS, SHORTEST_RUN, Run, rarest_part
from workfaced.notes.text import MARKUP, searchable

_NUMBER = re.compile(rb"[0-9]{3,}")
_ASCII = bytes(range(128))
_DROPPED = MARKUP.encode()
# To lower case; and a NUL for the first byte of any character but a dash, a quote, an arrow or the like.
_PLAIN = bytes(0 if code >= 0xC0 and code != 0xE2 else code for code in bytes(range(256)).lower())
# As it reads once its backslash and bracket have been dropped.
_ESCAPED_COLOUR = re.compile(rb"u001b[0-9;?]*[a-z]")
_ESCAPED_LETTER = re.compile(rb"\\u(?!00[0-7]|2[01])[0-9a-f]{4}", re.IGNORECASE)
_ESCAPE = re.compile(rb"\\u")  # quicker than `in`, where there are many backslashes
_FULL_WIDTH_FIRST_BYTE = 0xEF
# A word's ending of this length is seldom that of many others.
_TELLING_LENGTH = 5


class Sieve:
    def __init__(self, words: Sequence[str], stems: Sequence[str]) -> None:
        joined = " ".join(words).encode(errors="replace")
        self._letters = frozenset("".join(words))
        self._word_runs = ASCII_RUN.findall(joined)
        self._stem_runs = [max(ASCII_RUN.findall(stem.encode()), key=len) for stem in stems if stem.isascii()]
        numbers = _NUMBER.findall(joined)
        self._number = Run(max(numbers, key=len)) if numbers else None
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

    def _clearly_lacks_a_word(self, data: bytes) -> bool:
        """Rule out most rows without taking their markup out, which is the slowest step."""
        if self._number:  # digits have no case and no accents, and error codes and ids have some
            return not self._number.is_in(data) and _FULL_WIDTH_FIRST_BYTE not in data
        if not self._ending or not data.isascii() or self._ending.is_in(data):
            return False
        return b"\\" not in data or not _ESCAPED_LETTER.search(data)

    def _may_be_spelt_otherwise(self, data: bytes) -> bool:
        """Return whether it has a letter that reads as one of ours, such as ü or ß, or an accent that reads as none."""
        letters = set(data.translate(None, _ASCII).decode(errors="replace"))
        as_read = searchable(" ".join(letters)).split(" ")
        return "" in as_read or not self._letters.isdisjoint("".join(as_read))


def _rare_ending(word: bytes) -> Run | None:
    """With no rare letter to begin at, it is quicker to take a row's markup out."""
    part = rarest_part(word, _TELLING_LENGTH) if len(word) >= SHORTEST_RUN else b""
    return Run(part) if part and part[0] in RARE_LETTERS else None
