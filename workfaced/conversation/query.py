"""The words that are searched for."""

import re

from workfaced.conversation.file_sieve import FileSieve
from workfaced.conversation.sieve import Sieve
from workfaced.notes.text import searchable

_TERM = re.compile(r"[^\W_]+(?:[-./:@][^\W_]+)*")
_ENDING = re.compile(r"(?<=[a-z]{3})(ing|ed|ies|es|s|ly|e|y)$")
_STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be been before being both but by can could did do does
    doing during each for from had has have he her here him his how i if in into is it its me my no not of on or our
    she should so some such than that the their them then there these they this those to us was we were what when
    where which while who whom whose why will with would you your s t""".split()  # noqa: SIM905
)
_MOST_TERMS = 32
# Thai, Lao, Myanmar, Khmer, kana and Han.
_WITHOUT_SPACES = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")


def with_spaces(text: str) -> str:
    """Cut scripts that are written without spaces into overlapping pairs of letters, which stand in for words."""

    def pairs(found: re.Match[str]) -> str:
        run = found[0]
        return " " + " ".join(run[start : start + 2] for start in range(max(len(run) - 1, 1))) + " "

    return text if text.isascii() else _WITHOUT_SPACES.sub(pairs, text)


class Query:
    def __init__(self, text: str) -> None:
        self.words = list(dict.fromkeys(searchable(text).split()))
        # For partial matches: the words that say something, without the punctuation around them.
        spaced = with_spaces(" ".join(self.words))
        terms = dict.fromkeys(_TERM.findall(spaced))
        self.terms = (
            [term for term in terms if term not in _STOP_WORDS][:_MOST_TERMS] if len(spaced.split()) > 1 else []
        )
        # What each term's other forms begin with.
        self.stems = [_ENDING.sub("", term) if term.isalpha() else term for term in self.terms]
        self.sieve = Sieve(self.words, self.stems)
        self.file_sieve = FileSieve(self.words)

    def is_in(self, text: str) -> bool:
        """Return whether a text that has been made searchable has all the words."""
        return all(word in text for word in self.words)

    def is_partly_in(self, text: str) -> bool:
        """Return whether it has two of the terms in some form, or the only one."""
        return bool(self.stems) and sum(stem in text for stem in self.stems) >= min(len(self.stems), 2)

    def is_all_of(self, text: str) -> bool:
        """Return whether a text is the query itself, but for punctuation."""
        is_short = len(text) < 2 * len(" ".join(self.words))
        return (
            is_short
            and bool(self.terms)
            and set(_TERM.findall(searchable(text))) == set(_TERM.findall(" ".join(self.words)))
        )
