"""What is particular to pi."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from workfaced.conversation.message import Message, Reading
from workfaced.conversation.past import PastSession, TextFiles, Within
from workfaced.gather.gatherer import Gatherer, Request
from workfaced.hosts.extension.routes import ExtensionRoutes
from workfaced.hosts.pi import conversation
from workfaced.hosts.transcripts.listing import first_value, latest_first, names_in
from workfaced.pipeline import Pipeline
from workfaced.protocol import is_id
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
        return str(next(Path(_sessions_folder(request)).glob(f"*/*_{session}.jsonl"), ""))

    def past_sessions(self, gatherer: Gatherer, within: Within) -> Iterator[PastSession]:
        top = _sessions_folder(gatherer.request)
        starts = tuple("-" + re.sub(r"[/\\:]", "-", folder) for folder in within.folders)
        folders = {f"{top}/{name}" for name in names_in(top) if name.startswith(starts)}
        caller = gatherer.caller
        if caller.host.name == self.ABILITIES.name and caller.transcript:  # which `--session-dir` may have moved
            folders.add(os.path.dirname(caller.transcript))
        paths = (f"{folder}/{name}" for folder in folders for name in names_in(folder) if name.endswith(".jsonl"))
        for time, path in latest_first(paths, within.since):
            session = self.previous_session(path)
            cwd = first_value(path, "cwd")
            if is_id(session) and within.holds(cwd):
                files = TextFiles((path,), sign_of_more=conversation.NAMES_A_FILE)
                yield PastSession(
                    session=session, host=self.ABILITIES.name, transcript=path, cwd=cwd, time=time, files=files
                )

    def conversation(self, gatherer: Gatherer, reading: Reading) -> Iterator[Message]:
        return conversation.read(gatherer, reading)


def _sessions_folder(request: Request) -> str:
    return (request.env.get("PI_CODING_AGENT_DIR") or f"{request.home}/.pi/agent") + "/sessions"
