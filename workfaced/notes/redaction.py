"""Takes a text out of other texts, and knows it again later from a fingerprint that does not hold it."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import accumulate, compress, count
from operator import sub

from msgspec import Struct

from workfaced.notes.document import Notes
from workfaced.notes.memo import derived

REDACTED = "[redacted]"
_SHORTEST_LINE_ALONE = 16
# Spreads the bytes out, so that fewer stretches of a text have the same sum.
_SCRAMBLED = bytes(hashlib.sha256(bytes([code])).digest()[0] for code in range(256))


class Fingerprint(Struct, frozen=True):
    """Of a text with its whitespace folded. The lengths and the sum find candidates, and the digest decides."""

    length: int
    longest_word: int
    checksum: int
    salt: bytes
    digest: bytes


class Redaction:
    """Finds a text in either Unicode form, however it is spaced or wrapped; and a long line of it on its own too."""

    def __init__(self, *texts: str) -> None:
        long_lines = [line for text in texts for line in text.splitlines() if len(line.strip()) >= _SHORTEST_LINE_ALONE]
        forms = (form for piece in (*texts, *long_lines) for form in _unicode_forms(piece))
        self.pieces = list(dict.fromkeys(" ".join(form.split()) for form in forms))
        pattern = "|".join(r"\s+".join(map(re.escape, piece.split())) for piece in self.pieces)
        self._pattern = re.compile(pattern)
        self._pattern_in_any_case = re.compile(pattern, re.IGNORECASE)

    def text(self, text: str, ignore_case: bool = False) -> str:
        """Return `text` without it, and with as many lines."""
        pattern = self._pattern_in_any_case if ignore_case else self._pattern
        return pattern.sub(lambda match: re.sub(r"\S(?:[^\r\n]*\S)?", REDACTED, match[0]), text)

    def data(self, data: bytes) -> bytes:
        return self.text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def fingerprints(self) -> Iterator[Fingerprint]:
        for piece in self.pieces:
            data = piece.encode()
            salt = os.urandom(16)
            longest_word = max(map(len, piece.split()))
            yield Fingerprint(len(data), longest_word, sum(data.translate(_SCRAMBLED)), salt, _digest(salt, data))


def without_redacted(text: str, fingerprints: Iterable[Fingerprint]) -> str:
    """Return `text` without whatever has one of the fingerprints, and with as many lines."""
    words = text.split() if fingerprints else []
    found = {match for fingerprint in fingerprints for match in _matches(words, fingerprint)}
    return Redaction(*sorted(found, key=len, reverse=True)).text(text) if found else text


def notes_without_redacted(notes: Notes, fingerprints: tuple[Fingerprint, ...]) -> Notes:
    return (fingerprints and _cleaned(notes, fingerprints)) or notes


@derived
def _cleaned(notes: Notes, fingerprints: tuple[Fingerprint, ...]) -> Notes | None:
    text = notes.data.decode()
    clean = without_redacted(text, fingerprints)
    return None if clean == text else Notes(clean.encode())


def _matches(words: list[str], fingerprint: Fingerprint) -> Iterator[str]:
    long_words = [word for word in words if len(word) >= fingerprint.longest_word]
    if not long_words:
        return
    is_one_word = fingerprint.length == fingerprint.longest_word
    data = " ".join(set(long_words) if is_one_word else words).encode(errors="replace")
    # The sum of every stretch of that length, without a step of Python for each.
    totals = list(accumulate(data.translate(_SCRAMBLED), initial=0))
    sums = map(sub, totals[fingerprint.length :], totals)
    for start in compress(count(), map(fingerprint.checksum.__eq__, sums)):
        stretch = data[start : start + fingerprint.length]
        if _digest(fingerprint.salt, stretch) == fingerprint.digest:
            yield stretch.decode()


def _digest(salt: bytes, data: bytes) -> bytes:
    return hashlib.sha256(salt + data).digest()


def _unicode_forms(text: str) -> tuple[str, ...]:
    return text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)
