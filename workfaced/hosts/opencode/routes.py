"""What is particular to OpenCode: its threshold, its tool's fillers, and its database of conversations."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from workfaced.conversation.utterance import Utterance
from workfaced.errors import Refusal
from workfaced.gather.gatherer import Gatherer
from workfaced.hosts.extension.routes import ExtensionRoutes
from workfaced.session.caller import Abilities

REMOVAL = "(remove)"
_MOST_OUTPUT_TOKENS = 32_000
_MOST_RESERVED_TOKENS = 20_000
_MOST_PARTS_ON_THE_LOOP = 300
_MOST_PARTS = 50_000
_PARTS = """
    SELECT json_extract(m.data, '$.role'), json_extract(p.data, '$.type'), json_extract(p.data, '$.text'),
        json_extract(m.data, '$.time.created'),
        json_extract(p.data, '$.synthetic') OR json_extract(p.data, '$.ignored')
            OR json_extract(m.data, '$.summary') IS 1
    FROM message m JOIN part p ON p.message_id = m.id
    WHERE m.session_id = ? ORDER BY m.time_created DESC, m.id DESC, p.id DESC LIMIT ?
"""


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

    def conversation(self, gatherer: Gatherer, transcript: str) -> Iterator[Utterance]:
        file, _, session = transcript.rpartition("#")
        with closing(sqlite3.connect(f"{Path(file).as_uri()}?mode=ro", timeout=0.02, uri=True)) as database:
            parts = database.execute(_PARTS, (session, _MOST_PARTS))
            for number, (role, kind, text, time, is_made_up) in enumerate(parts):
                if number == _MOST_PARTS_ON_THE_LOOP:
                    gatherer.services.timeouts.leave_loop()
                if kind == "tool" and not is_made_up:
                    yield Utterance("tool", "", time / 1000)
                elif kind == "text" and not is_made_up:
                    yield Utterance("owner" if role == "user" else "agent", text or "", time / 1000)
