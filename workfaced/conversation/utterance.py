"""One thing that was said or done in a conversation."""

from typing import Literal

from msgspec import Struct


class Utterance(Struct, frozen=True):
    speaker: Literal["owner", "agent", "tool"]
    text: str
    time: float
    # Whether the host keeps it across a compaction.
    is_kept: bool = False
