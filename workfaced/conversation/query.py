"""The words that are searched for."""

import re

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
_MOST_TERMS = 24


class Query:
    def __init__(self, text: str) -> None:
        self.words = list(dict.fromkeys(searchable(text).split()))
        # For partial matches: the words that say something, without the punctuation around them.
        terms = dict.fromkeys(term for word in self.words for term in _TERM.findall(word))
        self.terms = [term for term in terms if term not in _STOP_WORDS][:_MOST_TERMS] if len(self.words) > 1 else []
        # What each term's other forms begin with.
        self.stems = [_ENDING.sub("", term) if term.isalpha() else term for term in self.terms]
        self.sieve = Sieve(self.words, self.stems)

    def is_in(self, text: str) -> bool:
        """Return whether a text that has been made searchable has all the words."""
        return all(word in text for word in self.words)
