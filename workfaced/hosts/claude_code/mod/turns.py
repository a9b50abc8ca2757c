"""The mod's messages between compactions: a session's start, its turns, the command and the tool."""

import os
from typing import Any

from msgspec import structs

from workfaced.errors import Refusal
from workfaced.hosts import slash, tool
from workfaced.hosts.claude_code import health, past, previous_session
from workfaced.hosts.claude_code.hook_payload import EDITING_TOOLS
from workfaced.hosts.claude_code.mod import panel
from workfaced.hosts.claude_code.mod.message import Answer, Message, render, status_line
from workfaced.hosts.claude_code.relay import Relay
from workfaced.pipeline import Pipeline
from workfaced.protocol import Id
from workfaced.session import events
from workfaced.session.caller import Caller
from workfaced.session.facts import NotesSnapshot, UnreadableNotes
from workfaced.session.turns import FLUSH_SHARE, compaction_threshold

# Where a prompt comes from when it is the owner's, and not a schedule's or another session's.
_OWNERS_ORIGINS = ("composer", "bridge", "sdk")


class Hello(Message, kw_only=True):
    is_interactive: bool = False
    is_guarded: bool = False
    tool_refusal: str = ""

    def answer(self, pipeline: Pipeline, caller: Caller) -> Answer:
        told = health.load(pipeline).told
        health.save(pipeline, health.ModHealth(0, self.is_guarded, self.tool_refusal[:300], told))
        answer = status_line(pipeline, caller)
        return answer | panel.reopen(pipeline) if self.is_interactive else answer


class Begin(Message, kw_only=True):
    source: str
    previous: Id | None = None
    has_screen: bool = False

    def answer(self, pipeline: Pipeline, caller: Caller) -> Answer:
        previous = self.previous
        if self.source == "fork" and not previous:
            previous = previous_session.parent_of_shortened_fork(pipeline)
        env = pipeline.request.env
        is_interactive = (self.has_screen or past.is_attended(env)) and not slash.is_under_agent(env)
        outcome = previous_session.start(pipeline, caller, self.source, previous, is_interactive)
        return render(outcome) | status_line(pipeline, caller)


class Slash(Message, kw_only=True):
    arguments: str
    origin: str
    is_panel_open: bool = False
    has_screen: bool = True
    is_in_turn: bool = False

    def answer(self, pipeline: Pipeline, caller: Caller) -> Answer:
        if not self.arguments.strip() and self.has_screen:
            return panel.toggle(pipeline, self.is_panel_open)
        # The bridge has the host's environment, without the variables that the host sets for its own agent.
        typist = slash.with_actor(caller, self.origin == "composer", pipeline.request.env)
        # The host passes no context into a running turn. Under the guard, we could not take a command's hand-over
        # out again if a compaction kept it. A task needs it even so: our hook may not hear a prompt that we send.
        is_guarded = health.load(pipeline).is_guarded
        can_hand_over = not self.is_in_turn and (not is_guarded or slash.is_attach_with_task(self.arguments))
        outcome = slash.run(pipeline, typist, self.arguments, can_hand_over)
        # In a turn the host would show a command's text to the model too.
        answer = render(outcome) if self.is_in_turn else {"text": outcome.for_owner[0], "context": outcome.for_agent}
        return answer | {"isOwedNotes": outcome.is_handover_owed, "task": outcome.task}


class Tool(Message, kw_only=True):
    arguments: dict[str, Any]

    def answer(self, pipeline: Pipeline, caller: Caller) -> Answer:
        caller = structs.replace(caller, is_subagent=bool(self.arguments.get("agentId")))
        try:
            return {"answer": {"result": tool.run(pipeline, caller, self.arguments).for_agent}}
        except Refusal as refusal:
            return {"answer": {"deny": str(refusal)}}


class Turn(Message, kw_only=True):
    """A prompt has been submitted, if there is an `origin`; otherwise a tool call has finished."""

    origin: str | None = None
    tokens: int | None = None
    threshold: int | None = None
    is_owed_notes: bool = False
    tool: str = ""
    file: Any = None

    def answer(self, pipeline: Pipeline, caller: Caller) -> Answer:
        event = self._event()
        facts = pipeline.gather(caller, event)
        outcome = pipeline.decide(event, facts)
        file = _describe_file(pipeline, facts.snapshot) if facts.snapshot else None
        # Below this fill, and until a push or a change of the file, a tool call need not ask us.
        quiet_below = 0.0
        if pipeline.services.is_watching() and not isinstance(facts.notes, UnreadableNotes):
            quiet_below = FLUSH_SHARE * compaction_threshold(pipeline.request.settings, self.threshold)
        return render(outcome) | {"quietBelow": quiet_below, "file": file} | status_line(pipeline, caller)

    def _event(self) -> events.Turn:
        fill = events.Fill(self.tokens, self.threshold or 0) if self.tokens else None
        if self.origin is not None:
            return events.Prompted(self.origin in _OWNERS_ORIGINS, fill, self.is_owed_notes)
        edited = (str(self.file),) if self.tool in EDITING_TOOLS else ()
        return events.ToolFinished(edited, fill, self.is_owed_notes)


class Resting(Message, kw_only=True):
    rest: events.Rested

    def answer(self, pipeline: Pipeline, caller: Caller) -> Answer:
        step = pipeline.run(caller, self.rest).idle_step
        if step and step.toast:
            return {"step": step, "toast": step.toast, "log": [step.toast]}
        return {"step": step}


class Refresh(Message, kw_only=True):
    """The daemon has pushed a change."""

    def answer(self, pipeline: Pipeline, caller: Caller) -> Answer:
        return status_line(pipeline, caller) | {"wantsBrief": Relay(pipeline, self.session).claim_request()}


Messages = Hello | Begin | Slash | Tool | Turn | Resting | Refresh


def _describe_file(pipeline: Pipeline, snapshot: NotesSnapshot) -> Answer:
    """Describe the notes' file as it was read, so that the mod can see by itself whether it has changed."""
    path = snapshot.tranche.path
    is_linked = os.path.islink(path) or os.path.islink(os.path.dirname(path))
    return {
        "path": path,
        "isWatched": pipeline.services.root.holds(snapshot.tranche) and not is_linked,
        "size": len(snapshot.on_disk),
        "mtimeMs": snapshot.written_at * 1000,
    }
