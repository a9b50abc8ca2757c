"""Ranks passages that have only some of a query's words, with SQLite's FTS5 in memory."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from typing import Generic, TypeVar

from msgspec import Struct

from workfaced.conversation.query import Query, with_spaces
from workfaced.conversation.windows import Window
from workfaced.gate import Gate
from workfaced.notes.text import searchable
from workfaced.safe_text import SafeText

# What was said just before and after a passage often holds the rest of a question's words.
_NEIGHBOURS = 2
# BM25 favours short rows. So a neighbour that has none of the words, which we do not keep, must still take up room.
_STAND_IN = "0x0 " * 25
_MOST_CANDIDATES = 12_000
_MOST_CHARACTERS = 24_000_000
_MOST_ROUNDS = 4

Found = TypeVar("Found")


class _Candidate(Struct, Generic[Found]):
    found: Found
    # Its conversation, and its number among that conversation's messages.
    place: tuple[str, int]
    stems: int
    passage: Window
    text: str
    is_gated: bool = False


class Ranking(Generic[Found]):
    """Holds a bounded number of passages. When it is full, those with the fewest of the words go."""

    def __init__(self, query: Query, gate: Gate) -> None:
        self.least_stems = 1
        self._query = query
        self._gate = gate
        self._candidates: list[_Candidate[Found]] = []
        self._characters = 0

    def add(self, found: Found, place: tuple[str, int], stems: int, passage: Window) -> None:
        if stems < self.least_stems:
            return
        self._candidates.append(_Candidate(found, place, stems, passage, passage.core))
        self._characters += len(passage.text)
        if len(self._candidates) > _MOST_CANDIDATES or self._characters > _MOST_CHARACTERS:
            self._candidates.sort(key=lambda it: -it.stems)
            del self._candidates[len(self._candidates) // 2 :]
            self.least_stems = self._candidates[-1].stems + 1
            self._characters = sum(len(it.passage.text) for it in self._candidates)

    def best(self, count: int) -> list[tuple[Found, Window, SafeText]]:
        """Return the best passages, each with its text as the gate has left it. They are ranked by that text."""
        ranked: list[_Candidate[Found]] = []
        for _ in range(_MOST_ROUNDS):
            ranked = self._ranked(count)
            if not self._gate_all(ranked):
                break
        else:
            ranked = [it for it in self._ranked(count) if it.is_gated]
        return [(it.found, it.passage, SafeText(it.text)) for it in ranked]

    def _gate_all(self, ranked: Sequence[_Candidate[Found]]) -> bool:
        """Pass these and their neighbours through the gate, and return whether that has hidden anything."""
        places = {place for it in ranked for place in (it.place, *_around(it.place))}
        is_changed = False
        for candidate in self._candidates:
            if candidate.place in places and not candidate.is_gated:
                candidate.text = candidate.passage.gated(self._gate)
                candidate.is_gated = True
                is_changed |= candidate.text != candidate.passage.core
        return is_changed

    def _ranked(self, count: int) -> list[_Candidate[Found]]:
        texts = {it.place: with_spaces(searchable(it.text)) for it in self._candidates}
        rows = [
            (texts[it.place], " ".join(texts.get(place, _STAND_IN) for place in _around(it.place)))
            for it in self._candidates
        ]
        return [self._candidates[number] for number in rank(rows, self._query)[:count]]


def rank(passages: Sequence[tuple[str, str]], query: Query) -> list[int]:
    """Return the indexes of those that have a term, the best first. Each is a text, and what stands around it.

    Both have been made searchable, and have been given spaces.
    """
    if not (passages and query.terms):
        return []
    rows = [(number, *texts) for number, texts in enumerate(passages)]
    # Terms hold no quotes, so each is a phrase and never an operator.
    any_term = " OR ".join(f'"{term}"' for term in query.terms)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(
            "CREATE VIRTUAL TABLE passages USING fts5(own, around, tokenize='porter unicode61', content='')"
        )
        database.executemany("INSERT INTO passages (rowid, own, around) VALUES (?, ?, ?)", rows)
        with_a_term = {
            number for (number,) in database.execute("SELECT rowid FROM passages(?)", [f"own: ({any_term})"])
        }
        by_rank = database.execute("SELECT rowid FROM passages(?) ORDER BY rank", [any_term])
        return [number for (number,) in by_rank if number in with_a_term]


def _around(place: tuple[str, int]) -> list[tuple[str, int]]:
    conversation, number = place
    return [(conversation, number + step) for step in range(-_NEIGHBOURS, _NEIGHBOURS + 1) if step]
