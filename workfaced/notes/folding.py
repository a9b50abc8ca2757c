"""Finds words in a text however it is spaced or wrapped, in time that grows only with the text's length."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

# A start and an end.
Stretch = tuple[int, int]


class FoldedText:
    """A text with single spaces, and in some `form`, that knows where each of its characters came from.

    The form must treat each character on its own, and must neither make nor remove whitespace.
    """

    def __init__(self, original: str, form: Callable[[str], str] = str) -> None:
        self._original = original
        self._form = form
        self.words = form(original).split()

    @cached_property
    def text(self) -> str:
        return " ".join(self.words)

    def find(self, wanted: str) -> Iterator[Stretch]:
        """Yield each stretch of the original that folds to `wanted`."""
        start = self.text.find(wanted) if wanted else -1
        while start >= 0:
            end = start + len(wanted)
            yield self._origins[start], self._origins[end - 1] + 1
            start = self.text.find(wanted, end)

    @cached_property
    def _origins(self) -> list[int]:
        origins: list[int] = []
        for word in re.finditer(r"\S+", self._original):
            length = len(self._form(word[0]))
            if not length:
                continue
            if length == len(word[0]) and word[0].isascii():
                origins += range(*word.span())
            else:
                for position, character in enumerate(word[0], word.start()):
                    origins += [position] * len(self._form(character))
            origins.append(word.end())  # for the space that follows
        return origins
