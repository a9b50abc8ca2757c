"""A made-up session for `demo`: its transcript, and the hook that follows its compaction."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from workface_client.places import Places
from workface_client.transport import OK, Client
from workfaced.errors import Refusal

_WAIT_SECONDS = 3


def compact(places: Places, session: str, cwd: str) -> str:
    transcript = Path(cwd).parent / f"{session}.jsonl"
    now = datetime.now(UTC).isoformat()
    with transcript.open("w") as file:
        for number, row in enumerate(_rows(cwd)):
            links = {"parentUuid": f"row-{number - 1}" if number else None, "uuid": f"row-{number}"}
            print(json.dumps({**links, **row, "cwd": cwd, "timestamp": now}, separators=(",", ":")), file=file)
    event = {"hook_event_name": "SessionStart", "source": "compact"}
    payload = {**event, "session_id": session, "cwd": cwd, "transcript_path": str(transcript)}
    status, reply = Client(places, _WAIT_SECONDS).call("hook", json.dumps(payload).encode())
    if status != OK:
        raise Refusal(reply.decode())
    return str(json.loads(reply)["hookSpecificOutput"]["additionalContext"])


def _rows(cwd: str) -> Iterator[dict[str, Any]]:
    yield _typed("Move order totals to integer cents. Never touch HISTORY.rst.")
    yield from _call("a", "Edit", {"file_path": f"{cwd}/totals.py"}, "Done")
    yield from _call("b", "Write", {"file_path": f"{cwd}/test_totals.py"}, "Done")
    yield from _call("c", "Bash", {"command": "pytest -q test_totals.py"}, "Exit code 1\n1 failed", is_error=True)
    yield _typed("Round half to even, as the ledger does.")
    yield {"type": "user", "isCompactSummary": True, "message": {"content": "The user wants totals in cents."}}


def _typed(text: str) -> dict[str, Any]:
    return {"type": "user", "origin": {"kind": "human"}, "message": {"content": text}}


def _call(call: str, tool: str, given: dict[str, str], output: str, is_error: bool = False) -> list[dict[str, Any]]:
    use = {"type": "tool_use", "id": call, "name": tool, "input": given}
    result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": is_error}
    return [{"type": "assistant", "message": {"content": [use]}}, {"type": "user", "message": {"content": [result]}}]
