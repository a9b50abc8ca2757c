"""Works out which session a new one follows. No payload says."""

from collections.abc import Mapping

from workfaced.data.record import Record
from workfaced.hosts.claude_code import running, transcript
from workfaced.hosts.command_hooks import beginning_of
from workfaced.pipeline import Pipeline
from workfaced.protocol import is_id
from workfaced.session import events
from workfaced.session.caller import Caller
from workfaced.session.outcome import Outcome

_SUCCESSION_SECONDS = 60


class EndedSession(Record, frozen=True):
    """The last session to end in a host process."""

    kind = "EndedSession"
    session: str | None = None
    ended_at: float = 0


class ForkOfUnknownParent(Record, frozen=True):
    """A session from --fork-session, whose transcript names its parent but is written only during its first turn."""

    kind = "Forked"
    transcript: str = ""


def start(pipeline: Pipeline, caller: Caller, source: str, previous: str | None, is_interactive: bool) -> Outcome:
    """Run the event for a SessionStart that is no compaction's."""
    if source == "fork" and not previous:
        pipeline.save_on_delivery(ForkOfUnknownParent(caller.transcript), caller.session or "")
    return pipeline.run(caller, events.Started(beginning_of(source), previous, is_interactive))


def previous_in_process(pipeline: Pipeline, source: str) -> str | None:
    """Return the session that has just ended in the hook's host, or the one that it was told to fork."""
    env = pipeline.request.env
    ended = pipeline.services.records.get(EndedSession, env.get("CLAUDE_PID"))
    if abs(pipeline.request.now - ended.ended_at) < _SUCCESSION_SECONDS:
        return ended.session
    return _named_by_resume_flag(pipeline, env) if source == "fork" else None


def parent_of_shortened_fork(pipeline: Pipeline) -> str | None:
    """Return the session that the mod's host has forked at an earlier turn. That fork may lack the notes."""
    env = {"CLAUDE_PID": str(pipeline.request.parent_pid)}
    return _named_by_resume_flag(pipeline, env) if running.host_flag(env, "--resume-session-at") else None


def _named_by_resume_flag(pipeline: Pipeline, env: Mapping[str, str]) -> str | None:
    named = running.host_flag(env, "--resume", "-r")
    return named if named and is_id(named) and pipeline.services.root.markers.exists(named) else None


def end(pipeline: Pipeline, caller: Caller) -> None:
    pipeline.run(caller, events.Ended())
    pid = pipeline.request.env.get("CLAUDE_PID")
    if pid:
        pipeline.save(EndedSession(caller.session, pipeline.request.now), pid)


def follow_parent(pipeline: Pipeline, caller: Caller) -> None:
    """Attach a fork to its parent's tranche, as soon as its transcript names the parent. Call it at every event."""
    services = pipeline.services
    session = caller.session or ""
    path = services.records.get(ForkOfUnknownParent, session).transcript
    if not path:
        return
    has_marker = services.root.markers.exists(session)
    parent = None if has_marker else transcript.parent(path, session, services.timeouts)
    if has_marker or parent or transcript.last_reply(path, services.timeouts):
        pipeline.save(ForkOfUnknownParent(), session)
    if parent and is_id(parent):
        pipeline.run_prelude(caller, events.Forked(parent))
