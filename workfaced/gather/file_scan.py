"""Tells from a transcript's bytes alone that no row of it has a query's words."""

import os
import time
from collections.abc import Iterator

from workfaced.conversation.query import Query
from workfaced.files import open_unblocked

_CHUNK_BYTES = 1 << 18
_OVERLAP_BYTES = 1 << 13
# A row with this has only a part of a tool's output, and the rest is somewhere else.
_NAMES_A_FILE = b'"fullOutputPath"'


def may_hold(path: str, query: Query, deadline: float) -> bool:
    """If in doubt, or out of time, it says yes: the reader then finds out, and says what it could not read."""
    try:
        return any(
            time.monotonic() > deadline or query.sieve.may_stand_in(it) or _NAMES_A_FILE in it for it in _chunks(path)
        )
    except OSError:
        return True


def _chunks(path: str) -> Iterator[bytes]:
    """Yield a file in pieces that overlap by more than a query is long."""
    with open_unblocked(path) as file:
        offset = 0
        while data := os.pread(file.fileno(), _CHUNK_BYTES + _OVERLAP_BYTES, offset):
            yield data
            offset += _CHUNK_BYTES
