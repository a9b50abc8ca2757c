"""Command hooks: the whole of the hook route, the backup behind the mod, and the status line."""

import re
from collections.abc import Callable

from msgspec import structs

from workfaced.errors import Refusal
from workfaced.gather.looking import if_it_answers
from workfaced.gather.status import session_status_line
from workfaced.hosts import command_hooks, slash
from workfaced.hosts.claude_code import (
    apps,
    config,
    health,
    part_cache,
    parts,
    past,
    policy,
    previous_session,
    relay,
    running,
    threshold,
    transcript,
)
from workfaced.hosts.claude_code.config import BACKUP_FLAG
from workfaced.hosts.claude_code.hook_payload import Payload
from workfaced.notes.document import digest_of
from workfaced.notes.mark import SUMMARIZER_LABEL
from workfaced.pipeline import Pipeline
from workfaced.processes import environment_at_start
from workfaced.session import events
from workfaced.session.caller import Abilities, Caller
from workfaced.session.compaction import wants_brief
from workfaced.session.outcome import NOTHING, Outcome, tell_owner

_REWINDING_COMMANDS = ("/rewind", "/undo", "/checkpoint")
# For a hand-over beside a tool's result, where there are no parts. The rest is for what goes with it.
_ROOM_IN_ONE_HOOK = parts.HOOK_CAP - 2200

SANDBOX_FIX = 'add "workface *" to `sandbox.excludedCommands` in settings.json'
ABILITIES = Abilities(
    name=config.NAME,
    route="hooks",
    summarizer_limit=parts.HOOK_CAP,
    sandbox_advice=f"If the Bash sandbox is on, ask the owner to {SANDBOX_FIX}.",
)


def status_line(pipeline: Pipeline, body: bytes) -> bytes:
    payload = command_hooks.decode(body, Payload)
    caller = Caller(host=ABILITIES, session=payload.session_id, cwd=payload.cwd)
    with pipeline.services.database.reading():
        line = session_status_line(pipeline.gatherer(caller))
    return f"{line}\n".encode() if line else b""


def respond(pipeline: Pipeline, body: bytes) -> bytes:
    """Return exactly what the hook is to print."""
    payload = command_hooks.decode(body, Payload)
    part, is_backup = _parse_arguments(pipeline.request.args)
    # A subagent's hooks carry its parent's session id.
    is_inside_subagent = payload.agent_id and payload.hook_event_name != "SubagentStart"
    if is_inside_subagent or payload.workface_mod:
        return b""
    host = ABILITIES
    if is_backup:
        host = structs.replace(host, route="backup", tool=config.TOOL if _mod_gives_tool(pipeline, payload) else "")
    caller = Caller(host=host, session=payload.session_id, cwd=payload.cwd, transcript=payload.transcript_path)
    previous_session.follow_parent(pipeline, caller)
    return _Hook(pipeline, caller, payload, is_backup).respond(part, body)


def _parse_arguments(arguments: tuple[str, ...]) -> tuple[int | None, bool]:
    """Return the index of the part that this hook is for, if any, and whether it is a backup hook."""
    part = None
    for argument in arguments:
        if re.fullmatch(rf"--part=[1-{parts.PARTS}]", argument):
            part = int(argument[-1]) - 1
        elif argument != BACKUP_FLAG:
            raise Refusal(f"Unknown argument {argument[:40]!r}. Usage: workface-hook [status | --part=N]")
    return part, BACKUP_FLAG in arguments


def _mod_gives_tool(pipeline: Pipeline, payload: Payload) -> bool:
    """Return whether the agent has our tool, although this event has come to a backup hook."""
    found = health.load(pipeline)
    if found.tool_refusal:
        return False
    if payload.workface_mod_runs or (payload.agent_id and not found.missing_since):
        return True
    rules = policy.read(health.profile(pipeline), None)
    if rules.mods_off or rules.tool_off or found.is_mod_missing(pipeline.request.now):
        return False
    return rules.is_managed or found.is_guarded


