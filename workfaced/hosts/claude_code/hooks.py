"""Command hooks: the whole of the hook route, the safety net behind the mod, and the status line."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Raw, Struct, structs

from workfaced.errors import Refusal
from workfaced.handover.brief import Brief
from workfaced.hosts import command_hooks, slash
from workfaced.hosts.claude_code import config, health, parts, policy, previous_session, relay, threshold, transcript
from workfaced.hosts.claude_code.part_cache import PartCache
from workfaced.notes.document import digest_of
from workfaced.notes.mark import SUMMARIZER_LABEL
from workfaced.protocol import Id
from workfaced.session import compaction, view
from workfaced.session.context import Abilities, Context
from workfaced.session.delivery import Delivery, deliver
from workfaced.session.reminders import Fill, at_turn, for_subagent
from workfaced.session.workface import Workface

EDITING_TOOLS = ("Edit", "Write", "MultiEdit")
_FAILURE = re.compile(rb'"(?!(The file|File created|Applied) )')
SANDBOX_FIX = 'add "workface *" to `sandbox.excludedCommands` in settings.json'
ABILITIES = Abilities(
    name=config.NAME,
    route="hooks",
    summarizer_units=parts.HOOK_CAP,
    sandbox_advice=f"If the Bash sandbox is on, ask the owner to {SANDBOX_FIX}.",
)


class _ContextWindow(Struct):
    context_window_size: int | None = None


class _Target(Struct):
    file_path: Any = None


class _ToolCall(Struct):
    tool_name: str = ""
    tool_input: _Target | str | None = None
    tool_response: Raw = Raw()

    @property
    def has_edited(self) -> bool:
        return self.tool_name in EDITING_TOOLS and not _FAILURE.match(self.tool_response)


class Payload(Struct):
    """The fields that we use. The rest, prompts and tool output among them, are skipped unread."""

    session_id: Id
    hook_event_name: str = ""
    cwd: str | None = None
    agent_id: str | None = None
    transcript_path: str = ""
    source: str = ""
    trigger: str = ""
    custom_instructions: str | None = None
    compact_summary: str = ""
    command_name: str = ""
    command_args: str = ""
    model: str | dict[str, Any] | None = None
    context_window: _ContextWindow | None = None
    tool_calls: list[_ToolCall] = []
    # The mod adds these: that it has the event in hand; or else that it runs, and the brief that it cannot deliver.
    workface_mod: bool = False
    workface_mod_runs: bool = False
    workface_brief: Brief | None = None


def status_line(context: Context, body: bytes) -> bytes:
    payload = command_hooks.decode(body, Payload)
    context.session, context.cwd = payload.session_id, payload.cwd
    return f"{line}\n".encode() if (line := view.status_text(context)) else b""


def respond(context: Context, body: bytes) -> bytes:
    """Exactly what the hook is to print."""
    return _Hook(context, body).respond()


class _Hook:
    def __init__(self, context: Context, body: bytes) -> None:
        self._context, self._envelope, self._body = context, context.envelope, body
        self._payload = command_hooks.decode(body, Payload)
        self._part: int | None = None
        self._is_net = False
        context.session, context.cwd, context.host = self._payload.session_id, self._payload.cwd, ABILITIES
        context.transcript = self._payload.transcript_path
        for argument in context.envelope.args:
            if argument == "--net":
                self._is_net = True
            elif re.fullmatch(rf"--part=[1-{parts.PARTS}]", argument):
                self._part = int(argument[-1]) - 1
            else:
                raise Refusal(f"Unknown argument {argument[:40]!r}. Usage: workface-hook [status | --part=N]")

    def respond(self) -> bytes:
        # A subagent's hooks carry its parent's session id.
        is_subagents_start = self._payload.hook_event_name == "SubagentStart"
        if (self._payload.agent_id and not is_subagents_start) or self._payload.workface_mod:
            return b""
        context = self._context
        if self._is_net:
            context.host = structs.replace(ABILITIES, route="net", tool=config.TOOL if self._has_tool() else "")
        previous_session.follow_parent(context)
        match self._payload.hook_event_name:
            case "SessionStart":
                return self._in_parts(self._session_start)
            case "SessionEnd":
                previous_session.end(context)
            case "PreCompact":
                return self._pre_compact().encode()
            case "PostCompact":
                warning = compaction.leak_warning(self._context, self._payload.compact_summary)
                return self._output(Delivery("", (warning,) if warning else ()))
            case "UserPromptSubmit" | "PostToolBatch" | "PostToolUse" as event:
                inputs = (call.tool_input for call in self._payload.tool_calls if call.has_edited)
                edited = [str(given.file_path) for given in inputs if isinstance(given, _Target)]
                return self._output(at_turn(context, self._fill, event == "UserPromptSubmit", edited))
            case "SubagentStart":
                return self._output(Delivery(for_subagent(context)))
            case "UserPromptExpansion" if self._payload.command_name in ("workface", "workface:workface"):
                if slash.hands_over(self._payload.command_args):
                    return self._in_parts(self._command)
                return b"" if self._part else self._output(self._command())
        return b""

    def _has_tool(self) -> bool:
        context, found = self._context, health.of(self._context)
        if self._payload.workface_mod_runs or (self._payload.agent_id and not found.missing_since):
            return not found.tool_refusal
        rules = policy.read(health.profile(context), None)
        is_passed_by = rules.is_managed or found.is_guarded
        return is_passed_by and not (
            rules.mods_off or rules.tool_off or found.tool_refusal or health.is_missing(context)
        )

    def _session_start(self) -> Delivery:
        context, payload = self._context, self._payload
        if payload.source == "compact":
            delivery = deliver(context, "compaction", payload.workface_brief or relay.collect(context))
            relay.clear(context)
            return delivery
        previous = previous_session.previous_in_process(context, payload.source)
        delivery = previous_session.start(context, payload.source, payload.transcript_path, previous)
        notices = () if payload.workface_mod_runs else health.at_session_start(context, self._is_net)
        return Delivery(delivery.for_agent, (*delivery.for_owner, *notices))

    def _pre_compact(self) -> str:
        context = self._context
        if SUMMARIZER_LABEL in (self._payload.custom_instructions or ""):
            return ""
        is_guarded = self._is_net and health.of(context).is_guarded and not health.is_missing(context)
        brief = relay.ask(context) if is_guarded and compaction.wants_brief(context) else None
        workface = Workface.attached(context)
        # For an unattached session, the mod's silence is no sign that it has failed.
        if self._is_net and not (workface or brief):
            return ""
        # After a manual /compact the host copies this output into the new context.
        if self._payload.trigger == "manual":
            return compaction.instructions_quoting_nothing(context, workface, brief)
        return compaction.instructions(context, workface, brief=brief)

    def _command(self) -> Delivery:
        arguments = self._payload.command_args.strip()
        self._context.actor = slash.typist(
            int(pid) if (pid := self._envelope.env.get("CLAUDE_PID", "")).isdecimal() else 0
        )
        result = slash.run(self._context, arguments or "status")
        pointer = (
            () if arguments else ("`workface show` in a terminal shows the notes; `/workface help` lists the verbs.",)
        )
        return Delivery(result.handover, (result.text, *pointer))

    def _fill(self) -> Fill | None:
        context, payload, env = self._context, self._payload, self._envelope.env
        if not (reply := transcript.last_reply(payload.transcript_path, context.services.timeouts)):
            return None
        if context.settings.compact_threshold:
            return Fill(reply.tokens, context.settings.compact_threshold)
        model = payload.model if isinstance(payload.model, str) else reply.model
        window = payload.context_window.context_window_size if payload.context_window else None
        project = env.get("CLAUDE_PROJECT_DIR") or payload.cwd
        return Fill(reply.tokens, threshold.threshold(env, context.home, project, model, window).tokens)

    def _in_parts(self, make: Callable[[], Delivery]) -> bytes:
        if self._part is None:
            return self._output(make())
        context = self._context
        readings = PartCache(context.services.scratch, context.services.timeouts)
        with readings.shared(digest_of(self._body), self._part, self._envelope.id, context.on_delivery) as replies:
            if not replies:
                delivery = make()
                context.take_as_delivered()  # the other hooks deliver this reading, whatever becomes of our own reply
                context.services.database.later(readings.prune)
                first, *later = parts.split(delivery.for_agent, context.now)
                replies += map(self._output, [Delivery(first, delivery.for_owner), *map(Delivery, later)])
        return replies[self._part] if self._part < len(replies) else b""

    def _output(self, delivery: Delivery) -> bytes:
        event = self._payload.hook_event_name
        return command_hooks.output(event, delivery, is_command=event == "UserPromptExpansion")
