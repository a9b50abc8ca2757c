"""Reads a transcript of JSON lines from its end. Transcripts reach hundreds of MB, and what we want is recent."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

import msgspec

from workfaced.files import open_unblocked
from workfaced.timeouts import Timeouts

_FIRST_READ_BYTES = 1 << 14
_LARGEST_READ_BYTES = 1 << 18
_MOST_BYTES_ON_THE_LOOP = 1 << 21
# As long as a hand-over can wait.
_MOST_SECONDS = 1

Row = TypeVar("Row")


def placed_lines_backwards(path: str, timeouts: Timeouts, most_bytes: float = math.inf) -> Iterator[tuple[int, bytes]]:
    """Yield each line with its offset, the newest first. A file that cannot be read has none."""
    with suppress(OSError, ValueError), open_unblocked(path) as file:
        size = os.fstat(file.fileno()).st_size
        position = size
        # The end of a line whose start we have yet to read.
        partial_line = b""
        deadline = time.monotonic() + _MOST_SECONDS
        while position and size - position < most_bytes and time.monotonic() < deadline:
            if size - position >= _MOST_BYTES_ON_THE_LOOP:
                timeouts.leave_loop()
            wanted = min(max(size - position, _FIRST_READ_BYTES), max(_LARGEST_READ_BYTES, len(partial_line)))
            length = min(wanted, position)
            position -= length
            chunk = os.pread(file.fileno(), length, position) + partial_line
            end = len(chunk)
            while (start := chunk.rfind(b"\n", 0, end)) >= 0:  # several times as quick as split
                yield position + start + 1, chunk[start + 1 : end]
                end = start
            partial_line = chunk[:end]
        if not position:
            yield 0, partial_line


def lines_backwards(path: str, timeouts: Timeouts, most_bytes: float = math.inf) -> Iterator[bytes]:
    return (line for _, line in placed_lines_backwards(path, timeouts, most_bytes))


def rows_backwards(path: str, timeouts: Timeouts, of: type[Row], *telling: bytes) -> Iterator[Row]:
    """Yield decoded rows, the newest first. Broken ones are skipped, and so are those with no `telling` word."""
    decode = msgspec.json.Decoder(of).decode
    for line in lines_backwards(path, timeouts):
        if not telling or any(word in line for word in telling):
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                yield decode(line)
