"""What is particular to pi."""

from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from workfaced.conversation.message import Message, Reading
from workfaced.gather.gatherer import Gatherer, Request
from workfaced.hosts.extension.routes import ExtensionRoutes
from workfaced.hosts.pi import conversation
from workfaced.pipeline import Pipeline
from workfaced.session.caller import Abilities, Caller

_RESERVED_TOKENS = 16_384


class PiRoutes(ExtensionRoutes):
    ABILITIES = Abilities(name="pi", route="pi", tool="workface", writes_briefs=True, pins_handover=True)

    def threshold(self, limits: dict[str, Any], pipeline: Pipeline, caller: Caller) -> int:
        return int(limits.get("window") or 0) - int(limits.get("reserved") or _RESERVED_TOKENS)

    def previous_session(self, named: str) -> str:
        """Take the id from the name of a transcript."""
        return PurePath(named).stem.rpartition("_")[2]

    def find_transcript(self, request: Request, session: str) -> str:
        named = request.env.get("PI_SESSION_FILE", "")
        if self.previous_session(named) == session:
            return named
        return str(next(Path(request.home, ".pi/agent/sessions").glob(f"*/*_{session}.jsonl"), ""))

    def conversation(self, gatherer: Gatherer, reading: Reading) -> Iterator[Message]:
        return conversation.read(gatherer, reading)
