"""Reads a transcript of JSON lines from its end. Transcripts reach hundreds of MB, and what we want is recent."""

import math
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

import msgspec

from workfaced.files import open_unblocked
from workfaced.timeouts import Timeouts

_FIRST_BYTES, _LARGEST_READ, _MOST_BYTES_ON_THE_LOOP = 1 << 14, 1 << 18, 1 << 21
_MOST_SECONDS = 1

Row = TypeVar("Row")


def placed_lines_backwards(path: str, timeouts: Timeouts, most_bytes: float = math.inf) -> Iterator[tuple[int, bytes]]:
    """Each with its offset, the newest first, for as long as a hand-over can wait. An unreadable file has none."""
    with suppress(OSError, ValueError), open_unblocked(path) as file:
        size = position = os.fstat(file.fileno()).st_size
        begun, deadline = b"", time.monotonic() + _MOST_SECONDS
        while position and size - position < most_bytes and time.monotonic() < deadline:
            if size - position >= _MOST_BYTES_ON_THE_LOOP:
                timeouts.leave_loop()
            length = min(max(size - position, _FIRST_BYTES), max(_LARGEST_READ, len(begun)), position)
            position -= length
            end = len(chunk := os.pread(file.fileno(), length, position) + begun)
            while (start := chunk.rfind(b"\n", 0, end)) >= 0:  # several times as quick as split
                yield position + start + 1, chunk[start + 1 : end]
                end = start
            begun = chunk[:end]
        if not position:
            yield 0, begun


def lines_backwards(path: str, timeouts: Timeouts, most_bytes: float = math.inf) -> Iterator[bytes]:
    return (line for _, line in placed_lines_backwards(path, timeouts, most_bytes))


def rows_backwards(path: str, timeouts: Timeouts, of: type[Row], *telling: bytes) -> Iterator[Row]:
    """Less those that are broken, and those with none of the `telling` words, which are not worth decoding."""
    decode = msgspec.json.Decoder(of).decode
    for line in lines_backwards(path, timeouts):
        if not telling or any(word in line for word in telling):
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                yield decode(line)


def notes_tag(text: bytes) -> str:
    """That of the last copy of the notes in `text`, if there is one."""
    return str(["", *(tag.decode() for tag in re.findall(rb"<(notes-[0-9a-f]{8})>", text))][-1])
