"""Reads what the sessions' conversations hold, for a hand-over."""

from collections.abc import Iterator
from itertools import islice, takewhile

from msgspec import structs

from workfaced.conversation.activity import Activity, activity
from workfaced.conversation.message import EVERY_KIND, OWN_WORDS, Kind, Message, Reading
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.running import running_ids
from workfaced.handover.quotes import LEAST_SHARE, with_questions
from workfaced.notes.document import digest_of
from workfaced.session.effects import Receipt
from workfaced.session.facts import LeftOff, NotesSnapshot
from workfaced.session.quoting import shows_work
from workfaced.store.local.attachments import Attachment, Attachments
from workfaced.store.local.history import History
from workfaced.store.local.receipts import Receipts

_MOST_SESSIONS_READ = 3
_MOST_MESSAGES = 600
# One hand-over may spend both of these, survey the branch and start the worker. All that must fit in two seconds.
_OWN_WORDS_SECONDS = 0.7
_ACTIVITY_SECONDS = 0.4
# A host may date its summary a moment after it has asked for our hand-over.
_SUMMARY_SLACK_SECONDS = 2
# With this many of the owner's latest messages still in the context, older ones are not missed.
_ENOUGH_KEPT = 50


def read_own_conversation(
    gatherer: Gatherer, seconds: float, kinds: frozenset[Kind] = EVERY_KIND, is_compacting: bool = False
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
    for message in with_questions(read_own_conversation(gatherer, _OWN_WORDS_SECONDS, OWN_WORDS, is_compacting)):
        if message.is_kept and message.kind == "owner":
            kept += 1
        else:
            found.append(message)
            room -= min(len(message.text), LEAST_SHARE)
        if room <= 0 or kept >= _ENOUGH_KEPT:
            break
    return tuple(found)


def own_activity(gatherer: Gatherer, snapshot: NotesSnapshot, until: float) -> Activity:
    """Return what the caller's session has done since the live state changed."""
    settings = gatherer.request.settings
    if not settings.own_words or settings.conversations == "none":
        return Activity()
    newest_first = read_own_conversation(gatherer, seconds=_ACTIVITY_SECONDS)
    return activity(newest_first, snapshot.live_state_at, until, snapshot.tranche.path)


def ended_sessions(gatherer: Gatherer, tranche: str) -> list[Attachment]:
    """Return the other sessions that have left the tranche or may have stopped running, the latest first."""
    others = Attachments(gatherer.services.database).of_others(tranche, gatherer.caller.session)
    running = running_ids(gatherer) if others else set()
    return [
        it for it in others if it.until or it.session not in running or gatherer.hosts.is_shared_server(it.host, it.pid)
    ]


def left_off(gatherer: Gatherer, snapshot: NotesSnapshot, ended: list[Attachment]) -> LeftOff | None:
    """Find the latest of the ended sessions that went on working after it last wrote the notes or the live state."""
    history = History(gatherer.services.database, snapshot.tranche.id)
    for attachment in ended[:_MOST_SESSIONS_READ]:
        start = max(attachment.since, attachment.reported_at)
        stretch = _stretch(gatherer, attachment, start)
        done = activity(stretch, max(start, snapshot.live_state_at), gatherer.request.now, snapshot.tranche.path)
        last_write = _last_write(history, attachment.session)
        said = tuple(it for it in stretch if it.kind in ("owner", "agent", "call") and it.time > last_write)
        if shows_work(said):
            return LeftOff(attachment.host, said[0].time, said, done)
        if done:
            return LeftOff(attachment.host, done.time, (), done)
    return None


def standing_brief(gatherer: Gatherer, snapshot: NotesSnapshot) -> Receipt | None:
    """Return the receipt of the tranche's latest brief, unless the live state is newer or its branch was rewound."""
    database = gatherer.services.database
    receipt = next(iter(Receipts(database, snapshot.tranche.id).newest(limit=1, with_brief=True)), None)
    if not receipt or receipt.time <= snapshot.live_state_at:
        return None
    attachment = Attachments(database).of(receipt.session)
    if not attachment:
        return receipt

    # Its summary was written after that session's compaction before it.
    earlier = (it for it in Receipts(database, session=receipt.session).newest() if it.number < receipt.number)
    since = next((it.time for it in earlier if it.occasion == "compaction"), 0)
    reading = Reading(host=attachment.host, transcript=attachment.transcript, seconds=_ACTIVITY_SECONDS)
    for message in gatherer.hosts.conversation(gatherer, reading):
        if message.kind == "unread":
            return receipt
        if message.kind == "summary" and message.time < receipt.time + _SUMMARY_SLACK_SECONDS:
            return receipt if message.time > since else None
    return None


def _stretch(gatherer: Gatherer, attachment: Attachment, start: float) -> list[Message]:
    """Return the latest messages that a session had on the tranche after that time. Results lose their text."""
    newest_first = gatherer.hosts.conversation(
        gatherer, Reading(host=attachment.host, transcript=attachment.transcript)
    )
    said = (it for it in newest_first if it.kind in ("owner", "agent", "call", "result"))
    since_then = takewhile(lambda it: it.time > start, said)
    within = (it for it in since_then if not attachment.until or it.time < attachment.until)
    return [
        structs.replace(it, text="") if it.kind in ("call", "result") else it for it in islice(within, _MOST_MESSAGES)
    ]


def _last_write(history: History, session: str) -> float:
    authors = history.authors()
    return next((it.written_at for it in history.versions() if authors.get(it.number) == session), 0)


def update_token(gatherer: Gatherer, session: str | None) -> str:
    """Derive a session's update token. It is the same each time, so that a preview shows what will be sent."""
    secret = gatherer.services.database.rows("SELECT value FROM secret")
    return digest_of(f"{secret}{session}".encode())[:8]
