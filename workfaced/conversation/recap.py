"""What a hand-over may quote of a conversation: files, commands, ids and the owner's words.

None of the text has passed the gate.
"""

import re

from msgspec import Struct

from workfaced.conversation.mentions import Excerpt
from workfaced.conversation.message import Ending, Said, Span

WORK = ("agent", "call", "result")
_ROUTINE_WEIGHT = 0.4
_PUBLISHES = re.compile(
    r" (?:push|tag|publish|release|merge|create|comment|close|delete)(?: |$)| -f body=| -X ?(?:DELETE|PUT)"
)


class FileUse(Struct):
    path: str
    # Where it was last named, unless that was as a call's argument.
    mention: Excerpt | None = None
    score: float = 0
    # 0 if it was not edited.
    edited_at: float = 0


class Run(Struct, frozen=True):
    command: str
    cwd: str
    time: float
    ending: Ending
    # The end of what it printed, if that may be quoted.
    output: Excerpt = Excerpt()
    is_owners: bool = False


class CommandUse(Struct):
    """One step, in whatever commands it has been part of."""

    purpose: str
    latest: Run
    is_routine: bool
    score: float = 0
    runs: int = 0

    @property
    def rank(self) -> float:
        """What has been run again is likely to be run once more. A long command is seldom typed twice."""
        if _PUBLISHES.search(self.purpose) and self.latest.ending in ("ok", "unknown"):
            return 0  # among checks, it would read as one more to run
        weight = _ROUTINE_WEIGHT * (self.runs > 1) if self.is_routine else min(self.runs, 3)
        return self.score * weight / (len(self.purpose) + 20)


class IdUse(Struct):
    kind: str
    value: str
    # The mention that says the most about it.
    mention: Excerpt
    score: float = 0
    is_used: bool = False


class Recap(Struct, frozen=True, kw_only=True):
    # The first three are the best first, and the others the newest first.
    files: tuple[FileUse, ...] = ()
    commands: tuple[CommandUse, ...] = ()
    ids: tuple[IdUse, ...] = ()
    runs: tuple[Run, ...] = ()
    edits: tuple[tuple[str, float], ...] = ()
    # The owner's messages, each followed by the agent's that it answers.
    exchanges: tuple[Said, ...] = ()
    last_reply: Said | None = None
    summary_times: tuple[float, ...] = ()
    # The position of the newest reply, call or result; and of the oldest message, if the start was not reached.
    newest: str = ""
    stopped_at: str | None = None
    # The earlier sessions that the last exchanges are from.
    resumed: tuple[Span, ...] = ()
