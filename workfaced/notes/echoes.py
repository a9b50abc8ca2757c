"""Finds the words of omitted lines where they are repeated: in a conversation, a brief or a commit's subject."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache

from workfaced.notes.document import DATE
from workfaced.notes.folding import FoldedText, Stretch
from workfaced.notes.redaction import REDACTED
from workfaced.notes.secrets import MASK, masked

_DECORATION = re.compile(
    rf"^(?:[-*+>]|\d+[.)]|#+)? ?(?:\[[ xX]\] )?(?:owner )?(?:{DATE}(?: \d\d:\d\d)?(?::| [—–-])? )?"
)
# What may come and go when a line is repeated: emphasis, escapes and the style of quotes.
_IGNORED = "`*_\\\"'“”‘’"
_SHORTEST_TELLING_TEXT = 8
# Or an omitted "password: …" would be found in every other password that has been masked.
_SHORTEST_BESIDE_A_MASK = 16


class Echoes:
    """Its cost grows with the text that is searched, and hardly with the number of lines."""

    def __init__(self, lines: Mapping[str, int | None], spared: str = "") -> None:
        """`lines` maps each line to its index in the notes, if it is there. None that `spared` holds is looked for."""
        spared = _folded(spared)
        self._indexes = {words: index for line, index in lines.items() for words in _forms(line) if words not in spared}
        self.lines = [line for line in lines if not self._indexes.keys().isdisjoint(_forms(line))]
        # A line's first and last words may run into their neighbours. Those between them must be in the text.
        self._by_inner_word = defaultdict[str, list[tuple[str, list[str]]]](list)
        for words in self._indexes:
            inner = words.split()[1:-1]
            self._by_inner_word[max(inner, key=len, default="")].append((words, inner))
        self.longest = max(map(len, self._indexes), default=0)

    def find(self, text: str) -> Iterator[tuple[Stretch, int | None]]:
        """Yield each stretch of the text that repeats a line, with that line's index."""
        if not self._indexes:
            return
        folded = FoldedText(text, _comparable)
        present = {"", *folded.words}
        for word in self._by_inner_word.keys() & present:
            for words, inner in self._by_inner_word[word]:
                if present.issuperset(inner):
                    yield from ((stretch, self._indexes[words]) for stretch in folded.find(words))


@lru_cache(maxsize=2048)
def _forms(line: str) -> frozenset[str]:
    """Return a line's words as they were written, and as a model may have been shown them."""
    words = _DECORATION.sub("", line)
    shown = {words, masked(words), masked(words, on_suspicion=True)}
    shown |= {form.replace(REDACTED, MASK) for form in shown}
    return frozenset(_folded(form).rstrip(". ") for form in shown if _is_telling(form))


def _is_telling(words: str) -> bool:
    rest = words.replace(MASK, "").replace(REDACTED, "")
    return len(_folded(rest).rstrip(". ")) >= (_SHORTEST_TELLING_TEXT if rest == words else _SHORTEST_BESIDE_A_MASK)


def _folded(text: str) -> str:
    return FoldedText(text, _comparable).text


def _comparable(text: str) -> str:
    text = unicodedata.normalize("NFD", text.casefold())
    for sign in _IGNORED:
        text = text.replace(sign, "")
    return text
