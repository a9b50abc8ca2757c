"""Finds where the last session on the caller's branch stopped, among those of the project that had no tranche."""

import time
from collections.abc import Iterator
from itertools import islice

from workfaced.conversation.message import Reading, Span
from workfaced.conversation.past import PastSession
from workfaced.gather import conversations, recaps
from workfaced.gather.conversations import Source
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.project import Project, sessions_of, was_on_this_branch
from workfaced.session.facts import HandoverFacts
from workfaced.session.quoting import may_read
from workfaced.store.attachments import Attachments

WEEK_SECONDS = 7 * 24 * 3600
# For a hook, which must not read all that the project has.
_MOST_LOOKED_AT = 20
_BYTES_FOR_A_HOOK = 1 << 18
_READING_SECONDS = 3


def latest_time(gatherer: Gatherer, project: Project) -> float | None:
    """Return when the last such session stopped, if that was within a week. It reads none of their messages."""
    found = islice(_sessions(gatherer, project, gatherer.request.now - WEEK_SECONDS), _MOST_LOOKED_AT)
    for past in found:
        source = _open_part(gatherer, project, past)
        if source and not conversations.has_had_notes(source, _BYTES_FOR_A_HOOK):
            return past.time
    return None


def last_session(gatherer: Gatherer, project: Project, after: float = 0) -> HandoverFacts | None:
    """Recap the last one that stopped after that time. An interactive one goes before any that was not."""
    gatherer.services.timeouts.leave_loop()
    attachments = Attachments(gatherer.services.database)

    def is_headless(past: PastSession) -> bool:
        known = attachments.of(past.session)
        return past.is_headless or bool(known and known.is_headless and not past.branch_at)

    for past in sorted((it for it in _sessions(gatherer, project, 0) if it.time > after), key=is_headless):
        source = _open_part(gatherer, project, past)
        if not source:
            continue
        deadline = time.monotonic() + _READING_SECONDS
        messages = conversations.read(gatherer, source, deadline)
        reading = Reading(host=past.host, transcript=past.transcript)
        since = source.stretches[0][0]
        found = recaps.of_messages(gatherer, messages, None if since else reading, past.cwd)
        if found.newest:
            resumed = conversations.resumed_by(gatherer, past.session, past.host)
            found = recaps.with_resumed(gatherer, found, resumed, deadline)
            span = Span(
                session=past.session,
                host=past.host,
                transcript=past.transcript,
                newest=found.newest,
                stopped_at=found.stopped_at,
                since=since,
                until=past.time,
                cwd=past.cwd,
                resumed=found.resumed,
            )
            return HandoverFacts(recap=found, span=span, is_earlier_session=True)
    return None


def _sessions(gatherer: Gatherer, project: Project, since: float) -> Iterator[PastSession]:
    """Yield the other sessions that the setting `conversations` lets the caller read."""
    caller = gatherer.caller
    settings = gatherer.request.settings
    if caller.is_anothers_session or (
        caller.reaches_agent and not may_read(settings, caller.host.name, caller.host.name)
    ):
        return
    host = caller.host.name if caller.reaches_agent and settings.conversations != "all" else None
    yield from (it for it in sessions_of(gatherer, project, host, since) if it.session != caller.session)


def _open_part(gatherer: Gatherer, project: Project, past: PastSession) -> Source | None:
    source = conversations.outside_tranches(gatherer, past)
    is_open = source.stretches and past.time > source.stretches[0][0]
    return source if is_open and was_on_this_branch(gatherer, project, past) else None
