"""The mod route. The mod forwards each event here, and applies the effects that come back.

A session that is open across an upgrade keeps the mod that it began with, so events and effects are only added to.
"""

import os
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import structs

from workfaced.errors import Refusal
from workfaced.handover.templates import paragraphs, render
from workfaced.hosts import HOSTS, slash, tool
from workfaced.hosts.claude_code import config, health, hooks, plugin, previous_session, relay
from workfaced.hosts.claude_code.mod.compacting import Compacted, Compacting, Forked, Summarized
from workfaced.hosts.claude_code.mod.event import Effects, Event, handed_over, log_rows, status_line
from workfaced.hosts.claude_code.panel import frame, presses
from workfaced.hosts.claude_code.panel.elements import Room
from workfaced.protocol import Id, encode
from workfaced.session import pacing
from workfaced.session.context import Abilities, Context
from workfaced.session.delivery import Delivery, deliver
from workfaced.session.reminders import FLUSH_SHARE, Fill, at_turn
from workfaced.session.sight import Sight

ABILITIES = Abilities(
    name=config.NAME, route="mod", tool=config.TOOL, forks=True, sandbox_advice=hooks.ABILITIES.sandbox_advice
)

# Where a prompt comes from when it is the owner's, and not a schedule's or another session's.
_OWNERS_ORIGINS = ("composer", "bridge", "sdk")
_THIS_INSTALL = "install"
_POLL_MS = 3000


class Hello(Event, kw_only=True):
    is_interactive: bool = False
    is_guarded: bool = False
    tool_refusal: str = ""

    def answer(self, context: Context) -> Effects:
        found = health.ModHealth(0, self.is_guarded, self.tool_refusal[:300], health.of(context).told)
        health.save(context, found)
        was_open = self.is_interactive and context.services.records.get(frame.PanelOpen, _THIS_INSTALL).is_open
        # The mod of release 0.1.0 registers these only now.
        return {**plugin.registrations(), **({"open": frame.PANE} if was_open else {}), **status_line(context)}


class Begin(Event, kw_only=True):
    source: str
    previous: Id | None = None

    def answer(self, context: Context) -> Effects:
        delivery = previous_session.start(context, self.source, self.transcript, self.previous)
        told = delivery.for_owner or ("Handed over the notes.",) * bool(delivery.for_agent)
        return {**handed_over(Delivery(delivery.for_agent, told)), **status_line(context)}


class Slash(Event, kw_only=True):
    arguments: str
    origin: str
    is_panel_open: bool = False
    has_screen: bool = True
    is_in_turn: bool = False

    def answer(self, context: Context) -> Effects:
        # The host sets none of these for the bridge.
        is_nested = any(name in context.envelope.env for host in HOSTS for name in host.agent_variables)
        context.actor = "owner" if self.origin == "composer" else "agent" if is_nested else "user"
        if not self.arguments.strip() and self.has_screen:
            context.services.records.put(_THIS_INSTALL, frame.PanelOpen(not self.is_panel_open))
            return {"close": {"id": frame.PANE["id"]}} if self.is_panel_open else {"open": frame.PANE}
        result = slash.run(context, self.arguments.strip() or "status")
        # Under the guard, we could not take a command's hand-over out again if a compaction kept it.
        is_owed = result.handover and (self.is_in_turn or health.of(context).is_guarded)
        is_start = slash.action_in(self.arguments) == "start"
        effects = presses.owe_notes(context, is_start) if is_owed else {"context": result.handover}
        # The host passes no context into a running turn. It would show the text to the model too, but never a log row.
        shown = {"log": log_rows(result.text)} if self.is_in_turn else {"text": result.text}
        return shown | effects


class Tool(Event, kw_only=True):
    arguments: dict[str, Any]

    def answer(self, context: Context) -> Effects:
        try:
            return {"answer": {"result": tool.call(context, self.arguments, bool(self.arguments.get("agentId")))}}
        except Refusal as refusal:
            return {"answer": {"deny": str(refusal)}}


class Turn(Event, kw_only=True):
    """A prompt has been submitted, if there is an `origin`; otherwise a tool call has finished."""

    origin: str | None = None
    tokens: int | None = None
    threshold: int | None = None
    is_owed_notes: bool = False
    tool: str = ""
    file: Any = None

    def answer(self, context: Context) -> Effects:
        threshold = self.threshold or context.settings.compact_threshold
        fill = Fill(self.tokens, threshold) if self.tokens and threshold else None
        if self.is_owed_notes and not (sight := context.services.records.get(Sight, context.session)).tag:
            owed = deliver(context, "attach")
            text = paragraphs(owed.for_agent, render("started") if sight.is_just_started else "")
            return {**handed_over(structs.replace(owed, for_agent=text)), **status_line(context)}
        file = _file_of(context)  # before the notes are read
        edited = [str(self.file)] * (self.tool in hooks.EDITING_TOOLS)
        nudges = at_turn(context, lambda: fill, self.origin in _OWNERS_ORIGINS, edited)
        # Below this fill, and until a push or a change of the file, a tool call need not ask us.
        quiet_below = FLUSH_SHARE * threshold if context.services.is_watching() else 0
        return {**handed_over(nudges), "quietBelow": quiet_below, "file": file, **status_line(context)}


class Resting(Event, kw_only=True):
    rest: pacing.Rest

    def answer(self, context: Context) -> Effects:
        step = pacing.next_step(context, self.rest)
        return {"step": step, "toast": step.toast, "log": [step.toast] * bool(step.toast)}


class Refresh(Event, kw_only=True):
    def answer(self, context: Context) -> Effects:
        return {**status_line(context), "wantsBrief": relay.take(context)}


class Draw(Event, kw_only=True):
    room: Room

    def answer(self, context: Context) -> Effects:
        return {"tree": frame.draw(context, self.room), "pollMs": _POLL_MS, **status_line(context)}


class Press(Event, kw_only=True):
    action: str
    value: str = ""

    def answer(self, context: Context) -> Effects:
        context.actor = "owner"
        return {**presses.press(context, self.action, self.value), "redraw": True}


class Closed(Event, kw_only=True):
    def answer(self, context: Context) -> Effects:
        context.services.records.put(_THIS_INSTALL, frame.PanelOpen(False))
        return {}


_DECODER = msgspec.json.Decoder(
    Hello
    | Begin
    | Slash
    | Tool
    | Turn
    | Resting
    | Compacting
    | Forked
    | Summarized
    | Compacted
    | Refresh
    | Draw
    | Press
    | Closed
)


def respond(context: Context, body: bytes) -> bytes:
    event: Event = _DECODER.decode(body)
    context.session, context.cwd, context.host = event.session, event.cwd, ABILITIES
    context.transcript = event.transcript
    if health.of(context).tool_refusal:
        context.host = structs.replace(ABILITIES, tool="")
    previous_session.follow_parent(context)
    return encode(event.answer(context))


def _file_of(context: Context) -> Effects | None:
    with suppress(OSError):
        if tranche := context.attached_quietly():
            status = os.stat(tranche.path)
            is_linked = os.path.islink(tranche.path) or tranche.folder.is_symlink()
            is_watched = tranche.folder.parent == context.services.root.path and not is_linked
            return {
                "path": tranche.path,
                "isWatched": is_watched,
                "size": status.st_size,
                "mtimeMs": status.st_mtime_ns / 1e6,
            }
    return None
