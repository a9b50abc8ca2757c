"""The words that are searched for, and a quick look at whether raw JSON may hold them."""

import re

from workfaced.notes.text import MARKUP, searchable

_ASCII_RUN = re.compile("[a-z0-9]+")
_TERM = re.compile(r"[^\W_]+(?:[-./:@][^\W_]+)*")
_ENDING = re.compile(r"(?<=[a-z]{3})(ing|ed|ies|es|s|ly|e|y)$")
# To lower case; and a NUL for the first byte of any character but a dash, a quote, an arrow or the like.
_PLAIN = bytes(0 if code >= 0xC0 and code != 0xE2 else code for code in bytes(range(256)).lower())
_DROPPED = MARKUP.encode()
# These two are as they read once their backslashes and brackets have been dropped.
_ESCAPED_COLOUR = re.compile(rb"u001b[0-9;?]*[a-z]")
_ESCAPED_LETTER = re.compile(rb"\\u(?!00[0-7]|2[01])", re.IGNORECASE)
_ESCAPE = re.compile(rb"\\u")  # quicker than `in`, where there are many backslashes
_NUMBER = re.compile("[0-9]{3,}")
# What may stand between two digits that read as neighbours: markup, and colour codes.
_UNREAD = rb"(?:\\u001[bB]\[[0-9;?]*[A-Za-z]|[%s])*" % re.escape(_DROPPED)
_FULL_WIDTH_FIRST_BYTE = 0xEF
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
        self._word_runs = [run.encode() for run in _ASCII_RUN.findall(" ".join(self.words))]
        self._stem_runs = [max(_ASCII_RUN.findall(stem), key=len).encode() for stem in self.stems if stem.isascii()]
        self._is_ascii = all(map(str.isascii, self.words))
        # Digits have no case, so a number rules a row out in one pass. Error codes and ids mostly have one.
        number = max(_NUMBER.findall(" ".join(self.words)), key=len, default="")
        self._number = re.compile(_UNREAD.join(digit.encode() for digit in number))

    def is_in(self, text: str) -> bool:
        """Return whether a text that has been made searchable has all the words."""
        return all(word in text for word in self.words)

    def may_be_in(self, data: bytes, least_stems: int = 0) -> bool:
        """Return False only if text or JSON lacks one of the words and, if a number is given, that many stems."""
        if not (least_stems or self._number.search(data) or _FULL_WIDTH_FIRST_BYTE in data):
            return False
        plain = data.translate(_PLAIN, _DROPPED)
        has_escapes = b"\\" in data and bool(_ESCAPE.search(data))  # notes seldom have a backslash at all
        if has_escapes and b"u001b" in plain:
            plain += _ESCAPED_COLOUR.sub(b"", plain)
        if self._is_ascii and all(map(plain.__contains__, self._word_runs)):
            return True
        if least_stems and sum(map(plain.__contains__, self._stem_runs)) >= least_stems:
            return True
        # It may hold letters that read as others, such as ü, ß or full-width ones.
        is_plain = 0 not in plain and not (has_escapes and _ESCAPED_LETTER.search(data))
        return not is_plain or (not self._is_ascii and all(map(plain.__contains__, self._word_runs)))
