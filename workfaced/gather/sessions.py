"""Finds out which sessions are running, and what their conversations hold."""

from collections.abc import Iterator
from itertools import islice, takewhile

from workfaced.conversation.message import EVERY_KIND, Kind, Message, Reading
from workfaced.gather.gatherer import Gatherer, RunningSession
from workfaced.handover.quotes import LEAST_SHARE
from workfaced.processes import had_started_by, start_time
from workfaced.session.effects import ForgetProcess
from workfaced.session.facts import LeftOff
from workfaced.session.quoting import shows_work
from workfaced.store.local.attachments import Attachment, Attachments
from workfaced.store.local.history import History

_MOST_SESSIONS_READ = 3
_MOST_MESSAGES = 300
# With this many of the owner's latest messages still in the context, older ones are not missed.
_ENOUGH_KEPT = 50


def running_sessions(gatherer: Gatherer) -> list[RunningSession]:
    sessions = gatherer.hosts.running_sessions(gatherer)
    attachments = Attachments(gatherer.services.database).with_a_process()
    start_times = {pid: start_time(pid) for pid in {attachment.pid for attachment in attachments}}
    for attachment in attachments:
        if had_started_by(start_times[attachment.pid], attachment.since):
            sessions.append(RunningSession(attachment.session, attachment.session[-8:], "open", attachment.host))
        else:
            gatherer.upkeep.append(ForgetProcess(attachment.session, attachment.pid))
    return sessions


def read_own_conversation(
    gatherer: Gatherer, kinds: frozenset[Kind] = EVERY_KIND, is_compacting: bool = False, seconds: float = 1
) -> Iterator[Message]:
    """Read the live branch of the caller's session, also when the question comes from a shell or the tool."""
    caller = gatherer.caller
    host = caller.host.name
    transcript = caller.transcript
    attachment = None if transcript else Attachments(gatherer.services.database).of(caller.session)
    if attachment:
        host = attachment.host
        transcript = attachment.transcript
    reading = Reading(
        host=host, transcript=transcript, kinds=kinds, seconds=seconds, is_compacting=is_compacting, tip=caller.tip
    )
    return gatherer.hosts.conversation(gatherer, reading)


def own_words(gatherer: Gatherer, is_compacting: bool) -> tuple[Message, ...]:
    """Return the owner's latest messages that the host has not kept, the newest first: as many as could be quoted."""
    room = gatherer.request.settings.own_words
    if not room:
        return ()
    found = []
    kept = 0
    for message in read_own_conversation(gatherer, frozenset({"owner"}), is_compacting):
        if message.kind != "owner":
            continue
        if message.is_kept:
            kept += 1
        else:
            found.append(message)
            room -= min(len(message.text), LEAST_SHARE)
        if room <= 0 or kept >= _ENOUGH_KEPT:
            break
    return tuple(found)


def ended_sessions(gatherer: Gatherer, tranche: str) -> list[Attachment]:
    """Return the other sessions that have left the tranche or may have stopped running, the latest first."""
    others = Attachments(gatherer.services.database).of_others(tranche, gatherer.caller.session)
    running = {session.id for session in running_sessions(gatherer)} if others else set()
    return [
        it for it in others if it.until or it.session not in running or gatherer.hosts.is_shared_server(it.host, it.pid)
    ]


def left_off(gatherer: Gatherer, tranche: str, ended: list[Attachment]) -> LeftOff | None:
    """Find the latest of the ended sessions that went on working after it last wrote the notes."""
    history = History(gatherer.services.database, tranche)
    for attachment in ended[:_MOST_SESSIONS_READ]:
        messages = _after_last_write(gatherer, history, attachment)
        if shows_work(messages):
            return LeftOff(attachment.host, messages)
    return None


def _after_last_write(gatherer: Gatherer, history: History, attachment: Attachment) -> tuple[Message, ...]:
    authors = history.authors()
    its_writes = (it.written_at for it in history.versions() if authors.get(it.number) == attachment.session)
    start = max(attachment.since, attachment.reported_at, next(its_writes, 0))
    newest_first = gatherer.hosts.conversation(
        gatherer, Reading(host=attachment.host, transcript=attachment.transcript)
    )
    said = (it for it in newest_first if it.kind in ("owner", "agent", "call") and (it.text or it.kind == "call"))
    since_then = takewhile(lambda it: it.time > start, said)
    return tuple(
        islice((it for it in since_then if not attachment.until or it.time < attachment.until), _MOST_MESSAGES)
    )
