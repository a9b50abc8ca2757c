"""What is particular to OpenCode: its threshold, its tool's fillers, and its database of conversations."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from workfaced.errors import Refusal
from workfaced.handover.quotes import Utterance
from workfaced.hosts.extension.events import ExtensionEvents
from workfaced.session.context import Abilities, Context

REMOVAL = "(remove)"
_MOST_OUTPUT_TOKENS, _MOST_RESERVED_TOKENS = 32_000, 20_000
_MOST_PARTS_ON_THE_LOOP, _MOST_PARTS = 300, 50_000
_PARTS = """
    SELECT json_extract(m.data, '$.role'), json_extract(p.data, '$.type'), json_extract(p.data, '$.text'),
        json_extract(m.data, '$.time.created'),
        json_extract(p.data, '$.synthetic') OR json_extract(p.data, '$.ignored')
            OR json_extract(m.data, '$.summary') IS 1
    FROM message m JOIN part p ON p.message_id = m.id
    WHERE m.session_id = ? ORDER BY m.time_created DESC, m.id DESC, p.id DESC LIMIT ?
"""


class OpenCodeEvents(ExtensionEvents):
    ABILITIES = Abilities(name="opencode", route="opencode", tool="workface")

    def threshold(self, limits: dict[str, Any]) -> int:
        output = min(int(limits.get("output") or _MOST_OUTPUT_TOKENS), _MOST_OUTPUT_TOKENS)
        if limits.get("input"):
            return int(limits["input"]) - int(limits.get("reserved") or min(output, _MOST_RESERVED_TOKENS))
        return int(limits.get("context") or 0) - output

    def meant(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The host makes every argument required, so an empty one, a 0 too, is a filler."""
        given = {name: value for name, value in arguments.items() if value and str(value).strip()}
        if given.get("action") == "set" and "text" not in given:
            raise Refusal(f"Nothing was written: `set` needs its text. To remove a section, give the text {REMOVAL}")
        return given | {"text": ""} if str(given.get("text")).strip() == REMOVAL else given

    def conversation(self, context: Context, path: str) -> Iterator[Utterance]:
        """`path` is the database's, a `#` and the session."""
        file, _, session = path.rpartition("#")
        with closing(sqlite3.connect(f"{Path(file).as_uri()}?mode=ro", timeout=0.02, uri=True)) as database:
            for number, (role, kind, text, time, is_made_up) in enumerate(
                database.execute(_PARTS, (session, _MOST_PARTS))
            ):
                if number == _MOST_PARTS_ON_THE_LOOP:
                    context.services.timeouts.leave_loop()
                if kind in ("text", "tool") and not is_made_up:
                    yield Utterance(
                        "tool" if kind == "tool" else "owner" if role == "user" else "agent", text or "", time / 1000
                    )
