"""Codex's hooks, and calls of the tool."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, structs

from workfaced.conversation.message import Message, Reading
from workfaced.conversation.past import PastSession, Within
from workfaced.data.record import Record
from workfaced.gather.gatherer import Gatherer, Request
from workfaced.gather.looking import if_it_answers
from workfaced.hosts import command_hooks, mcp, slash
from workfaced.hosts.base import Routes
from workfaced.hosts.codex import conversation, past, settings, transcript
from workfaced.hosts.codex.settings import SessionSettings
from workfaced.pipeline import Pipeline
from workfaced.processes import command_line, environment_at_start
from workfaced.protocol import Id, is_id
from workfaced.session import events
from workfaced.session.caller import Abilities, Caller
from workfaced.session.outcome import NOTHING, Outcome
from workfaced.view.overview import Status

ABILITIES = Abilities(
    name="codex",
    route="codex",
    tool="mcp__workface__workface",
    command_prefix="workface ",
    hands_over_late=True,
    sandbox_advice="The sandbox keeps a shell from the notes: use the workface tool.",
)

_COMMAND = re.compile(r"\s*\$?workface(\s.*|)", re.DOTALL)
_PATCHED = re.compile(rb"\*\*\* (?:Update|Add) File: (.+?)\\n")
# The transcript's window is 95% of the model's, and Codex compacts at 90% of that.
_THRESHOLD_SHARE = 90 / 95


class _Payload(Struct):
    session_id: Id
    hook_event_name: str
    cwd: str | None = None
    agent_id: str | None = None
    transcript_path: str | None = None
    source: str = ""
    prompt: str = ""
    tool_name: str = ""
    tool_input: Raw = Raw()
    tool_response: Raw = Raw()


class LastThread(Record, frozen=True):
    """The session that a Codex process started last. No payload names the session that /clear has left."""

    kind = "CodexThread"

    session: str | None = None


class Rollout(Record, frozen=True):
    """The file that a session wrote to at its last prompt. Going back begins another."""

    kind = "CodexRollout"

    path: str = ""


class CodexRoutes(Routes):
    def abilities(self, pipeline: Pipeline) -> Abilities:
        return ABILITIES

    def find_transcript(self, request: Request, session: str) -> str:
        return str(next(Path(_home(request)).glob(f"*sessions/**/rollout-*{session}*"), ""))

    def past_sessions(self, gatherer: Gatherer, within: Within) -> Iterator[PastSession]:
        return past.sessions(_home(gatherer.request), within)

    def conversation(self, gatherer: Gatherer, reading: Reading) -> Iterator[Message]:
        return conversation.read(gatherer, reading)

    def status_of(self, gatherer: Gatherer, session: str, pid: int) -> Status:
        rollout = gatherer.services.records.get(Rollout, session)
        return transcript.status(rollout.path, pid, gatherer.services.timeouts)

    def is_shared_server(self, pid: int) -> bool:
        return _serves_many(pid)

    def respond(self, pipeline: Pipeline, op: str, body: bytes) -> bytes:
        if op == "codex-mcp":
            return mcp.respond(pipeline, body, partial(_tools_caller, pipeline))
        payload = command_hooks.decode(body, _Payload)
        configured = _session_settings(pipeline, payload)
        caller = Caller(
            host=ABILITIES if configured.has_tool else structs.replace(ABILITIES, tool="", sandbox_advice=""),
            session=payload.session_id,
            cwd=payload.cwd,
            transcript=payload.transcript_path or "",
            pid=pipeline.request.parent_pid,
        )
        if payload.hook_event_name == "UserPromptSubmit" and not payload.agent_id:
            _remember_rollout(pipeline, payload)
        command = _COMMAND.fullmatch(payload.prompt)
        if command and not payload.agent_id and slash.is_command(command[1]):
            # No payload says whether a prompt was typed.
            caller = slash.with_actor(caller, False, environment_at_start(caller.pid))
            outcome = slash.run_as_prompt(pipeline, caller, command[1])
            return command_hooks.output(payload.hook_event_name, outcome, is_command=True)
        return command_hooks.output(payload.hook_event_name, _run_hook(pipeline, caller, payload, configured))


def _home(request: Request) -> str:
    return request.env.get("CODEX_HOME") or f"{request.home}/.codex"


def _session_settings(pipeline: Pipeline, payload: _Payload) -> SessionSettings:
    known = pipeline.services.records.get(SessionSettings, payload.session_id)
    if payload.hook_event_name not in ("SessionStart", "UserPromptSubmit") or payload.agent_id:
        return known
    found = settings.read(pipeline.request, if_it_answers(pipeline.gatherer(Caller(host=ABILITIES)), payload.cwd))
    if found != known:
        pipeline.save(found, payload.session_id)
    return found


def _remember_rollout(pipeline: Pipeline, payload: _Payload) -> None:
    rollout = Rollout(payload.transcript_path or "")
    if rollout != pipeline.services.records.get(Rollout, payload.session_id):
        pipeline.save_on_delivery(rollout, payload.session_id)


def _run_hook(pipeline: Pipeline, caller: Caller, payload: _Payload, configured: SessionSettings) -> Outcome:
    read_fill = partial(_fill, pipeline, caller, configured.token_limit)
    match payload.hook_event_name:
        case "SubagentStart":
            return pipeline.run(caller, events.SubagentStarted())
        case _ if payload.agent_id:
            return NOTHING
        case "SessionStart":
            return _start(pipeline, caller, payload.source)
        case "UserPromptSubmit":
            return pipeline.run(caller, events.Prompted(), read_fill)
        case "PostToolUse":
            return pipeline.run(caller, events.ToolFinished(_patched_paths(payload)), read_fill)
        case "PostCompact":
            summary = transcript.summary(caller.transcript, pipeline.services.timeouts)
            return pipeline.run(caller, events.SummaryWritten(summary, precedes_handover=True))
        case "SessionEnd":
            return pipeline.run(caller, events.Ended())
    return NOTHING


def _patched_paths(payload: _Payload) -> tuple[str, ...]:
    if payload.tool_name != "apply_patch" or b"Success" not in bytes(payload.tool_response):
        return ()
    return tuple(path.decode(errors="replace") for path in _PATCHED.findall(bytes(payload.tool_input)))


def _start(pipeline: Pipeline, caller: Caller, source: str) -> Outcome:
    """Answer SessionStart. That of a manual compaction waits for the next turn: it may come twice, or never."""
    gatherer = pipeline.gatherer(caller)
    process = str(caller.pid)
    # In a server that terminals share, the last session may be another terminal's.
    is_known = source == "clear" and not _serves_many(caller.pid)
    previous = pipeline.services.records.get(LastThread, process).session if is_known else None
    pipeline.save_on_delivery(LastThread(caller.session), process)
    if previous:
        pipeline.run(structs.replace(caller, session=previous), events.Ended())
    parent = transcript.parent(caller.transcript, pipeline.services.timeouts) if source == "fork" else None
    if parent and is_id(parent) and not gatherer.attached_quietly():
        pipeline.run_prelude(caller, events.Forked(parent))

    if source == "compact":
        return pipeline.run(caller, events.Compacted(is_late=True))
    is_interactive = past.is_attended(caller.transcript) and not slash.is_under_agent(environment_at_start(caller.pid))
    return pipeline.run(caller, events.Started(command_hooks.beginning_of(source), previous, is_interactive))


def _tools_caller(pipeline: Pipeline, meta: dict[str, Any]) -> Caller:
    session = meta.get("sessionId")
    return Caller(
        host=ABILITIES,
        session=session if isinstance(session, str) and is_id(session) else None,
        cwd=next(iter(pipeline.request.args), None),
        pid=pipeline.request.parent_pid,
        is_subagent=meta.get("threadId", session) != session,
    )


def _fill(pipeline: Pipeline, caller: Caller, token_limit: int) -> events.Fill | None:
    counts = transcript.fill(caller.transcript, pipeline.services.timeouts)
    if not counts:
        return None
    tokens, window = counts
    threshold = int(window * _THRESHOLD_SHARE)
    return events.Fill(tokens, min(token_limit or threshold, threshold))


def _serves_many(pid: int) -> bool:
    return "app-server" in command_line(pid)
