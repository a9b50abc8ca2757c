"""Cuts text to fit a person's screen. Text for a model is cut only once it is SafeText."""

from workfaced.notes.text import utf16_len, utf16_prefix


def clip(text: str, limit: int) -> str:
    return text if utf16_len(text) <= limit else utf16_prefix(text, limit - 1) + "…"
