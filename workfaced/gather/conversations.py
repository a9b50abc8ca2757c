"""Which conversations a caller may search and recall from, and the gate that their text passes."""

import mmap
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Struct, structs

from workfaced.conversation.message import Message, Reading, Span
from workfaced.conversation.past import PastSession, TextFiles
from workfaced.conversation.recapping import is_about_secrets
from workfaced.data.attachment import Attachment
from workfaced.data.resumed import Resumed
from workfaced.files import open_unblocked
from workfaced.gate import Gate
from workfaced.gather import visibility
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.project import Project, sessions_of
from workfaced.notes.document import digest_of
from workfaced.notes.tranche import Tranche
from workfaced.session.quoting import may_read
from workfaced.store.attachments import Attachments

_OUR_COMMAND = re.compile(
    r"^\s*(\S*/)?workface\s[^;&|]*$|\bworkface\s+(search|recall|resume|attach|start|show|preview|receipts|history|brief)\b"
)


# Every hand-over that a host has stored holds this.
_NOTES_TAG = re.compile(rb"<notes-[0-9a-f]{8}>")
# The times between which a conversation is open. The second is None for one that goes on.
Stretch = tuple[float, float | None]
_WHOLE: tuple[Stretch, ...] = ((0, None),)


class Source(Struct, frozen=True):
    """One session's conversation, as far as it is open to the caller."""

    session: str
    host: str
    transcript: str
    # The latest first.
    stretches: tuple[Stretch, ...] = _WHOLE
    # The name of the tranche whose conversation it is, if it is one's.
    tranche: str = ""
    files: TextFiles = TextFiles()
    # Whether it may have been on a tranche without our having a record of that, as before `state.db` was lost.
    is_doubtful: bool = False

    @property
    def key(self) -> str:
        """Return how a REF names it."""
        return digest_of(self.session.encode())[:4]

    def covers(self, time: float) -> bool:
        return any(since <= time and (until is None or time < until) for since, until in self.stretches)


class Scope(Struct, frozen=True):
    sources: tuple[Source, ...]
    gate: Gate
    # The other hosts whose conversations the setting keeps from this caller.
    withheld_hosts: tuple[str, ...] = ()
    # Why some or all of the conversations are closed to it, if there is another reason.
    why_closed: str = ""
    withholds_secret_files: bool = False


def scope_of(gatherer: Gatherer, tranches: Sequence[Tranche], project: Project | None) -> Scope:
    """Return the conversations of those tranches, and then the project's, that the caller may read."""
    caller = gatherer.caller
    setting = gatherer.request.settings.conversations
    attached = gatherer.attached_quietly()
    sources = [source for tranche in tranches for source in _of_tranche(gatherer, tranche)]
    if caller.session and not (tranches or attached):
        reading = own_reading(gatherer)
        sources.append(Source(caller.session, reading.host, reading.transcript))
    if project:
        sources = _with_the_projects(gatherer, sources, project)
    sessions = (source.session for source in sources)
    gate = visibility.conversation_gate(gatherer, tranches, sessions, is_for_model=caller.reaches_agent)
    if not caller.reaches_agent:
        return Scope(tuple(sources), gate)
    if caller.is_anothers_session or any(not attached or attached.id != it.id for it in tranches):
        return Scope((), gate, why_closed="an agent searches only those of its own session and its attached tranche")
    if setting == "none":
        return Scope((), gate, why_closed='the setting `conversations` is "none"')
    is_open = partial(may_read, gatherer.request.settings, caller.host.name)
    allowed = tuple(it for it in sources if it.session == caller.session or is_open(it.host))
    closed_hosts = tuple(
        dict.fromkeys(it.host for it in sources if it.session != caller.session and not is_open(it.host))
    )
    if setting == "session" and closed_hosts:
        return Scope(allowed, gate, why_closed='the setting `conversations` is "session"')
    has_others = any(it.session != caller.session for it in allowed)
    return Scope(allowed, gate, withheld_hosts=closed_hosts, withholds_secret_files=has_others)


def outside_tranches(gatherer: Gatherer, past: PastSession) -> Source:
    """Return what a session did while it was on no tranche."""
    attachments = Attachments(gatherer.services.database).all_of_session(past.session)
    on_tranches = [it for it in attachments if it.tranche]
    # A fork begins with its parent's messages, of which we know only that the later ones are its own to share.
    since = on_tranches[0].covers_until if on_tranches else min((it.covers_from for it in attachments), default=0)
    is_attached = since is None or gatherer.services.root.markers.names_notes(past.session)
    stretches = () if since is None or is_attached else ((since, None),)
    return Source(past.session, past.host, past.transcript, stretches, files=past.files, is_doubtful=not since)


