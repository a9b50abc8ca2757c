"""The mod's messages about the panel."""

from workfaced.data.record import Record
from workfaced.hosts import slash
from workfaced.hosts.claude_code.mod.message import Answer, Message, status_line
from workfaced.hosts.claude_code.panel import frame, presses
from workfaced.hosts.claude_code.panel.elements import Room
from workfaced.pipeline import Pipeline
from workfaced.session.caller import Caller

_PANE = {"id": "workface", "title": "workface", "rows": 22, "columns": 90}
_POLL_MS = 3000
# There is one record for all sessions.
_KEY = "install"


class PanelOpen(Record, frozen=True):
    kind = "PanelOpen"
    is_open: bool = False


class Draw(Message, kw_only=True):
    room: Room

    def answer(self, pipeline: Pipeline, caller: Caller) -> Answer:
        tree = frame.draw(pipeline.gatherer(caller), self.room)
        return {"tree": tree, "pollMs": _POLL_MS} | status_line(pipeline, caller)


class Press(Message, kw_only=True):
    action: str
    value: str = ""

    def answer(self, pipeline: Pipeline, caller: Caller) -> Answer:
        presser = slash.with_actor(caller, True, pipeline.request.env)
        return presses.press(pipeline, presser, self.action, self.value) | {"redraw": True}


class Closed(Message, kw_only=True):
    def answer(self, pipeline: Pipeline, caller: Caller) -> Answer:
        pipeline.save(PanelOpen(False), _KEY)
        return {}


Messages = Draw | Press | Closed


def toggle(pipeline: Pipeline, is_open: bool) -> Answer:
    pipeline.save(PanelOpen(not is_open), _KEY)
    return {"close": {"id": _PANE["id"]}} if is_open else {"open": _PANE}


def reopen(pipeline: Pipeline) -> Answer:
    """Open the panel if the owner left it open in their last session."""
    return {"open": _PANE} if pipeline.services.records.get(PanelOpen, _KEY).is_open else {}
