"""Which session a new one follows. No payload says."""

from workfaced.hosts.claude_code import config, transcript
from workfaced.protocol import is_id
from workfaced.session import visits
from workfaced.session.begin import Beginning, begin, inherit
from workfaced.session.context import Context
from workfaced.session.delivery import Delivery
from workfaced.store.local.records import Record

_BEGINNINGS: dict[str, Beginning] = {"resume": "resume", "fork": "branch", "clear": "clear"}
_SUCCESSION_SECONDS = 60


class EndedSession(Record, frozen=True):
    """The last session to end in a host process."""

    kind = "EndedSession"

    session: str | None = None
    ended_at: float = 0


class Forked(Record, frozen=True):
    """A session from --fork-session, whose transcript names its parent but is written only during its first turn."""

    kind = "Forked"

    transcript: str = ""


def start(context: Context, source: str, path: str, previous: str | None) -> Delivery:
    if source == "fork" and not previous:
        context.remember(Forked(path))
    is_continued = source in ("resume", "fork") and context.attached_quietly()
    held = transcript.notes_in_context(path, context.services.timeouts) if is_continued else ""
    return begin(context, _BEGINNINGS.get(source, "startup"), previous, held)


def previous_in_process(context: Context, source: str) -> str | None:
    env = context.envelope.env
    ended = context.services.records.get(EndedSession, env.get("CLAUDE_PID"))
    if context.now - ended.ended_at < _SUCCESSION_SECONDS:
        return ended.session
    named = config.host_flag(env, "--resume", "-r") if source == "fork" else None
    return named if named and is_id(named) and context.services.root.has_marker(named) else None


def end(context: Context) -> None:
    visits.leave(context)
    if pid := context.envelope.env.get("CLAUDE_PID"):
        context.services.records.put(pid, EndedSession(context.session, context.now))


def follow_parent(context: Context) -> None:
    """Call it at every event. A fork has its parent's hand-over in its conversation already."""
    records, session = context.services.records, context.session or ""
    if not (path := records.get(Forked, session).transcript):
        return
    has_marker = context.services.root.has_marker(session)
    parent = None if has_marker else transcript.parent(path, session, context.services.timeouts)
    if parent and is_id(parent):
        inherit(context, parent)
    if has_marker or parent or transcript.last_reply(path, context.services.timeouts):
        records.put(session, Forked())
