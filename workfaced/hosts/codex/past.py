"""The threads that Codex has kept. It files them by date, and each one's first row says where it ran."""

import os
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache

from workfaced.conversation.past import PastSession, TextFiles, Within
from workfaced.hosts.codex import rollouts
from workfaced.hosts.transcripts.listing import first_value, latest_first
from workfaced.protocol import is_id

# For a quick answer, only this many of the newest are looked at, whichever project they are of.
_MOST_FOR_A_QUICK_ANSWER = 200
# An editor's and a script's app-server both give the source "vscode".
_CLIENTS_WITH_A_PERSON = ("codex-tui", "codex_cli_rs", "codex_vscode", "Codex Desktop")


def is_attended(rollout: str) -> bool:
    source = first_value(rollout, "source")
    return source == "cli" or (source == "vscode" and first_value(rollout, "originator") in _CLIENTS_WITH_A_PERSON)


def sessions(home: str, within: Within) -> Iterator[PastSession]:
    paths = _newest_first(f"{home}/sessions", _MOST_FOR_A_QUICK_ANSWER if within.since else None)
    if not within.since:
        paths += _newest_first(f"{home}/archived_sessions", None)
    threads: dict[str, list[tuple[float, str]]] = {}
    for time, path in latest_first((path for path in paths if within.holds(_folder_of(path))), within.since):
        threads.setdefault(rollouts.thread_id(path), []).append((time, path))
    for thread, found in threads.items():
        time, path = found[0]
        # A subagent's source is an object.
        source = first_value(path, "source")
        if is_id(thread) and source in ("cli", "vscode", "exec", "mcp"):
            yield PastSession(
                session=thread,
                host="codex",
                transcript=path,
                cwd=_folder_of(path),
                time=time,
                branch=first_value(path, "branch"),
                branch_at=_start_of(path),
                is_headless=source in ("exec", "mcp"),
                files=TextFiles(tuple(path for _, path in found)),
            )


def _newest_first(top: str, most: int | None) -> list[str]:
    paths: list[str] = []
    for folder, below, names in os.walk(top):
        below.sort(reverse=True)
        paths += (f"{folder}/{name}" for name in sorted(names, reverse=True) if name.endswith(".jsonl"))
        if most and len(paths) >= most:
            break
    return paths[:most]


@lru_cache(maxsize=1024)
def _folder_of(rollout: str) -> str:
    return first_value(rollout, "cwd")


def _start_of(rollout: str) -> float:
    try:
        return datetime.fromisoformat(first_value(rollout, "timestamp")).timestamp()
    except ValueError:
        return 0
