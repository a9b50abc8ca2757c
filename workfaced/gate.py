"""The one gate to a model.

It finds every hidden stretch in a text as that was written, and only then replaces them. So no step can change the
words that another is looking for. `gather/visibility.py` decides what a gate hides.
"""

import math
import re
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

from msgspec import Struct

from workfaced.notes.curated import Curated, curate
from workfaced.notes.damage import masked_lines
from workfaced.notes.document import Notes
from workfaced.notes.folding import Stretch
from workfaced.notes.mark import defuse, find_imitations
from workfaced.notes.memo import derived
from workfaced.notes.redaction import REDACTED, Fingerprint, find_redacted, notes_without_redacted
from workfaced.notes.secrets import MASK, credentials
from workfaced.safe_text import SafeText

OMITTED = "[omitted by the owner]"
UNCHECKED = "[not quoted: there was no time to check it for hidden text]"

_TOKEN = "[token]"
# Where hidden stretches overlap, the first of these that applies stands for them all.
_SIGNS = (OMITTED, REDACTED, MASK, _TOKEN)
# Longer than a large private key.
_LEAST_MARGIN = 8000
_SHORT = 2000


class Gate:
    """Hides the lines that any of `curated` omits, redacted text, credentials, and imitations of our marks."""

    def __init__(
        self,
        curated: Sequence[Curated] = (),
        redacted: tuple[Fingerprint, ...] = (),
        tokens: Collection[str] = (),
        seconds: float = math.inf,
    ) -> None:
        """`tokens` are sessions' update tokens. `seconds` is how long it may spend on quotations, all together."""
        self._curated = [it for it in curated if it.omissions]
        self.redacted = redacted
        self._tokens = tokens
        self._seconds_left = seconds

    @cached_property
    def margin(self) -> int:
        """Return how far beyond a part of a text a hidden stretch may reach. It may have been wrapped or indented."""
        lengths = [it.length for it in self.redacted] + [it.echoes.longest for it in self._curated]
        return max(_LEAST_MARGIN, 2 * max(lengths, default=0))

    @property
    def omitted_lines(self) -> tuple[str, ...]:
        return tuple(line for it in self._curated for line in it.echoes.lines)

    def clean(self, text: str, start: int = 0, end: int | None = None) -> SafeText:
        """Return a text, or a part of it, as a model may see it. The number of lines stays."""
        if isinstance(text, SafeText) and not start and end is None:
            return text
        return self._part(text, start, end, on_suspicion=False)

    def clean_quotation(self, text: str, start: int = 0, end: int | None = None) -> SafeText:
        """Do the same for a conversation's text, in which whatever only may be a credential is masked too."""
        if self._seconds_left <= 0:
            return SafeText(UNCHECKED)
        started = time.monotonic()
        cleaned = self._part(text, start, end, on_suspicion=True)
        self._seconds_left -= time.monotonic() - started
        return cleaned

    def visible_lines(self, version: Notes) -> dict[int, str]:
        """Return, by index, the lines of any version or archive chunk that are omitted neither there nor now."""
        version = notes_without_redacted(version, self.redacted)
        lines = dict(enumerate(masked_lines(version)[: version.line_count]))
        for present in self._curated:
            omitted = curate(version, present.choices).omitted
            kept = (it for it in lines if it not in omitted and version.folded[it] not in present.omitted_text)
            lines = {index: lines[index] for index in kept}
        return lines

    def _part(self, text: str, start: int, end: int | None, on_suspicion: bool) -> SafeText:
        offset = max(start - self.margin, 0) if start else 0
        end = len(text) if end is None else min(end, len(text))
        original = _Part(text[offset : end + self.margin], start - offset, end - offset)
        part = original.replacing(self._hidden_in(original.text, on_suspicion))
        # An omission is stored with a sign in place of redacted text, and only now does this text read the same.
        if part is not original and self.redacted:
            part = part.replacing(self._omitted_in(part.text))
        return SafeText(defuse(part.with_whole_imitations()))

    def _hidden_in(self, text: str, on_suspicion: bool) -> Iterator[tuple[Stretch, str]]:
        yield from self._omitted_in(text)
        yield from ((stretch, REDACTED) for stretch in find_redacted(text, self.redacted))
        yield from (((it.start, it.end), MASK) for it in credentials(text, on_suspicion))
        for word in re.finditer("[0-9a-f]{8,}", text) if self._tokens and on_suspicion else ():
            if any(token in word[0] for token in self._tokens):
                yield word.span(), _TOKEN

    def _omitted_in(self, text: str) -> Iterator[tuple[Stretch, str]]:
        return ((stretch, OMITTED) for it in self._curated for stretch, _ in it.echoes.find(text))


# For text that the owner means the model to have whatever is omitted, such as an owner note.
NO_OMISSIONS = Gate()


def as_safe(text: str) -> SafeText:
    """Return our own wording, or what has passed a gate and been joined or indented since, as SafeText.

    It still masks credentials and removes imitations, so to forget the gate costs a label of ours and lets neither in.
    """
    if isinstance(text, SafeText):
        return text
    return _short_as_safe(text) if len(text) < _SHORT else NO_OMISSIONS.clean(text)


_short_as_safe = lru_cache(maxsize=64)(NO_OMISSIONS.clean)


@derived
def gate_of(curated: Curated) -> Gate:
    """Return the gate for what is said about one tranche."""
    return Gate([curated], curated.choices.redacted)


def excerpt(curated: Curated, lines: Iterable[int]) -> SafeText:
    """Return lines of the notes themselves. Omissions go by place and not by words, so that the rest stays verbatim."""
    texts = masked_lines(curated.notes)
    return SafeText(defuse("\n".join(texts[index] for index in curated.visible(lines))))


class _Part(Struct, frozen=True):
    """The stretch of a text that is wanted, in what stands around it."""

    text: str
    start: int
    end: int

    def replacing(self, hidden: Iterable[tuple[Stretch, str]]) -> "_Part":
        """Put a sign in place of each stretch. One that straddles an edge comes to stand inside."""
        found = _merged(hidden)
        if not found:
            return self
        pieces = []
        position = 0
        start = self.start
        end = self.end
        for (first, last), word in found:
            sign = word + "\n" * self.text.count("\n", first, last)
            pieces += [self.text[position:first], sign]
            position = last
            if last <= self.start:
                start += len(sign) - (last - first)
            elif first < self.start:
                start -= self.start - first
            if first < self.end:
                end += len(sign) - (min(last, self.end) - first)
        return _Part("".join([*pieces, self.text[position:]]), start, end)

    def with_whole_imitations(self) -> str:
        """Return the wanted stretch, widened to take in an imitation at an edge, or two parts could make up one."""
        start = self.start
        end = self.end
        for first, last in find_imitations(self.text) if (start, end) != (0, len(self.text)) else ():
            start = first if first < start < last else start
            end = last if first < end < last else end
        return self.text[start:end]


def _merged(hidden: Iterable[tuple[Stretch, str]]) -> list[tuple[Stretch, str]]:
    joined: list[tuple[Stretch, str]] = []
    for (start, end), sign in sorted(hidden):
        if joined and start < joined[-1][0][1]:
            (first, last), earlier_sign = joined[-1]
            joined[-1] = (first, max(last, end)), min(earlier_sign, sign, key=_SIGNS.index)
        else:
            joined.append(((start, end), sign))
    return joined
