"""What all the mod's messages have, and the parts that many of their answers share."""

from typing import Any

from msgspec import Struct

from workfaced.gather.status import session_status_line
from workfaced.hosts.claude_code.panel.elements import pieces
from workfaced.notes.text import printable
from workfaced.pipeline import Pipeline
from workfaced.protocol import Id
from workfaced.session import auto_compact
from workfaced.session.caller import Caller
from workfaced.session.outcome import Outcome

# What the mod is to do, as JSON.
Answer = dict[str, Any]

_LOG_ROW_CHARACTERS = 1900  # the terminal draws 2,000
_MOST_LOG_ROWS = 200


class Message(Struct, tag_field="event", tag=lambda name: name.lower(), rename="camel", kw_only=True):
    """What the mod sends. Its `event` is the name of a subclass."""

    session: Id
    cwd: str | None = None
    transcript: str = ""
    # The names of the session's tools, as of its last prompt or compaction.
    tools: list[str] | None = None
    tip: str | None = None

    def answer(self, pipeline: Pipeline, caller: Caller) -> Answer:
        raise NotImplementedError


def render(outcome: Outcome) -> Answer:
    """Give the agent its text as context, and the owner theirs as log rows, which the model never sees."""
    return {"context": outcome.for_agent, "log": _log_rows(printable("\n".join(outcome.for_owner)))}


def status_line(pipeline: Pipeline, caller: Caller) -> Answer:
    settings = pipeline.request.settings
    return {
        "status": session_status_line(pipeline.gatherer(caller)) if settings.status_line else "",
        "followsChanges": settings.status_line,
        "isPaced": auto_compact.is_on(settings),
    }


def _log_rows(text: str) -> list[str]:
    rows = [piece for line in text.split("\n") if line for piece in pieces(line, _LOG_ROW_CHARACTERS)]
    if len(rows) > _MOST_LOG_ROWS:
        return [*rows[:_MOST_LOG_ROWS], "… and more, which `workface` prints in a terminal."]
    return rows
