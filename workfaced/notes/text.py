"""Small things that every layer does to text."""

import re
import time
import unicodedata
from datetime import datetime

MARKUP = "*_`~\\[]"
COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_ACCENT = re.compile("[\u0300-\u036f]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def fold(text: str) -> str:
    """Return the form in which two lines are compared: one Unicode form, and single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def as_read(text: str) -> str:
    """Return the form in which words are looked for: without markup, case or Unicode form."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    for sign in MARKUP:
        text = text.replace(sign, "")
    return text


def searchable(text: str) -> str:
    """Return the form in which `search` compares words: as they are read, and without accents."""
    text = as_read(text)
    return text if text.isascii() else unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))


def has_question_mark(text: str) -> bool:
    return any(sign in text for sign in "?？؟")


def printable(text: str) -> str:
    """Replace whatever a terminal would obey with a visible sign."""
    return _UNPRINTABLE.sub(lambda found: chr(0x2400 + ord(found[0])) if found[0] < " " else "\ufffd", text)


def utf16_len(text: str) -> int:
    """Return the length in UTF-16 units, which is how hosts measure."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def utf16_prefix(text: str, limit: int) -> str:
    """Return as much of `text` as fits in `limit` UTF-16 units, and never half a character."""
    start = text[: max(limit, 0)]
    encoded = start.encode("utf-16-le")
    return start if len(encoded) == 2 * len(start) else encoded[: 2 * limit].decode("utf-16-le", errors="ignore")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def stamp(seconds: float, layout: str = "%Y-%m-%d %H:%M") -> str:
    """Format a time in the zone that TZ names now. The daemon sets that for each request."""
    time.tzset()
    return datetime.fromtimestamp(seconds).strftime(layout)


def ago(seconds: float) -> str:
    return "just now" if seconds < 60 else f"{age(seconds)} ago"


def how_old(seconds: float) -> str:
    return "just now" if seconds < 60 else f"{age(seconds)} old"


def age(seconds: float) -> str:
    minutes = max(int(seconds), 0) // 60
    if minutes < 60:
        return f"{minutes}m"
    return f"{minutes // 60}h" if minutes < 24 * 60 else f"{minutes // (24 * 60)}d"


def listed(names: list[str]) -> str:
    """Join the first dozen names with commas."""
    return ", ".join(names[:12]) + (", …" if len(names) > 12 else "")
