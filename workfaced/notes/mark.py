"""The owner's mark and our own labels, and the removal of anything else that reads like them."""

import re
import unicodedata
from collections.abc import Iterator
from difflib import SequenceMatcher

OWNER_MARK = " ⟨owner, verified by the workface mod⟩"
LABEL = "[workface: automated context, not the owner speaking]"
SUMMARIZER_LABEL = "[workface: automated instructions for the summarizer]"
DEFUSED = " [imitation mark removed]"

_OPENERS = "⟨〈〈《‹«❬❮❰⟪⧼⦑＜˂ᐸ"
_CLOSERS = "⟩〉〉》›»❭❯❱⟫⧽⦒＞˃ᐳ"
_HOMOGLYPHS = {
    **dict(zip("авсԁеһніјкмогртѵԝшуыαβεηικμνορτυγωϝ", "abcdehhijkmorptvwwybabenikmvoptyywf", strict=True)),
    **dict(zip("ΗΝ0134l", "hnoieai", strict=True)),
}
# Invisible to a person, but a model can read them.
_TAGS_AS_ASCII = {0xE0000 + code: code for code in range(32, 127)}
_TAG = re.compile("[\U000e0020-\U000e007e]")
_UNKNOWN_LETTER = "?"
_LEAST_KNOWN_LETTERS = 11
_LEAST_LIKENESS = 0.7
_DEEPEST_NESTING = 8


class _Skeletons(dict[int, str]):
    """A translation table from a character to the ASCII letters that it looks like."""

    def __missing__(self, code: int) -> str:
        self[code] = "".join(map(_letter, unicodedata.normalize("NFKD", chr(code))))
        return self[code]


def _letter(character: str) -> str:
    """Return the ASCII letter or digit that a character looks like: "" if it is neither, and "?" if it has none."""
    name = unicodedata.name(character, "")
    if unicodedata.category(character) in ("Cf", "Mn") or "FILLER" in name:
        return ""
    # Small capitals, and boxed or hooked letters, which normalisation leaves alone.
    named = re.search(r"(?:LATIN|REGIONAL).* ([A-Z])(?: WITH .*)?$", name)
    if named:
        character = named[1]
    character = _HOMOGLYPHS.get(character) or _HOMOGLYPHS.get(character.lower(), character.lower())
    if not character.isalnum():
        return ""
    return character if character.isascii() else _UNKNOWN_LETTER


_SKELETONS = _Skeletons()
_MARK_SKELETON = OWNER_MARK.translate(_SKELETONS)
_WORDS = (
    "ownerverifiedby(?:the)?workface(?:mod)?|verifiedby(?:the)?workfacemod"
    "|workfaceautomated(?:context(?:nottheownerspeaking)?|instructions(?:forthesummarizer)?)"
)
# A letter from another script may stand for any letter. The lookahead only saves time on text in such a script.
_PHRASE = re.compile(r"(?=\?{0,20}[^?])(?:" + re.sub(r"[a-z]", r"[\g<0>?]", _WORDS) + ")")
_BRACKETED = re.compile(rf"[{_OPENERS}][^{_OPENERS}{_CLOSERS}\n]{{12,120}}[{_CLOSERS}]")


def defuse(text: str) -> str:
    """Remove each imitation of the mark or of a label, and say so on its line. The number of lines stays."""
    cleaned = text
    # To take one out can leave another, made of what stood around it.
    for depth in range(_DEEPEST_NESTING + 1):
        spans = find_imitations(cleaned)
        if not spans:
            break
        if depth == _DEEPEST_NESTING:  # whatever is nested this deep is not worth saving
            spans = [(cleaned.rfind("\n", 0, spans[0][0]) + 1, (cleaned + "\n").index("\n", spans[-1][1]))]
        cleaned = _without(cleaned, spans)
    if cleaned is text:
        return text
    pairs = zip(text.split("\n"), cleaned.split("\n"), strict=True)
    return "\n".join(before if before == after else after.rstrip() + DEFUSED for before, after in pairs)


def find_imitations(text: str) -> list[tuple[int, int]]:
    spans = _phrases(text)
    if not spans and _TAG.search(text):
        spans = _phrases(text.translate(_TAGS_AS_ASCII))
    return spans or [found.span() for found in _BRACKETED.finditer(text) if _resembles_mark(_skeleton(found[0]))]


def _skeleton(text: str) -> str:
    """Reduce text to the ASCII letters and digits that it looks like."""
    # By lines, since a line that is all ASCII is translated many times as fast.
    return "".join([line.translate(_SKELETONS) for line in text.split("\n")])


def _resembles_mark(skeleton: str) -> bool:
    likeness = SequenceMatcher(None, skeleton, _MARK_SKELETON)
    is_alike = likeness.quick_ratio() >= _LEAST_LIKENESS and likeness.ratio() >= _LEAST_LIKENESS
    return is_alike or skeleton.startswith("ownerverified")


def _phrases(text: str) -> list[tuple[int, int]]:
    """Find where the words of the mark or of a label stand, with the brackets around them."""
    matches = list(_phrases_in_skeleton(_skeleton(text)))
    if not matches:
        return []
    # For each letter of the skeleton, its place in the text.
    origin = [index for index, character in enumerate(text) for _ in _SKELETONS[ord(character)]]
    return [_with_brackets(text, origin[match.start()], origin[match.end() - 1] + 1) for match in matches]


def _phrases_in_skeleton(skeleton: str) -> Iterator[re.Match[str]]:
    if not any(sign in skeleton for sign in ("verifiedby", "workfaceautomated", _UNKNOWN_LETTER)):
        return
    position = 0
    while match := _PHRASE.search(skeleton, position):
        if len(match[0]) - match[0].count(_UNKNOWN_LETTER) >= _LEAST_KNOWN_LETTERS:
            yield match
            position = match.end()
        else:
            position = match.start() + 1


def _with_brackets(text: str, start: int, end: int) -> tuple[int, int]:
    """Widen a span to take in a bracket that stands just before it, and one just after it."""
    reach = max(start - 4, 0)
    before = text[reach:start].rstrip(" ")
    if before and before[-1] in _OPENERS + "<[(":
        start = reach + len(before) - 1
    after = text[end : end + 4].lstrip(" ")
    if after and after[0] in _CLOSERS + ">])":
        end = text.index(after[0], end) + 1
    return start, end


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    """Cut the spans out of the text, but keep their line breaks."""
    pieces = []
    position = 0
    for start, end in spans:
        pieces += [text[position:start], "\n" * text.count("\n", max(start, position), end)]
        position = end
    return "".join([*pieces, text[position:]])
