"""Takes a text out of other texts, and knows it again later from a fingerprint that does not hold it."""

import hashlib
import os
import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, compress, count
from operator import sub

from msgspec import Struct

from workfaced.notes.document import Notes
from workfaced.notes.folding import FoldedText, Stretch
from workfaced.notes.memo import derived

REDACTED = "[redacted]"
SHORTEST_REDACTION = 4

_SHORTEST_LINE_ALONE = 16
# Spreads the bytes out, so that fewer stretches of a text have the same sum.
_SCRAMBLED = bytes(hashlib.sha256(bytes([code])).digest()[0] for code in range(256))
# Text falls into pieces at these bytes. Beside the space they are a few that a token, a URL or a script without
# spaces is sure to have. Stored fingerprints depend on them.
_BREAKS = b" /.:=-_048jkqxzJKQXZ" + bytes(range(0x80, 0x88))
_TO_SPACES = bytes.maketrans(_BREAKS, b" " * len(_BREAKS))
_SHORTEST_ANCHOR = 3


class Fingerprint(Struct, frozen=True):
    """Of a text with its whitespace folded. The digest decides, and the rest finds the places worth trying."""

    length: int
    longest_word: int
    checksum: int
    salt: bytes
    digest: bytes
    # Names one of its inner pieces, too vaguely to give that away, and says where it starts. 0 if it has none.
    anchor: int = 0
    anchor_at: int = 0


class Redaction:
    """Finds a text in either Unicode form, however it is spaced or wrapped; and a long line of it on its own too."""

    def __init__(self, *texts: str) -> None:
        long_lines = [line for text in texts for line in text.splitlines() if len(line.strip()) >= _SHORTEST_LINE_ALONE]
        forms = (form for piece in (*texts, *long_lines) for form in _unicode_forms(piece))
        self.pieces = list(dict.fromkeys(" ".join(form.split()) for form in forms))

    def text(self, text: str, ignore_case: bool = False) -> str:
        """Return `text` without it, and with as many lines."""
        form = str.casefold if ignore_case else str
        folded = FoldedText(text, form)
        return _replaced(text, (stretch for piece in self.pieces for stretch in folded.find(form(piece))))

    def data(self, data: bytes) -> bytes:
        return self.text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def fingerprints(self) -> Iterator[Fingerprint]:
        for piece in self.pieces:
            data = piece.encode()
            salt = os.urandom(16)
            longest_word = max(map(len, piece.split()))
            checksum = sum(data.translate(_SCRAMBLED))
            yield Fingerprint(len(data), longest_word, checksum, salt, _digest(salt, data), *_anchor_in(data))


def find_redacted(text: str, fingerprints: tuple[Fingerprint, ...]) -> list[Stretch]:
    """Return the stretches of `text` that have one of the fingerprints."""
    if not fingerprints:
        return []
    index = _index_of(fingerprints)
    folded = FoldedText(text)
    found = {*index.find_by_anchor(folded), *index.find_by_checksum(folded)}
    return [stretch for data in found for stretch in folded.find(data.decode(errors="replace"))]


def without_redacted(text: str, fingerprints: tuple[Fingerprint, ...]) -> str:
    """Return `text` without whatever has one of the fingerprints, and with as many lines."""
    return _replaced(text, find_redacted(text, fingerprints))


def notes_without_redacted(notes: Notes, fingerprints: tuple[Fingerprint, ...]) -> Notes:
    return (fingerprints and _cleaned(notes, fingerprints)) or notes


@derived
def _cleaned(notes: Notes, fingerprints: tuple[Fingerprint, ...]) -> Notes | None:
    text = notes.data.decode()
    clean = without_redacted(text, fingerprints)
    return None if clean == text else Notes(clean.encode())


