"""Reads a file of JSON lines from its end."""

import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from typing import Self, TypeVar

import msgspec
from msgspec import Struct

from workfaced.conversation.message import Message, Reading
from workfaced.files import open_unblocked
from workfaced.hosts.command_hooks import decode
from workfaced.hosts.transcripts import large_json
from workfaced.hosts.transcripts.budget import Budget, OutOfTime
from workfaced.timeouts import Timeouts

_FIRST_READ_BYTES = 1 << 14
_LARGEST_READ_BYTES = 1 << 19
_RECENT_BYTES = 8 << 20
_START_BYTES = 2 << 20

Row = TypeVar("Row")


class Line(Struct, frozen=True, gc=False):
    offset: int
    length: int
    # Shorter than `length`, if the line is very large or has been trimmed.
    data: bytes

    def is_wanted_by(self, reading: Reading) -> bool:
        return self.length > large_json.LARGE_BYTES or not reading.sieve or reading.sieve(self.data)


class LineFile:
    """Raises OSError if the file cannot be read, and OutOfTime once the budget is spent."""

    def __init__(
        self, path: str, budget: Budget, trim: Callable[[bytes], bytes] = bytes, only_start: bool = False
    ) -> None:
        """`trim` takes out of each line what its reader has no use for. `only_start` ends the file early."""
        self._only_start = only_start
        self._file = open_unblocked(path)
        self._budget = budget
        self._trim = trim

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def size(self) -> int:
        size = os.fstat(self._file.fileno()).st_size
        return min(size, _START_BYTES) if self._only_start else size

    def backwards(self, end: int | None = None) -> Iterator[Line]:
        """Yield the lines that stand before the offset `end`, the last first."""
        position = self.size if end is None else min(end, self.size)
        line_end = position
        wanted = _FIRST_READ_BYTES
        while position:
            length = min(wanted, position)
            wanted = min(2 * wanted, _LARGEST_READ_BYTES)
            position -= length
            self._budget.spend(length)
            chunk = os.pread(self._file.fileno(), length, position)
            newline = chunk.rfind(b"\n")
            while newline >= 0:  # several times as quick as split
                start = position + newline + 1
                if line_end > position + length:
                    yield self.line_at(start, line_end - start)
                elif line_end > start:
                    yield Line(start, line_end - start, self._trim(chunk[newline + 1 : line_end - position]))
                line_end = start - 1
                newline = chunk.rfind(b"\n", 0, newline)
        if line_end:
            yield self.line_at(0, line_end)

    def line_at(self, offset: int, length: int) -> Line:
        return Line(offset, length, self._trim(large_json.read(self._file, offset, length)))

    def with_whole_text(self, message: Message, line: Line) -> Message:
        return large_json.with_whole_text(message, lambda: nullcontext(self._file), line.offset, line.length)

    def first_line(self) -> bytes:
        return os.pread(self._file.fileno(), 1 << 18, 0).partition(b"\n")[0]


def row_of(data: bytes, of: type[Row]) -> Row | None:
    """Decode a row, or return None if it is broken or has another shape."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return decode(data, of)
    return None


def recent_rows(path: str, timeouts: Timeouts, of: type[Row], *telling: bytes) -> Iterator[Row]:
    """Yield the rows near the end that have one of the `telling` words, the newest first. It raises nothing."""
    with suppress(OSError, ValueError, OutOfTime), LineFile(path, Budget(timeouts)) as file:
        earliest = file.size - _RECENT_BYTES
        for line in file.backwards():
            row = row_of(line.data, of) if any(word in line.data for word in telling) else None
            if row:
                yield row
            if line.offset < earliest:
                return


def first_row(path: str, timeouts: Timeouts, of: type[Row]) -> Row | None:
    with suppress(OSError, ValueError), LineFile(path, Budget(timeouts)) as file:
        return row_of(file.first_line(), of)
    return None