def resumed_by(gatherer: Gatherer, session: str | None, reader_host: str) -> list[Span]:
    """Return the earlier conversations that a session goes on from, as far as an agent in that host may read them."""

    def is_still_open(span: Span) -> bool:
        past = PastSession(session=span.session, host=span.host, transcript=span.transcript, cwd=span.cwd, time=0)
        is_outside_tranches = outside_tranches(gatherer, past).covers(span.since)
        return is_outside_tranches and may_read(gatherer.request.settings, reader_host, span.host)

    spans = gatherer.services.records.get(Resumed, session).spans
    return [it for it in spans if it.session not in (session, gatherer.caller.session) and is_still_open(it)]


def has_had_notes(source: Source, most_bytes: int = sys.maxsize) -> bool:
    """Return whether a doubtful source's transcript shows a hand-over of notes."""
    for path in source.files.paths[:1] if source.is_doubtful else ():
        with (
            suppress(OSError, ValueError),
            open_unblocked(path) as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            return bool(_NOTES_TAG.search(data, 0, most_bytes))
    return False


def read(
    gatherer: Gatherer, source: Source, deadline: float, sieve: Callable[[bytes], bool] | None = None
) -> Iterator[Message]:
    """Yield what was said and done in the source's stretches, the newest first, and "unread" if that ends early."""
    if has_had_notes(source):
        return
    seconds = deadline - time.monotonic()
    reading = Reading(host=source.host, transcript=source.transcript, seconds=seconds, sieve=sieve)
    for message in gatherer.hosts.conversation(gatherer, reading):
        is_said = message.kind in ("owner", "agent", "call", "result", "shown")
        if message.kind == "unread" or (is_said and source.covers(message.time)):
            yield message


def is_ours(call: Message) -> bool:
    """Return whether a call is of our tool or command. Its result is our own reply, or an earlier search."""
    return call.tool.endswith("workface") or bool(_OUR_COMMAND.search(call.command[:4000]))


def is_withheld(gatherer: Gatherer, source: Source, call: Message) -> bool:
    """Return whether a call is about a file of secrets, and the reader is a model that did not make it."""
    caller = gatherer.caller
    return caller.reaches_agent and source.session != caller.session and is_about_secrets(call)


def own_reading(gatherer: Gatherer, seconds: float = 1, is_compacting: bool = False) -> Reading:
    """Return how to read the caller's session, also when the question comes from a shell or the tool."""
    caller = gatherer.caller
    where: Reading | Attachment | None = Reading(host=caller.host.name, transcript=caller.transcript)
    if not caller.transcript and caller.session:
        where = Attachments(gatherer.services.database).of(caller.session)
        if not (where and where.transcript) and (
            caller.surface == "shell" or not gatherer.services.timeouts.is_on_loop
        ):
            where = gatherer.hosts.find_transcript(gatherer.request, caller.session)
    host, transcript = (where.host, where.transcript) if where else (caller.host.name, "")
    return Reading(host=host, transcript=transcript, seconds=seconds, is_compacting=is_compacting, tip=caller.tip)


def _of_tranche(gatherer: Gatherer, tranche: Tranche) -> list[Source]:
    by_session: dict[str, list[Attachment]] = {}
    for attachment in Attachments(gatherer.services.database).all_of_tranche(tranche.id):
        by_session.setdefault(attachment.session, []).append(attachment)
    sources = []
    for session, attachments in by_session.items():
        stretches = tuple((it.covers_from, it.covers_until) for it in attachments)
        sources.append(Source(session, *_where(gatherer, attachments[0]), stretches, tranche.name))
    return sorted(sources, key=lambda it: it.session != gatherer.caller.session)


def _where(gatherer: Gatherer, latest: Attachment) -> tuple[str, str]:
    """Return the host and the transcript of an attachment's session."""
    caller = gatherer.caller
    if latest.session == caller.session and caller.transcript:
        return caller.host.name, caller.transcript
    found = None if latest.transcript else gatherer.hosts.find_transcript(gatherer.request, latest.session)
    return (found or latest).host, (found or latest).transcript


def _with_the_projects(gatherer: Gatherer, sources: list[Source], project: Project) -> list[Source]:
    """Add the project's sessions: for a person all of each, and for an agent what it did on no tranche."""
    caller = gatherer.caller
    by_session: dict[str, Source] = {}
    for source in sources:
        known = by_session.get(source.session)
        by_session[source.session] = (
            structs.replace(known, stretches=known.stretches + source.stretches) if known else source
        )
    for past in sessions_of(gatherer, project, host=None):
        new = (
            outside_tranches(gatherer, past)
            if caller.reaches_agent
            else Source(past.session, past.host, past.transcript)
        )
        known = by_session.get(past.session)
        if known:
            by_session[past.session] = structs.replace(
                known, stretches=new.stretches + known.stretches, files=past.files
            )
        elif new.stretches:
            by_session[past.session] = structs.replace(new, files=past.files)
    return list(by_session.values())
