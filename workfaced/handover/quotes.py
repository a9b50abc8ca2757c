"""Messages from a conversation, as a hand-over quotes them."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from workfaced.handover.gate import sanitize
from workfaced.handover.templates import quote
from workfaced.notes.curated import Curated
from workfaced.notes.redaction import without_redacted
from workfaced.notes.secrets import masked
from workfaced.notes.text import utf16_len, utf16_prefix

PLACEHOLDER = "[The conversation was quoted here. We keep no copy of that.]"
# A message's own line that would read as the start of another.
_SPEAKER = re.compile(r"(?i)(?<=[\r\n])(?=\W{0,4}(owner|agent)\])")
_CUT = " […cut…] "
_SHORTEST_PIECE, _MARGIN = 120, 600


class Utterance(Struct, frozen=True):
    speaker: Literal["owner", "agent", "tool"]
    text: str
    time: float
    # Whether the host keeps it across a compaction.
    is_kept: bool = False


def quoted(newest_first: Iterable[Utterance], curated: Curated, room: int) -> str:
    """As many as fit, in their order. No one message takes more than a third of the room."""
    lines, longest = [], max(room // 3, min(room, 4 * _SHORTEST_PIECE))
    for message in (message for message in newest_first if message.text.strip()):
        head = f"[{message.speaker}] "
        # Credentials are masked before any cut, which could make one unrecognisable. The rest of the gate is slower.
        whole = without_redacted(message.text.strip(), curated.choices.redacted)
        rough = _shortened(masked(whole, on_suspicion=True), longest + _MARGIN)
        text = _shortened(sanitize(rough, [curated]), min(longest, room - len(head)))
        if text:
            lines.append(head + _SPEAKER.sub("> ", text))
            room -= utf16_len(lines[-1]) + 1
        if not text or room <= len(head):
            break
    return quote("messages", "\n".join(reversed(lines))) if lines else ""


def _shortened(text: str, limit: int) -> str:
    if utf16_len(text) <= limit:
        return text
    half = (limit - len(_CUT)) // 2
    return utf16_prefix(text, half) + _CUT + utf16_prefix(text[::-1], half)[::-1] if limit >= _SHORTEST_PIECE else ""
