"""Makes a very large JSON value small enough to decode, without ever holding all of it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol

import msgspec
from msgspec import structs

from workfaced.conversation.message import Message

# Anything longer than this is shrunk.
LARGE_BYTES = 1 << 20
# Of a longer string we keep this much at each end. That is more than any quotation shows.
_KEPT_BYTES = 1 << 15
_CHUNK_BYTES = 1 << 20
_MOST_SHRUNK_BYTES = 8 << 20
# The longest escape, that of a surrogate pair.
_ESCAPE_BYTES = 12
CUT = " […cut…] "


class Source(Protocol):
    """A file, or a value in SQLite."""

    def seek(self, offset: int, /) -> object: ...

    def read(self, length: int, /) -> bytes: ...


def read(source: Source, offset: int, length: int) -> bytes:
    """Return the JSON at that place, less the middles of its long strings if it is large. It may be empty."""
    if length <= LARGE_BYTES:
        source.seek(offset)
        return source.read(length)
    pieces = []
    size = 0
    kept_until = offset
    for start, end in _long_strings(source, offset, offset + length):
        size += start - kept_until + 2 * _KEPT_BYTES
        if size > _MOST_SHRUNK_BYTES:
            return b""
        pieces += [_between(source, kept_until, start), _both_ends(source, start, end)]
        kept_until = end
    if size + offset + length - kept_until > _MOST_SHRUNK_BYTES:
        return b""
    return b"".join([*pieces, _between(source, kept_until, offset + length)])


def with_whole_text(
    message: Message, open_source: Callable[[], AbstractContextManager[Source]], offset: int, length: int
) -> Message:
    """Let a message that `read` has shrunk be streamed whole, from the JSON at that place."""
    if length <= LARGE_BYTES or message.whole or CUT not in message.text:
        return message

    def whole() -> Iterator[str]:
        rest = message.text
        with open_source() as source:
            for start, end in _long_strings(source, offset, offset + length):
                # The row may hold long strings that are no part of this message.
                before, shrunk, after = rest.partition(_decoded(_both_ends(source, start, end)) or CUT * 2)
                if shrunk:
                    yield before
                    yield from _pieces(source, start, end)
                    rest = after
        yield rest

    return structs.replace(message, whole=whole)


def _pieces(source: Source, start: int, end: int) -> Iterator[str]:
    while start < end:
        chunk = _between(source, start, min(start + _CHUNK_BYTES // 4, end))
        for trimmed in range(min(_ESCAPE_BYTES, len(chunk))):
            text = _decoded(chunk[: len(chunk) - trimmed])
            if text is not None:
                yield text
                start += len(chunk) - trimmed
                break
        else:  # it has a broken character
            yield chunk.decode(errors="replace")
            start += len(chunk) or end


def _long_strings(source: Source, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield where the contents of each long string begin and end."""
    opened_at = None
    position = start
    while position < end:
        chunk = _between(source, position, min(position + _CHUNK_BYTES, end))
        # With these two escapes blanked out, every quote that is left opens or closes a string.
        plain = chunk.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        quote = plain.find(b'"')
        while quote >= 0:
            if opened_at is not None and position + quote - opened_at > 3 * _KEPT_BYTES:
                yield opened_at, position + quote
            opened_at = position + quote + 1 if opened_at is None else None
            quote = plain.find(b'"', quote + 1)
        # An escape that the chunk has cut in two is read again.
        position += max(len(plain.removesuffix(b"\\")), 1)


def _both_ends(source: Source, start: int, end: int) -> bytes:
    head = _between(source, start, start + _KEPT_BYTES)
    tail = _between(source, end - _KEPT_BYTES, end)
    heads = (head[: len(head) - trimmed] for trimmed in range(_ESCAPE_BYTES))
    tails = (tail[trimmed:] for trimmed in range(_ESCAPE_BYTES))
    return next(filter(_is_whole, heads), b"") + CUT.encode() + next(filter(_is_whole, tails), b"")


def _is_whole(contents: bytes) -> bool:
    return _decoded(contents) is not None


def _decoded(contents: bytes) -> str | None:
    """Decode a piece of a string, unless it splits an escape or a character."""
    try:
        return msgspec.json.decode(b'"' + contents + b'"', type=str)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def _between(source: Source, start: int, end: int) -> bytes:
    source.seek(start)
    return source.read(end - start)
