"""What is particular to OpenCode: its thresholds, and its tool's fillers."""

from collections.abc import Iterator
from typing import Any

from workfaced.conversation.message import Message, Reading
from workfaced.errors import Refusal
from workfaced.gather.gatherer import Gatherer
from workfaced.hosts.extension.routes import ExtensionRoutes
from workfaced.hosts.opencode import conversation
from workfaced.session.caller import Abilities

REMOVAL = "(remove)"
_MOST_OUTPUT_TOKENS = 32_000
_MOST_RESERVED_TOKENS = 20_000


class OpenCodeRoutes(ExtensionRoutes):
    ABILITIES = Abilities(name="opencode", route="opencode", tool="workface", pins_handover=True)

    def threshold(self, limits: dict[str, Any]) -> int:
        output = min(int(limits.get("output") or _MOST_OUTPUT_TOKENS), _MOST_OUTPUT_TOKENS)
        if limits.get("input"):
            return int(limits["input"]) - int(limits.get("reserved") or min(output, _MOST_RESERVED_TOKENS))
        return int(limits.get("context") or 0) - output

    def normalize_arguments(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Drop the fillers. The host makes every argument required, so an empty one or a 0 means nothing."""
        given = {name: value for name, value in arguments.items() if value and str(value).strip()}
        if given.get("action") == "set" and "text" not in given:
            raise Refusal(f"Nothing was written: `set` needs its text. To remove a section, give the text {REMOVAL}")
        return given | {"text": ""} if str(given.get("text")).strip() == REMOVAL else given

    def conversation(self, gatherer: Gatherer, reading: Reading) -> Iterator[Message]:
        return conversation.read(gatherer, reading)
