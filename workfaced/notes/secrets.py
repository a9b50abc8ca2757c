"""Finds and masks credentials. Entropy alone would not do: notes are full of shas."""

import re
from collections.abc import Iterator

from workfaced.notes import passwords, tokens
from workfaced.notes.passwords import Credential

MASK = "[credential masked]"


def credentials(text: str, on_suspicion: bool = False) -> list[Credential]:
    """Return those that we are sure of or, `on_suspicion`, all that may be one: in order, and none overlapping."""
    candidates = [*_by_shape(text), *(it for it in passwords.find(text) if it.is_sure or on_suspicion)]
    found: list[Credential] = []
    for candidate in sorted(candidates, key=lambda it: it.start):
        if not found or candidate.start >= found[-1].end:
            found.append(candidate)
        elif candidate.end > found[-1].end:
            found[-1] = Credential(found[-1].kind, found[-1].start, candidate.end)
    return found


def kind_in(text: str) -> str:
    """Return what kind the first credential in `text` is, such as "a GitHub token", or an empty string."""
    return next((found.kind for found in credentials(text)), "")


def kinds_by_line(text: str) -> dict[int, str]:
    """Map the index of each line on which a credential starts to its kind."""
    kinds: dict[int, str] = {}
    line = 0
    position = 0
    for found in credentials(text):
        line += text.count("\n", position, found.start)
        position = found.start
        kinds.setdefault(line, found.kind)
    return kinds


def masked(text: str, on_suspicion: bool = False) -> str:
    """Return `text` with a mask for each credential, and with as many lines."""
    pieces = []
    position = 0
    for found in credentials(text, on_suspicion):
        pieces += [text[position : found.start], MASK, "\n" * text.count("\n", found.start, found.end)]
        position = found.end
    return "".join([*pieces, text[position:]])


def _by_shape(text: str) -> Iterator[Credential]:
    long_words = " ".join({word for word in text.split() if len(word) >= tokens.SHORTEST_LONG_WORD})
    for shape in tokens.SHAPES if long_words else ():
        if not any(map(long_words.__contains__, shape.signs)):
            continue
        for found in re.finditer(rf"(?<![^\W_])(?:{shape.pattern})", text, re.ASCII):
            group = found.lastindex or 0
            if not passwords.is_placeholder(found[group]):
                yield Credential(shape.kind, *found.span(group))
