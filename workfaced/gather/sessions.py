"""Finds out which sessions are running, and what their conversations hold."""

from itertools import takewhile

from workfaced.conversation.utterance import Utterance
from workfaced.gather.gatherer import Gatherer, RunningSession
from workfaced.handover.quotes import LEAST_SHARE
from workfaced.processes import had_started_by, start_time
from workfaced.session.effects import ForgetProcess
from workfaced.session.facts import LeftOff
from workfaced.session.quoting import shows_work
from workfaced.store.local.attachments import Attachment, Attachments
from workfaced.store.local.history import History

_MOST_SESSIONS_READ = 3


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


def own_words(gatherer: Gatherer, kept_since: float) -> tuple[Utterance, ...]:
    """Return the owner's latest messages that the host has not kept, the newest first: as many as could be quoted."""
    caller = gatherer.caller
    room = gatherer.request.settings.own_words
    if caller.host.keeps_own_words or not room:
        return ()
    host = caller.host.name
    transcript = caller.transcript
    attachment = None if transcript else Attachments(gatherer.services.database).of(caller.session)
    if attachment:
        host = attachment.host
        transcript = attachment.transcript

    found = []
    for utterance in gatherer.hosts.conversation(gatherer, host, transcript):
        if utterance.speaker == "owner" and not utterance.is_kept and utterance.time < kept_since:
            found.append(utterance)
            room -= min(len(utterance.text), LEAST_SHARE)
            if room <= 0:
                break
    return tuple(found)


def ended_sessions(gatherer: Gatherer, tranche: str) -> list[Attachment]:
    """Return the other sessions that have left the tranche or have stopped running, the latest first."""
    others = Attachments(gatherer.services.database).of_others(tranche, gatherer.caller.session)
    running = {session.id for session in running_sessions(gatherer)} if others else set()
    return [attachment for attachment in others if attachment.until or attachment.session not in running]


def left_off(gatherer: Gatherer, tranche: str, ended: list[Attachment]) -> LeftOff | None:
    """Find the latest of the ended sessions that went on working after it last wrote the notes."""
    history = History(gatherer.services.database, tranche)
    for attachment in ended[:_MOST_SESSIONS_READ]:
        utterances = _after_last_write(gatherer, history, attachment)
        if shows_work(utterances):
            return LeftOff(attachment.host, utterances)
    return None


def _after_last_write(gatherer: Gatherer, history: History, attachment: Attachment) -> tuple[Utterance, ...]:
    authors = history.authors()
    its_writes = (it.written_at for it in history.versions() if authors.get(it.number) == attachment.session)
    start = max(attachment.since, next(its_writes, 0))
    newest_first = gatherer.hosts.conversation(gatherer, attachment.host, attachment.transcript)
    since_then = takewhile(lambda it: it.time > start, newest_first)
    return tuple(it for it in since_then if not attachment.until or it.time < attachment.until)
