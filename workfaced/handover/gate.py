"""The one gate to a model.

Text that has passed it is `SafeText`. Whatever builds or sends a message sanitizes each piece that is not, so to forget
the gate costs a label of our own, and never lets an imitation through.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from workfaced.notes.curated import EMPHASIS, Curated
from workfaced.notes.damage import masked_lines
from workfaced.notes.mark import defuse
from workfaced.notes.redaction import without_redacted
from workfaced.notes.secrets import masked

OMITTED = "[omitted by the owner]"
_SHORT = 2000


class SafeText(str):
    """The marks and labels in it are real."""


def sanitize(text: str, choices: Iterable[Curated] = ()) -> SafeText:
    """Take the words of omitted lines, credentials and imitations out of `text`. The number of lines stays."""
    if isinstance(text, SafeText):
        return text
    for curated in choices:
        text = without_redacted(text, curated.choices.redacted)
        for words in sorted(curated.echoed_in(text), key=len, reverse=True):
            text = _without(words, text)
    return (_cleaned if len(text) < _SHORT else _cleaned.__wrapped__)(text)


@lru_cache(maxsize=64)
def _cleaned(text: str) -> SafeText:
    return SafeText(defuse(masked(text)))


def excerpt(curated: Curated, lines: Iterable[int]) -> SafeText:
    """Return lines of the notes themselves. Omissions go by place and not by words, so that the rest stays verbatim."""
    texts = masked_lines(curated.notes)
    return SafeText(defuse("\n".join(texts[index] for index in curated.visible(lines))))


def _without(words: str, text: str) -> str:
    # Folding the text, as the comparison does, may turn one character into several.
    text = unicodedata.normalize("NFC", text)
    folded = [(index, letter) for index, character in enumerate(text) for letter in character.casefold()]
    pattern = f"{EMPHASIS}*".join(rf"\s(?:\s|{EMPHASIS})*" if letter == " " else re.escape(letter) for letter in words)
    for found in reversed(list(re.finditer(pattern, "".join(letter for _, letter in folded)))):
        start = folded[found.start()][0]
        end = folded[found.end() - 1][0] + 1
        text = text[:start] + OMITTED + "\n" * text.count("\n", start, end) + text[end:]
    return text
