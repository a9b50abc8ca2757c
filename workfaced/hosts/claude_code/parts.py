"""Splits a hand-over for a host that caps what one hook may say."""

import zlib

from workfaced.handover.templates import render
from workfaced.notes.text import stamp, utf16_len, utf16_prefix

HOOK_CAP = 10_000
PARTS = 4

# Four pieces that each fall short by the whole of _NEARBY still hold 38,000 units.
_PIECE = 9_750
_NEARBY = 300


def split(text: str, now: float) -> list[str]:
    """Return the text as parts that each fit in a hook, with headers that say how they join."""
    if utf16_prefix(text, HOOK_CAP) == text:
        return [text]
    pieces = _cut(text)
    # On resume the host drops a part that is identical to one in context, so the stamp differs each time.
    label = f"{stamp(now, '%H:%M:%S')}-{zlib.crc32(repr(now).encode()) & 0xFFFF:04x}"
    parts = []
    for number, piece in enumerate(pieces, 1):
        seam = " This one starts in mid-line." if number > 1 and not pieces[number - 2].endswith("\n") else ""
        header = render("part", number=number, total=len(pieces), stamp=label, seam=seam)
        # The footer also keeps the host from trimming the piece's own whitespace.
        parts.append(f"{header}\n{piece}[end of part {number}]")
    return parts


def _cut(text: str) -> list[str]:
    """Cut text into pieces, each at the end of a line if there is one nearby."""
    pieces = []
    while (piece := utf16_prefix(text, _PIECE)) != text:
        whole_lines = piece[: piece.rfind("\n") + 1]
        pieces.append(whole_lines if utf16_len(whole_lines) >= _PIECE - _NEARBY else piece)
        text = text[len(pieces[-1]) :]
    return [*pieces, text]
