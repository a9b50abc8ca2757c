"""Reads a hand-over back out of what was sent."""

import re

_PART = re.compile(r"Part (\d) of (\d) of hand-over (\S+)\. [^\n]*\n(.*?)\[end of part \1\]", re.DOTALL)


def joined(text):
    """`text` with the parts of its last hand-over put together in order, as the agent is told to read them."""
    if not (parts := _PART.findall(text)):
        return text
    _, total, stamp, _ = parts[-1]
    pieces = sorted((number, piece) for number, _, its_stamp, piece in parts if its_stamp == stamp)
    assert [int(number) for number, _ in pieces] == list(range(1, int(total) + 1))
    return _PART.sub("", text) + "".join(piece for _, piece in pieces)


def copies(text):
    """The quoted notes of each hand-over in `text`."""
    return [notes for _, notes in re.findall(r"<(notes-\w+)>\n(.*?)\n</\1>", joined(text), re.DOTALL)]
