"""Tells what a line with `[redacted]` in it was before, without knowing the text that was taken out."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from workfaced.notes.redaction import REDACTED, SHORTEST_REDACTION
from workfaced.notes.text import fold

# With fewer characters around the gaps, many lines would fit.
_LEAST_CONTEXT = 8


class EarlierForm(Struct, frozen=True):
    # Folded.
    line: str
    # What stands where the later line has its signs.
    texts: tuple[str, ...]
    # Whether it is the only line that fits, and not by chance.
    is_certain: bool


def earlier_forms(earlier: Iterable[str], present: Iterable[str]) -> Iterator[EarlierForm]:
    """Yield each earlier line that has gone, and that a redaction would have turned into a present one."""
    present = list(present)
    cleaned = {fold(line) for line in present if REDACTED in line}
    if not cleaned:
        return
    gone = set(map(fold, earlier)).difference(map(fold, present))
    for line in cleaned:
        around = line.split(REDACTED)
        fitting = {old: texts for old in gone if (texts := _between(old, around))}
        has_context = len("".join(around).strip()) >= _LEAST_CONTEXT
        for old, texts in fitting.items():
            telling = tuple(text for text in texts if len(text) >= SHORTEST_REDACTION and REDACTED not in text)
            yield EarlierForm(old, telling, has_context and len(fitting) == 1)


def _between(line: str, pieces: list[str]) -> list[str]:
    """Return what stands between those pieces in a line, or nothing if it is not made of them."""
    if not (line.startswith(pieces[0]) and line.endswith(pieces[-1])):
        return []
    rest = line[len(pieces[0]) : len(line) - len(pieces[-1])]
    texts = []
    for piece in filter(None, pieces[1:-1]):
        text, found, rest = rest.partition(piece)
        if not found:
            return []
        texts.append(text)
    return [*texts, rest] if all((*texts, rest)) else []
