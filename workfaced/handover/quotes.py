"""Quotes messages from a conversation in a hand-over."""

import re
from collections.abc import Iterable

from workfaced.conversation.message import Message
from workfaced.handover.gate import sanitize
from workfaced.handover.templates import quote
from workfaced.notes.curated import Curated
from workfaced.notes.redaction import without_redacted
from workfaced.notes.secrets import masked
from workfaced.notes.text import utf16_len, utf16_prefix

PLACEHOLDER = "[The conversation was quoted here. We keep no copy of that.]"
# However little room there is, one message may take this much of it.
LEAST_SHARE = 480

# A message's own line that would read as the start of another.
_SPEAKER = re.compile(r"(?i)(?<=[\r\n])(?=\W{0,4}(owner|agent)\])")
_CUT = " […cut…] "
_SHORTEST_PIECE = 120
_MARGIN = 600


def quote_messages(newest_first: Iterable[Message], curated: Curated, room: int) -> str:
    """Quote as many messages as fit in `room` units, oldest first. No one message takes more than a third of it."""
    lines = []
    longest = max(room // 3, min(room, LEAST_SHARE))
    for message in newest_first:
        head = f"[{message.kind}] "
        if room <= len(head):
            break
        if not message.text.strip():
            continue
        # Secrets go before any cut, which could make one unrecognisable. The rest of the gate is slower, so it follows.
        whole = masked(without_redacted(message.text.strip(), curated.choices.redacted), on_suspicion=True)
        rough = _cut_in_the_middle(whole, longest + _MARGIN)
        text = _cut_in_the_middle(sanitize(rough, [curated]), min(longest, room - len(head)))
        if not text:
            break
        lines.append(head + _SPEAKER.sub("> ", text))
        room -= utf16_len(lines[-1]) + 1
    return quote("messages", "\n".join(reversed(lines))) if lines else ""


def _cut_in_the_middle(text: str, limit: int) -> str:
    if utf16_len(text) <= limit:
        return text
    if limit < _SHORTEST_PIECE:
        return ""
    half = (limit - len(_CUT)) // 2
    return utf16_prefix(text, half) + _CUT + utf16_prefix(text[::-1], half)[::-1]
