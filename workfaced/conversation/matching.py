"""Finds where in a message the words of a query stand. What the gate hides does not count."""

import time
from collections.abc import Iterator, Sequence

from msgspec import Struct

from workfaced.conversation.message import Message
from workfaced.conversation.query import Query
from workfaced.conversation.windows import Window, windows
from workfaced.gate import Gate
from workfaced.notes.text import fold, searchable
from workfaced.safe_text import SafeText

EXCERPT_LENGTH = 240
_BLOCK_LENGTH = 1200
_MOST_TRIES = 20


class Match(Struct, frozen=True):
    # The passage that has the most of the words.
    passage: Window
    has_all_words: bool
    stems: int


def match(message: Message, query: Query, gate: Gate, deadline: float) -> Match | None:
    """Return how a message matches, if it has any word or stem. Only `has_all_words` is checked after the gate."""
    overlap = min(max(map(len, query.words)), gate.margin)
    # For each word, some passages that hold it.
    places: dict[str, list[Window]] = {word: [] for word in query.words}
    best: tuple[tuple[int, int], Window] | None = None
    for window in windows(message, gate.margin):
        text = searchable(window.raw(window.start, window.end + overlap))
        words = [word for word in query.words if word in text]
        stems = [stem for stem in query.stems if stem in text]
        is_better = not best or (len(words), len(stems)) > best[0]
        if (is_better and (words or stems)) or any(not places[word] for word in words):
            for passage, its_text in _passages(window, text, overlap, gate.margin):
                its_words = [word for word in words if word in its_text]
                score = (len(its_words), sum(stem in its_text for stem in stems))
                if not best or sum(score) > sum(best[0]):
                    best = (score, passage)
                for word in its_words:
                    places[word] += [passage][: _MOST_TRIES - len(places[word])]
        if time.monotonic() > deadline:
            break
    if not best:
        return None

    (_, stem_count), passage = best
    survivors = (
        [_first_to_survive(word, [passage, *found], gate) for word, found in places.items()]
        if all(places.values())
        else []
    )
    if survivors and all(survivors):
        return Match(passage if passage in survivors else survivors[0] or passage, True, stem_count)
    return Match(passage, False, stem_count)


def excerpt(text: SafeText, words: Sequence[str]) -> str:
    """Cut a text down to one line, around the place that has the most of the words."""
    line = fold(text)
    last_start = max(len(line) - EXCERPT_LENGTH, 0)
    starts = [*range(0, last_start, EXCERPT_LENGTH // 4), last_start]

    def score(start: int) -> tuple[int, int]:
        whole = searchable(line[start : start + EXCERPT_LENGTH])
        middle = whole[EXCERPT_LENGTH // 4 : -EXCERPT_LENGTH // 4]
        return sum(word in whole for word in words), sum(word in middle for word in words)

    start = max(reversed(starts), key=score)
    end = start + EXCERPT_LENGTH
    return f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"


def _passages(window: Window, text: str, overlap: int, margin: int) -> Iterator[tuple[Window, str]]:
    """Yield the window's core in short passages, each with its searchable text. `text` is that of the whole core."""
    if window.end - window.start <= _BLOCK_LENGTH:
        yield window.narrowed(window.start, window.end + overlap, margin), text
        return
    for start in range(window.start, window.end, _BLOCK_LENGTH):
        end = start + _BLOCK_LENGTH + overlap
        # With room for an excerpt around a word at either edge.
        passage = window.narrowed(max(start - EXCERPT_LENGTH // 2, 0), end + EXCERPT_LENGTH // 2, margin)
        yield passage, searchable(window.raw(start, end))


def _first_to_survive(word: str, passages: list[Window], gate: Gate) -> Window | None:
    return next((it for it in passages if word in searchable(it.core) and word in searchable(it.gated(gate))), None)
