"""Codex's hooks, and calls of the tool."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from msgspec import Raw, Struct, structs

from workfaced.commands.verb import VERBS
from workfaced.files import read_or_empty
from workfaced.handover.quotes import Utterance
from workfaced.hosts import command_hooks, mcp, slash
from workfaced.hosts.base import Events
from workfaced.hosts.codex import transcript
from workfaced.protocol import Id, is_id
from workfaced.session import compaction, visits
from workfaced.session.begin import Beginning, begin, inherit
from workfaced.session.context import Abilities, Context
from workfaced.session.delivery import Delivery, deliver
from workfaced.session.reminders import Fill, at_turn, for_subagent
from workfaced.session.sight import Sight
from workfaced.store.local.records import Record

ABILITIES = Abilities(
    name="codex",
    route="codex",
    tool="mcp__workface__workface",
    command="workface ",
    keeps_own_words=True,
    sandbox_advice="The sandbox keeps a shell from the notes: use the workface tool.",
)

_COMMAND = re.compile(r"\s*\$?workface\s+((\w+)(?:\s.*)?)", re.DOTALL)
_PATCHED = re.compile(rb"\*\*\* (?:Update|Add) File: (.+?)\\n")
# The transcript's window is 95% of the model's, and Codex compacts at 90% of that.
_THRESHOLD_SHARE = 90 / 95
_BEGINNINGS: dict[str, Beginning] = {"resume": "resume", "fork": "branch", "clear": "clear"}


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
    """A process's. No payload names the session that /clear has left."""

    kind = "CodexThread"

    session: str | None = None


class CodexEvents(Events):
    def abilities(self, context: Context) -> Abilities:
        return ABILITIES

    def conversation(self, context: Context, path: str) -> Iterator[Utterance]:
        return transcript.conversation(path, context.services.timeouts)

    def respond(self, context: Context, body: bytes) -> bytes:
        context.host, context.pid = ABILITIES, context.envelope.parent
        if context.envelope.op == "codex-mcp":
            context.cwd = next(iter(context.envelope.args), None)
            return mcp.respond(context, body, partial(_identify, context))
        payload = command_hooks.decode(body, _Payload)
        context.session, context.cwd, context.transcript = (
            payload.session_id,
            payload.cwd,
            payload.transcript_path or "",
        )
        event, words = payload.hook_event_name, _COMMAND.fullmatch(payload.prompt)
        if words and not payload.agent_id and words[2] in (*VERBS, "help"):
            context.actor = slash.typist(context.pid)
            result = slash.run(context, words[1])
            return command_hooks.output(event, Delivery(result.handover, (result.text,)), is_command=True)
        return command_hooks.output(event, _step(context, payload))


def _step(context: Context, payload: _Payload) -> Delivery:
    match payload.hook_event_name:
        case "SubagentStart":
            return Delivery(for_subagent(context))
        case _ if payload.agent_id:
            pass
        case "SessionStart":
            return _start(context, payload.source)
        case "UserPromptSubmit" | "PostToolUse" as event:
            is_patch = payload.tool_name == "apply_patch" and b"Success" in bytes(payload.tool_response)
            patched = _PATCHED.findall(bytes(payload.tool_input)) if is_patch else []
            edited = [path.decode(errors="replace") for path in patched]
            return at_turn(context, partial(_fill, context), event == "UserPromptSubmit", edited)
        case "PostCompact" if context.attached_quietly():
            context.remember(structs.replace(context.services.records.get(Sight, context.session), tag=""))
            warning = compaction.leak_warning(
                context, transcript.summary(context.transcript, context.services.timeouts)
            )
            return Delivery("", (warning,) if warning else ())
        case "SessionEnd":
            visits.leave(context)
    return Delivery()


def _start(context: Context, source: str) -> Delivery:
    """The hook of a manual compaction waits for the next turn: it may come twice, or be lost to a quit."""
    records, process = context.services.records, str(context.pid)
    previous = records.get(LastThread, process).session if source == "clear" else None
    context.on_delivery.append(partial(records.put, process, LastThread(context.session)))
    if previous:
        visits.leave(context, previous)
    parent = transcript.parent(context.transcript) if source == "fork" else None
    if parent and is_id(parent) and not context.attached_quietly():
        inherit(context, parent)
    is_continued = source in ("compact", "resume", "fork") and context.attached_quietly()
    held = transcript.held(context.transcript, context.services.timeouts) if is_continued else transcript.Held()
    if source == "compact" or held.has_compacted:
        return Delivery() if held.has_handover else deliver(context, "compaction")
    # We do not find a copy that came through the tool, or that a fork has from its parent.
    tag = held.tag or (records.get(Sight, context.session).tag if is_continued else "")
    return begin(context, _BEGINNINGS.get(source, "startup"), previous, tag)


def _identify(context: Context, meta: dict[str, Any]) -> bool:
    session = meta.get("sessionId")
    context.session = session if isinstance(session, str) and is_id(session) else None
    return bool(meta.get("threadId", session) != session)


def _fill(context: Context) -> Fill | None:
    if not (counts := transcript.fill(context.transcript, context.services.timeouts)):
        return None
    folder, limit = context.envelope.env.get("CODEX_HOME") or f"{context.home}/.codex", 0
    with suppress(OSError, ValueError, TypeError):
        limit = _limit_in(read_or_empty(f"{folder}/config.toml"))
    default = int(counts[1] * _THRESHOLD_SHARE)
    return Fill(counts[0], context.settings.compact_threshold or min(limit or default, default) or 1)


@lru_cache(maxsize=2)
def _limit_in(config: bytes) -> int:
    return int(tomllib.loads(config.decode("utf-8-sig")).get("model_auto_compact_token_limit", 0))
