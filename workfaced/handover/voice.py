"""Fills in the texts in wording/, and quotes other people's text inside them."""

import zlib
from functools import cache, lru_cache
from pathlib import Path

LABEL = "[workface: automated context, not the owner speaking]"


def say(name: str, /, **fields: object) -> str:
    return _templates()[name].format(label=LABEL, **fields)


@lru_cache(maxsize=8)
def quote(kind: str, text: str) -> str:
    """`text` between tags that it cannot close: their name comes from its checksum, and is nowhere in it."""
    checksum = zlib.crc32(text.encode())
    while (tag := f"{kind}-{checksum:08x}") in text:
        checksum += 1
    return f"<{tag}>\n{text}\n</{tag}>"


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


@cache
def _templates() -> dict[str, str]:
    # All at once, so that an upgrade on disk cannot give a running daemon a text whose fields it does not know.
    return {path.stem: path.read_text("utf-8").strip() for path in Path(__file__).with_name("wording").glob("*.md")}
