"""Finds out which sessions are running, and what each is doing."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from msgspec import structs

from workfaced.conversation.past import short_id
from workfaced.data.attachment import Attachment
from workfaced.errors import Refusal
from workfaced.gather.gatherer import Gatherer
from workfaced.notes.text import fold
from workfaced.processes import had_started_by, start_time
from workfaced.session.caller import is_session
from workfaced.session.effects import ForgetProcess
from workfaced.store import session_states
from workfaced.store.attachments import Attachments
from workfaced.view.overview import SessionSummary, Status

_MOST_READ_ON_THE_LOOP = 100
# A session that has ended is listed for this long, if it is among its tranche's latest.
_ENDED_SECONDS = 24 * 3600
_MOST_ENDED = 3


def running_ids(gatherer: Gatherer) -> set[str]:
    listed = gatherer.hosts.running_sessions(gatherer)
    return {session.id for session in listed} | {attachment.session for attachment in _with_live_process(gatherer)}


def hosts_names(gatherer: Gatherer) -> dict[str, str]:
    """Return what the hosts call the sessions that they list as running."""
    return {session.id: session.name for session in gatherer.hosts.running_sessions(gatherer)}


def names_of(gatherer: Gatherer, sessions: Iterable[str | None]) -> dict[str, str]:
    """Return each session's one name: its host's for it, now or when it attached, or else a part of its id."""
    wanted = {it for it in sessions if it and is_session(it)}
    running = hosts_names(gatherer) if wanted else {}
    attachments = Attachments(gatherer.services.database)
    stored = {it.session: it.name for it in map(attachments.of, wanted) if it}
    return {it: fold(running.get(it) or stored.get(it) or short_id(it)) for it in wanted}


def sessions_by_tranche(gatherer: Gatherer) -> dict[str, list[SessionSummary]]:
    """Return each tranche's sessions, by its id, and under "" those that run with none. Waiting ones come first."""
    found = {session.id: session for session in gatherer.hosts.running_sessions(gatherer)}
    for attachment in _with_live_process(gatherer):
        status = gatherer.hosts.status_of(gatherer, attachment.host, attachment.session, attachment.pid)
        found.setdefault(attachment.session, _summary(attachment, status))
    for attachment in Attachments(gatherer.services.database).since(gatherer.request.now - _ENDED_SECONDS):
        found.setdefault(attachment.session, _summary(attachment, "ended"))
    _leave_loop_if_many(gatherer, len(found))

    root = gatherer.services.root
    by_marker = defaultdict[str | None, list[SessionSummary]](list)
    for session in found.values():
        with suppress(Refusal):
            by_marker[root.markers.read(session.id, gatherer.request.home)].append(session)
    by_tranche = defaultdict[str, list[SessionSummary]](list)
    for sessions in by_marker.values():
        with suppress(Refusal):
            tranche = root.attached(sessions[0].id, gatherer.request.home)
            by_tranche[tranche.id if tranche else ""] += (it for it in sessions if tranche or it.status != "ended")
    return {tranche: _for_listing(gatherer, tranche, sessions) for tranche, sessions in by_tranche.items()}


def _with_live_process(gatherer: Gatherer) -> list[Attachment]:
    attachments = Attachments(gatherer.services.database).with_a_process()
    _leave_loop_if_many(gatherer, len(attachments))
    start_times = {pid: start_time(pid) for pid in {attachment.pid for attachment in attachments}}
    live = []
    for attachment in attachments:
        if had_started_by(start_times[attachment.pid], attachment.since):
            live.append(attachment)
        else:
            gatherer.catch_up.append(ForgetProcess(attachment.session, attachment.pid))
    return live


def _leave_loop_if_many(gatherer: Gatherer, sessions: int) -> None:
    if sessions > _MOST_READ_ON_THE_LOOP:
        gatherer.services.timeouts.leave_loop()


def _summary(attachment: Attachment, status: Status) -> SessionSummary:
    return SessionSummary(
        attachment.session,
        attachment.name or short_id(attachment.session),
        status,
        attachment.host,
        attachment.worktree,
    )


def _for_listing(gatherer: Gatherer, tranche: str, sessions: list[SessionSummary]) -> list[SessionSummary]:
    ordered = sorted(sessions, key=lambda session: session.place_in_list)
    running = sum(session.status != "ended" for session in ordered)

    def with_folder(session: SessionSummary) -> SessionSummary:
        """Outside git there is no work tree to name."""
        if session.folder:
            return session
        state = session_states.load(gatherer.services.database, session.id, tranche)
        return structs.replace(session, folder=state.seen.cwd or "")

    return [with_folder(session) for session in ordered[: running + _MOST_ENDED]]
