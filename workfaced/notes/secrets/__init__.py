"""Finds and masks credentials. Entropy alone would not do: notes are full of shas."""

from collections.abc import Iterator

from workfaced.notes.secrets import assignments, columns, commands, names, private_keys, requests, vendors
from workfaced.notes.secrets.values import Credential

MASK = "[credential masked]"


def credentials(text: str, on_suspicion: bool = False) -> list[Credential]:
    """Return those that we are sure of or, `on_suspicion`, all that may be one: in order, and none overlapping."""
    candidates = [it for it in _candidates(text) if it.is_sure or on_suspicion]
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


def _candidates(text: str) -> Iterator[Credential]:
    yield from private_keys.find(text)
    yield from vendors.find(text)
    yield from requests.find(text)
    yield from commands.find(text)
    keywords = names.keywords_in(text)
    yield from assignments.find(text, keywords)
    yield from columns.find(text, keywords)
