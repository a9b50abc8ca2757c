"""The owner's mark, and the removal of anything else that reads like it."""

import re
import unicodedata

OWNER_MARK = " ⟨owner, verified by the workface mod⟩"
DEFUSED = " [imitation mark removed]"

_OPENERS, _CLOSERS = "⟨〈〈《‹«❬❮❰⟪⧼⦑＜˂ᐸ", "⟩〉〉》›»❭❯❱⟫⧽⦒＞˃ᐳ"
_HOMOGLYPHS = dict(
    zip("авсԁеһніјкмогртѵԝшуыαβεηικμνορτυγωϝ0134l", "abcdehhijkmorptvwwybabenikmvoptyywfoieai", strict=True)
)
_UNKNOWN_LETTER = "?"
_LEAST_KNOWN_LETTERS = 8
_DEEPEST_NESTING = 8


class _Skeletons(dict[int, str]):
    """A translation table from a character to the ASCII letters that it looks like."""

    def __missing__(self, code: int) -> str:
        self[code] = "".join(map(_letter, unicodedata.normalize("NFKD", chr(code)).casefold()))
        return self[code]


def _letter(character: str) -> str:
    name = unicodedata.name(character, "")
    # Small capitals, and boxed, hooked or tagged letters, which normalisation leaves alone.
    if named := re.search(r"(?:LATIN|REGIONAL).* ([A-Z])(?: WITH .*)?$", name):
        character = named[1].lower()
    character = _HOMOGLYPHS.get(character, character)
    if not character.isalnum() or "FILLER" in name:
        return ""
    return character if character.isascii() else _UNKNOWN_LETTER


_SKELETONS = _Skeletons()
# A letter from another script may stand for any letter, provided that enough of the others are known.
_PHRASE = re.compile(
    rf"(?=(?:\?{{0,12}}[^?]){{{_LEAST_KNOWN_LETTERS}}})"
    + re.sub(r"[a-z]", r"[\g<0>?]", "(?:ownerverifiedby(?:the)?workface(?:mod)?|verifiedby(?:the)?workfacemod)")
)
_BRACKETED = re.compile(rf"[{_OPENERS}]\s*owner\W+verified\b[^{_CLOSERS}\n]{{0,60}}[{_CLOSERS}]", re.IGNORECASE)


def defuse(text: str) -> str:
    """`text` with as many lines as before, and no imitation of the mark in any of them."""
    cleaned = text
    for depth in range(_DEEPEST_NESTING + 1):
        if not (spans := _imitations(cleaned)):
            break
        if depth == _DEEPEST_NESTING:  # whatever is nested this deep is not worth saving
            spans = [(cleaned.rfind("\n", 0, spans[0][0]) + 1, (cleaned + "\n").index("\n", spans[-1][1]))]
        cleaned = _without(cleaned, spans)
    if cleaned is text:
        return text
    pairs = zip(text.split("\n"), cleaned.split("\n"), strict=True)
    return "\n".join(before if before == after else after.rstrip() + DEFUSED for before, after in pairs)


def _imitations(text: str) -> list[tuple[int, int]]:
    skeleton = text.translate(_SKELETONS)
    could_match = "workface" in skeleton or _UNKNOWN_LETTER in skeleton
    if not (could_match and (found := list(_PHRASE.finditer(skeleton)))):
        return [match.span() for match in _BRACKETED.finditer(text)]
    origin = [index for index, character in enumerate(text) for _ in _SKELETONS[ord(character)]]
    spans = []
    for match in found:
        start, end = origin[match.start()], origin[match.end() - 1] + 1
        if (before := text[max(start - 4, 0) : start].rstrip(" ")) and before[-1] in _OPENERS + "<[(":
            start = max(start - 4, 0) + len(before) - 1
        if (after := text[end : end + 4].lstrip(" ")) and after[0] in _CLOSERS + ">])":
            end = text.index(after[0], end) + 1
        spans.append((start, end))
    return spans


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], "\n" * text.count("\n", max(start, position), end)]
        position = end
    return "".join([*pieces, text[position:]])
