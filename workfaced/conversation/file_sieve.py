"""Tells from many rows at once, without splitting or decoding them, that none of them has a word.

It looks for the few places where the word might stand, and reads only the text around those.
"""

import re
from collections.abc import Iterator, Sequence

from workfaced.conversation.runs import ASCII_RUN, SHORTEST_RUN, Run, rarest_part
from workfaced.notes.text import COLOUR_CODE, searchable

# The characters that read as ASCII letters or digits, or as nothing: Latin letters and accents, ligatures, and the
# full-width and mathematical forms. These are their first bytes in UTF-8, and the starts of their escapes in JSON.
_OTHER_SPELLINGS = bytes((*range(0xC2, 0xCE), 0xE1, 0xEF, 0xF0))
_ESCAPED_OTHER_SPELLING = re.compile(rb"\\u(?i:00[a-f]|0[1-3]|1[de]|f[bf]|d835)")
_ESCAPES = re.compile(rb"(?:\\u[0-9a-fA-F]{4})+")
# How far a word may reach from a place in it, with all its colour codes.
_REACH_BYTES = 512
# A short part is more likely to begin with a rare letter, and a wrong place costs little.
_PART_LENGTH = 4


class FileSieve:
    def __init__(self, words: Sequence[str]) -> None:
        self._word = max(ASCII_RUN.findall(" ".join(words).encode(errors="replace")), key=len, default=b"")
        self._run = Run(rarest_part(self._word, _PART_LENGTH)) if len(self._word) >= SHORTEST_RUN else None

    def may_hold(self, rows: bytes) -> bool:
        """Return False only if the rows lack the longest run of letters or digits in the words."""
        if not self._run:
            return True
        places = [*self._run.places_in(rows), *(found.start() for found in _ESCAPED_OTHER_SPELLING.finditer(rows))]
        for byte in b"" if rows.isascii() else _OTHER_SPELLINGS:
            places += _places_of(byte, rows)
        around = b" ".join(_words_at(sorted(places), rows))
        # What looks like an escape may be the text itself.
        text = (around + b" " + _ESCAPES.sub(_unescaped, around)).decode(errors="replace")
        return self._word.decode() in searchable(COLOUR_CODE.sub("", text))


def _places_of(byte: int, data: bytes) -> Iterator[int]:
    place = data.find(byte)
    while place >= 0:
        yield place
        place = data.find(byte, place + 1)


def _words_at(places: Sequence[int], data: bytes) -> Iterator[bytes]:
    """Yield what stands between the two spaces around each place, once."""
    covered_until = 0
    for place in places:
        if place >= covered_until:
            earliest = max(place - _REACH_BYTES, 0)
            start = max(data.rfind(b" ", earliest, place), earliest)
            space = data.find(b" ", place, place + 2 * _REACH_BYTES)
            yield data[start : space if space >= 0 else place + 2 * _REACH_BYTES]
            covered_until = space if space >= 0 else place + _REACH_BYTES


def _unescaped(found: re.Match[bytes]) -> bytes:
    units = bytes.fromhex(found[0].replace(b"\\u", b"").decode())
    return units.decode("utf-16-be", errors="replace").encode()
