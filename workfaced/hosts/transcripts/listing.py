"""Lists transcripts, and reads from their two ends the little that says whose they are."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from workfaced.files import open_unblocked

# A first prompt may be long, and stand before the fields that we look for.
_SIZES = (1 << 12, 1 << 16, 1 << 22)
_KEY_AND_STRING = re.compile(rb'"\w+": ?("(?:[^"\\]|\\.)*+")')


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def latest_first(paths: Iterable[str], since: float) -> list[tuple[float, str]]:
    """Return those that were written after that time, each with its time."""
    dated = []
    for path in paths:
        with suppress(OSError):
            dated.append((os.stat(path).st_mtime, path))
    return sorted((it for it in dated if it[0] > since), reverse=True)


def first_value(path: str, key: str) -> str:
    """Return the first string that a file of JSON has under that key, or nothing."""
    return first_values(path, key)[0]


def first_values(path: str, key: str, *nearby: str) -> list[str]:
    """Add the values of keys that stand in the same row or before it, if at all."""
    for data in _stretches(path, is_from_end=False):
        value = _value_at(data, data.find(_written(key)))
        if value:
            return [value, *(_value_at(data, data.find(_written(other))) for other in nearby)]
    return ["" for _ in (key, *nearby)]


def last_value(path: str, key: str) -> str:
    values = (_value_at(data, data.rfind(_written(key))) for data in _stretches(path, is_from_end=True))
    return next(filter(None, values), "")


def holds(path: str, word: bytes) -> bool:
    """Return whether the last few MB of a file have the word."""
    return any(word in data for data in _stretches(path, is_from_end=True))


def _stretches(path: str, is_from_end: bool) -> Iterator[bytes]:
    with suppress(OSError), open_unblocked(path) as file:
        length = os.fstat(file.fileno()).st_size
        for size in _SIZES:
            yield os.pread(file.fileno(), size, max(length - size, 0) if is_from_end else 0)
            if size >= length:
                return


def _written(key: str) -> bytes:
    # Inside a message's text the quotes would be escaped, so this finds only real keys.
    return b'"%s":' % key.encode()


def _value_at(data: bytes, place_of_key: int) -> str:
    found = _KEY_AND_STRING.match(data, place_of_key) if place_of_key >= 0 else None
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(found[1], type=str) if found else ""
    return ""
