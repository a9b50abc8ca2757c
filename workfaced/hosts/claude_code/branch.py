"""Which rows of a transcript make up the conversation. A message that was taken back stays in the file."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from workfaced.files import open_unblocked
from workfaced.hosts.transcripts import placed_lines_backwards
from workfaced.store.local.records import Record
from workfaced.timeouts import Timeouts

_SNAPSHOT = b'"attachment":{"type":"prompt_snapshot"'

# A row's offset and length.
Place = tuple[int, int]


class Link(Struct, rename="camel"):
    uuid: str = ""
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    is_sidechain: bool = False

    @property
    def matters_off_the_chain(self) -> bool:
        """Return whether to hold on to this row, in case the chain turns out to be broken."""
        return False


class Shortcut(Record, frozen=True):
    """From one row back to the start, the only rows that are wanted. It holds none of their text."""

    kind = "Shortcut"

    uuid: str = ""
    place: Place = (0, 0)
    earlier: tuple[Place, ...] = ()


Row = TypeVar("Row", bound=Link)


class Branch(Generic[Row]):
    """The newest row first, and then each one's parent."""

    def __init__(self, path: str, of: type[Row], timeouts: Timeouts, shortcut: Shortcut) -> None:
        self._path = path
        self._timeouts = timeouts
        self._shortcut = shortcut
        self._decode = msgspec.json.Decoder(of).decode
        # Whether it has been read to its start.
        self.is_whole = False

    def __iter__(self) -> Iterator[tuple[Place, Row]]:
        wanted = None
        passed = dict[str, tuple[Place, Row]]()
        seen = set[str]()
        for offset, line in placed_lines_backwards(self._path, self._timeouts):
            self.is_whole = offset == 0
            place = (offset, len(line))
            row = self._row(line)
            if not row or not row.uuid or row.is_sidechain or row.uuid in seen:
                continue
            if wanted in (None, row.uuid):
                wanted = row.parent_uuid or row.logical_parent_uuid
                passed = {}
                seen.add(row.uuid)
                yield place, row
                # If the file has been rewritten or the conversation rewound, we never come here.
                if (row.uuid, place) == (self._shortcut.uuid, self._shortcut.place):
                    yield from self._by_shortcut(seen)
                    return
            elif row.matters_off_the_chain:
                passed[row.uuid] = place, row
        # The parent never came, so the chain was broken and not rewound.
        yield from passed.values()

    def _by_shortcut(self, seen: set[str]) -> Iterator[tuple[Place, Row]]:
        with open_unblocked(self._path) as file:
            for offset, length in self._shortcut.earlier:
                row = self._row(os.pread(file.fileno(), length, offset))
                if row and row.uuid not in seen:
                    yield (offset, length), row
        self.is_whole = True

    def _row(self, line: bytes) -> Row | None:
        # Half of a transcript is copies of requests and of the system prompt. Of those we need only their links.
        if line.startswith(b'{"type":"api-request'):
            return None
        start = line.find(_SNAPSHOT, 0, 200)
        rest = line.rfind(b'"uuid":"') if start > 0 else -1
        if rest > start:
            line = line[:start] + line[rest:]
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            return self._decode(line)
        return None
