"""Fills in the texts in wording/, and quotes other people's text inside them."""

import zlib
from functools import cache, lru_cache
from pathlib import Path

from workfaced.gate import as_safe
from workfaced.notes.mark import LABEL, SUMMARIZER_LABEL
from workfaced.safe_text import SafeText


def render(name: str, /, **fields: str | int) -> SafeText:
    """Fill in the text of wording/NAME.md. Each field is made safe."""
    safe = {key: as_safe(value) if isinstance(value, str) else value for key, value in fields.items()}
    return SafeText(_templates()[name].format(label=LABEL, summarizer_label=SUMMARIZER_LABEL, **safe))


@lru_cache(maxsize=8, typed=True)
def quote(kind: str, text: SafeText) -> SafeText:
    """Put `text` between tags that it cannot close: their name comes from its checksum, and is nowhere in it."""
    checksum = zlib.crc32(text.encode())
    while f"{kind}-{checksum:08x}" in text:
        checksum += 1
    tag = f"{kind}-{checksum:08x}"
    return SafeText(f"<{tag}>\n{text}\n</{tag}>")


def paragraphs(*texts: str, between: str = "\n\n") -> SafeText:
    """Join the texts that are not empty."""
    safe = [as_safe(text) for text in texts if text]
    return safe[0] if len(safe) == 1 else SafeText(between.join(safe))


@cache
def _templates() -> dict[str, str]:
    # All at once, so that an upgrade on disk cannot give a running daemon a text whose fields it does not know.
    return {path.stem: path.read_text("utf-8").strip() for path in Path(__file__).with_name("wording").glob("*.md")}
