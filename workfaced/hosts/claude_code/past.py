"""The sessions that Claude Code has kept. It files them in a folder that is named after the one they began in."""

import re
from collections.abc import Iterator, Mapping

from workfaced.conversation.past import PastSession, TextFiles, Within
from workfaced.hosts.claude_code.config import APP_ENTRYPOINTS, NAME
from workfaced.hosts.transcripts.listing import first_values, holds, last_value, latest_first, names_in
from workfaced.protocol import is_id

# Beyond this, the host ends a folder's name with a hash.
_LONGEST_NAME = 200
_ENTRYPOINTS_WITH_A_PERSON = ("cli", *APP_ENTRYPOINTS)


def is_attended(env: Mapping[str, str]) -> bool:
    """Return whether a person is at the prompt, by the variables that the host has set."""
    return (
        env.get("CLAUDE_CODE_SESSION_ATTENDED") == "1"
        or env.get("CLAUDE_CODE_ENTRYPOINT") in _ENTRYPOINTS_WITH_A_PERSON
    )


def sessions(profile: str, within: Within) -> Iterator[PastSession]:
    starts = tuple(re.sub(r"[^A-Za-z0-9]", "-", folder)[:_LONGEST_NAME] for folder in within.folders)
    folders = [f"{profile}/projects/{name}" for name in names_in(f"{profile}/projects") if name.startswith(starts)]
    paths = (f"{folder}/{name}" for folder in folders for name in names_in(folder) if name.endswith(".jsonl"))
    for time, path in latest_first(paths, within.since):
        beside = path.removesuffix(".jsonl")
        session = beside.rpartition("/")[2]
        cwd, entrypoint = first_values(path, "cwd", "entrypoint")
        # A session in which only commands were typed has no reply.
        if is_id(session) and not session.startswith("agent-") and within.holds(cwd) and holds(path, b'"assistant"'):
            branch = last_value(path, "gitBranch")
            outputs = (f"{beside}/tool-results/{name}" for name in names_in(f"{beside}/tool-results"))
            yield PastSession(
                session=session,
                host=NAME,
                transcript=path,
                cwd=cwd,
                time=time,
                branch="" if branch == "HEAD" else branch,
                branch_at=time,
                is_headless=entrypoint.startswith("sdk"),
                files=TextFiles((path, *outputs)),
            )