class _Index:
    """Looks for many fingerprints at once."""

    def __init__(self, fingerprints: Iterable[Fingerprint]) -> None:
        self._by_anchor = defaultdict[int, list[Fingerprint]](list)
        self._by_length = defaultdict[int, list[Fingerprint]](list)
        for fingerprint in fingerprints:
            if fingerprint.anchor:
                self._by_anchor[fingerprint.anchor].append(fingerprint)
            else:
                self._by_length[fingerprint.length].append(fingerprint)
        self._anchor_lengths = {anchor >> 12 for anchor in self._by_anchor}

    def find_by_anchor(self, folded: FoldedText) -> Iterator[bytes]:
        data = folded.text.encode(errors="replace") if self._by_anchor else b""
        pieces = _pieces(data)
        fitting = (piece for piece in set(pieces) if len(piece) in self._anchor_lengths)
        wanted = {piece for piece in fitting if _anchor_of(piece) in self._by_anchor}
        if not wanted:
            return
        placed = zip(pieces, accumulate(map(len, pieces), initial=0), count(), strict=False)
        for piece, letters_before, breaks_before in compress(placed, map(wanted.__contains__, pieces)):
            for fingerprint in self._by_anchor[_anchor_of(piece)]:
                yield from _confirmed(data, letters_before + breaks_before - fingerprint.anchor_at, fingerprint)

    def find_by_checksum(self, folded: FoldedText) -> Iterator[bytes]:
        """Go through the text once for each length. That is slow, but few fingerprints have no anchor."""
        distinct_words = set(folded.words) if self._by_length else set()
        for length, fingerprints in self._by_length.items():
            longest_word = min(it.longest_word for it in fingerprints)
            long_words = [word for word in distinct_words if len(word) >= longest_word]
            if not long_words:
                continue
            data = (" ".join(long_words) if longest_word == length else folded.text).encode(errors="replace")
            # The sum of every stretch of that length, without a step of Python for each.
            totals = list(accumulate(data.translate(_SCRAMBLED), initial=0))
            checksums = {it.checksum for it in fingerprints}
            for start in compress(count(), map(checksums.__contains__, map(sub, totals[length:], totals))):
                for fingerprint in fingerprints:
                    if fingerprint.checksum == totals[start + length] - totals[start]:
                        yield from _confirmed(data, start, fingerprint)


_index_of = lru_cache(maxsize=4)(_Index)


def _replaced(text: str, stretches: Iterable[Stretch]) -> str:
    pieces = []
    position = 0
    for start, end in sorted(stretches, key=lambda stretch: (stretch[0], -stretch[1])):
        if end > position:
            start = max(start, position)
            pieces += [text[position:start], re.sub(r"\S(?:[^\r\n]*\S)?", REDACTED, text[start:end])]
            position = end
    return "".join([*pieces, text[position:]]) if pieces else text


def _pieces(data: bytes) -> list[bytes]:
    return data.translate(_TO_SPACES).split(b" ")


def _anchor_in(data: bytes) -> tuple[int, int]:
    """Return the anchor of the longest inner piece, and where that starts. The outer ones may run into other text."""
    pieces = _pieces(data)
    longest = max(range(1, len(pieces) - 1), key=lambda number: len(pieces[number]), default=None)
    if longest is None or len(pieces[longest]) < _SHORTEST_ANCHOR:
        return 0, 0
    return _anchor_of(pieces[longest]), sum(map(len, pieces[:longest])) + longest


def _anchor_of(piece: bytes) -> int:
    """Return its length, above twelve bits of its checksum."""
    return len(piece) << 12 | zlib.crc32(piece) & 0xFFF


def _confirmed(data: bytes, start: int, fingerprint: Fingerprint) -> Iterator[bytes]:
    stretch = data[max(start, 0) : start + fingerprint.length]
    if _digest(fingerprint.salt, stretch) == fingerprint.digest:
        yield stretch


def _digest(salt: bytes, data: bytes) -> bytes:
    return hashlib.sha256(salt + data).digest()


def _unicode_forms(text: str) -> tuple[str, ...]:
    return text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)