class _Hook:
    def __init__(self, pipeline: Pipeline, caller: Caller, payload: Payload, is_backup: bool) -> None:
        self._pipeline = pipeline
        self._caller = caller
        self._payload = payload
        self._is_backup = is_backup
        self._is_in_an_app = apps.is_one(pipeline)

    def respond(self, part: int | None, body: bytes) -> bytes:
        payload = self._payload
        match payload.hook_event_name:
            case "SessionStart":
                return self._in_parts(lambda: self._reaching_owner(self._session_start()), part, body)
            case "PreCompact":
                return self._pre_compact().summarizer_instructions.encode()
            case "PostCompact":
                outcome = self._run(events.SummaryWritten(payload.compact_summary))
                if self._is_in_an_app:
                    apps.keep_for_next_prompt(self._pipeline, self._caller, outcome)
                return self._render(outcome)
            case "UserPromptSubmit":
                return self._in_parts(lambda: self._reaching_owner(self._prompt()), part, body)
            case "PostToolBatch":
                outcome = self._run(events.ToolFinished(payload.edited_paths, room=_ROOM_IN_ONE_HOOK))
                return self._render(self._reaching_owner(outcome))
            case "SubagentStart":
                return self._render(self._run(events.SubagentStarted()))
            case "UserPromptExpansion" if payload.command_name in ("workface", "workface:workface"):
                if slash.hands_over(payload.command_args):
                    return self._in_parts(self._command, part, body)
                return b"" if part else self._render(self._command())
            case "SessionEnd":
                previous_session.end(self._pipeline, self._caller)
        return b""

    def _run(self, event: events.Event) -> Outcome:
        return self._pipeline.run(self._caller, event, self._fill)

    def _reaching_owner(self, outcome: Outcome) -> Outcome:
        return apps.through_the_agent(self._pipeline, self._caller, outcome) if self._is_in_an_app else outcome

    def _session_start(self) -> Outcome:
        pipeline = self._pipeline
        payload = self._payload
        if payload.source == "compact":
            slot = relay.Relay(pipeline, payload.session_id)
            outcome = self._run(events.Compacted(payload.workface_brief or slot.collect()))
            slot.clear()
            return outcome
        project = self._if_it_answers(payload.cwd)
        previous = previous_session.previous_in_process(pipeline, payload.source)
        env = pipeline.request.env
        is_interactive = past.is_attended(env) and not slash.is_under_agent(environment_at_start(running.host_pid(env)))
        outcome = previous_session.start(pipeline, self._caller, payload.source, previous, is_interactive)
        if payload.workface_mod_runs:
            return outcome
        return outcome + tell_owner(health.at_session_start(pipeline, project, self._is_backup))

    def _prompt(self) -> Outcome:
        """Run the event for a prompt. A rewind in the terminal reaches the transcript only after this hook."""
        history = f"{health.profile(self._pipeline)}/history.jsonl"
        typed = transcript.typed_before(history, self._payload, self._pipeline.services.timeouts)
        outcome = self._run(events.Prompted(may_be_rewound=True, seems_rewound=typed in _REWINDING_COMMANDS))
        return outcome + apps.owed_lines(self._pipeline, self._caller) if self._is_in_an_app else outcome

    def _pre_compact(self) -> Outcome:
        pipeline = self._pipeline
        if SUMMARIZER_LABEL in (self._payload.custom_instructions or ""):
            return NOTHING  # the mod has instructed the summarizer
        brief = None
        if self._is_backup:
            is_attached = pipeline.gatherer(self._caller).attached_quietly() is not None
            found = health.load(pipeline)
            is_guarded = found.is_guarded and not found.is_mod_missing(pipeline.request.now)
            if is_guarded and wants_brief(pipeline.request.settings, is_attached):
                brief = relay.Relay(pipeline, self._payload.session_id).ask()
            if not (is_attached or brief):
                # For an unattached session, the mod's silence is no sign that it has failed.
                return structs.replace(self._run(events.CompactionStarting()), summarizer_instructions="")
        is_manual = self._payload.trigger == "manual"
        return self._run(events.CompactionStarting(brief=brief, is_copied_to_context=is_manual))

    def _command(self) -> Outcome:
        if self._is_in_an_app:
            return apps.run_command(self._pipeline, self._caller, self._payload.command_args)
        # No payload says whether a command was typed.
        hosts_environment = environment_at_start(running.host_pid(self._pipeline.request.env))
        caller = slash.with_actor(self._caller, False, hosts_environment)
        return slash.run_as_prompt(self._pipeline, caller, self._payload.command_args)

    def _fill(self) -> events.Fill | None:
        payload = self._payload
        request = self._pipeline.request
        reply = transcript.last_reply(payload.transcript_path, self._pipeline.services.timeouts)
        if not reply:
            return None
        model = payload.model if isinstance(payload.model, str) else reply.model
        window = payload.context_window.context_window_size if payload.context_window else None
        project = self._if_it_answers(request.env.get("CLAUDE_PROJECT_DIR") or payload.cwd)
        return events.Fill(reply.tokens, threshold.threshold(request.env, request.home, project, model, window).tokens)

    def _if_it_answers(self, folder: str | None) -> str | None:
        return if_it_answers(self._pipeline.gatherer(self._caller), folder)

    def _in_parts(self, run: Callable[[], Outcome], part: int | None, body: bytes) -> bytes:
        """Answer one of the hooks among which a hand-over is split. The first to arrive runs the event for all."""
        if part is None:
            return self._render(run())

        def render_all() -> list[bytes]:
            outcome = run()
            first, *later = parts.split(outcome.for_agent, self._pipeline.request.now)
            outcomes = [structs.replace(outcome, for_agent=first), *(Outcome(for_agent=text) for text in later)]
            return [self._render(it) for it in outcomes]

        return part_cache.take(self._pipeline, digest_of(body), part, render_all)

    def _render(self, outcome: Outcome) -> bytes:
        event = self._payload.hook_event_name
        return command_hooks.output(event, outcome, is_command=event == "UserPromptExpansion")
