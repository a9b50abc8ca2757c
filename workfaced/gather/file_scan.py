"""Tells from a transcript's bytes alone that no row of it has a query's words."""

import os
import time
from collections.abc import Iterator
from itertools import chain

from workfaced.conversation.past import TextFiles
from workfaced.conversation.query import Query
from workfaced.files import open_unblocked

_CHUNK_BYTES = 1 << 18
_OVERLAP_BYTES = 1 << 13


def may_hold(files: TextFiles, query: Query, deadline: float) -> bool:
    """If in doubt, or out of time, it says yes: the reader then finds out, and says what it could not read."""
    try:
        for chunk in chain.from_iterable(map(_chunks, files.paths)):
            has_more = files.sign_of_more and files.sign_of_more in chunk
            if has_more or time.monotonic() > deadline or query.file_sieve.may_hold(chunk):
                return True
    except OSError:
        return True
    return not files.paths


def _chunks(path: str) -> Iterator[bytes]:
    """Yield a file in pieces that overlap by more than a query is long."""
    with open_unblocked(path) as file:
        offset = 0
        while data := os.pread(file.fileno(), _CHUNK_BYTES + _OVERLAP_BYTES, offset):
            yield data
            offset += _CHUNK_BYTES
