"""Reads what the sessions' conversations hold, for a hand-over."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, takewhile

from msgspec import structs

from workfaced.conversation.activity import activity
from workfaced.conversation.message import Message, Reading, Span
from workfaced.conversation.recap import WORK, Recap
from workfaced.conversation.recapping import END_CHARACTERS, recap
from workfaced.data.attachment import WITHHELD, Attachment
from workfaced.data.receipt import Receipt
from workfaced.gather import visibility
from workfaced.gather.conversations import own_reading
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.running import running_ids
from workfaced.notes.tranche import Tranche
from workfaced.session.facts import LeftOff, NotesSnapshot
from workfaced.session.quoting import may_read, shows_work
from workfaced.store.attachments import Attachments
from workfaced.store.database import Database
from workfaced.store.history import History
from workfaced.store.receipts import Receipts

_MOST_SESSIONS_READ = 3
_MOST_MESSAGES = 600
_BRIEF_SECONDS = 0.4
# A host may date its summary a moment after it has asked for our hand-over.
_SUMMARY_SLACK_SECONDS = 2


def read_own_conversation(gatherer: Gatherer, seconds: float) -> Iterator[Message]:
    return gatherer.hosts.conversation(gatherer, own_reading(gatherer, seconds))


def own_last_brief(gatherer: Gatherer, tranche: Tranche | None, found: Recap) -> Receipt | None:
    """Return the receipt of the session's latest brief, unless the owner has taken that compaction back."""
    database = gatherer.services.database
    session = gatherer.caller.session
    receipts = Receipts(database, session=session).newest(limit=1, with_brief=True) if session else []
    receipt = next((it for it in receipts if it.tranche in ("", tranche and tranche.name)), None)
    if receipt and tranche and receipt.tranche:
        receipt = visibility.receipts(gatherer, tranche, is_for_model=True).find(receipt.number)
    if not receipt:
        return None
    since = _compaction_before(database, receipt)
    is_on_branch = any(since < time < receipt.time + _SUMMARY_SLACK_SECONDS for time in found.summary_times)
    return receipt if is_on_branch or found.stopped_at is not None or not found.newest else None


def ended_sessions(gatherer: Gatherer, tranche: str) -> list[Attachment]:
    """Return the other sessions that have left the tranche or may have stopped running, the latest first."""
    others = Attachments(gatherer.services.database).of_others(tranche, gatherer.caller.session)
    running = running_ids(gatherer) if others else set()
    return [
        it for it in others if it.until or it.session not in running or gatherer.hosts.is_shared_server(it.host, it.pid)
    ]


def left_off(gatherer: Gatherer, snapshot: NotesSnapshot, ended: list[Attachment], is_asked: bool) -> list[LeftOff]:
    """Find the ended sessions that went on working after they last wrote the notes or the live state.

    The first is the one to tell of. Unless it `is_asked` for, what has been told before is passed over.
    """
    history = History(gatherer.services.database, snapshot.tranche.id)
    owed = [it for it in ended if it.reported_at == WITHHELD][:_MOST_SESSIONS_READ]
    is_open = partial(may_read, gatherer.request.settings, gatherer.caller.host.name)
    found: list[LeftOff] = []
    for attachment in dict.fromkeys((*owed, *ended[:_MOST_SESSIONS_READ])):
        if any(is_open(it.span.host) == is_open(attachment.host) for it in found):
            continue  # one that may be quoted and one that may not are enough
        span = Span(
            session=attachment.session,
            host=attachment.host,
            transcript=attachment.transcript,
            is_anothers=True,
            since=attachment.since if is_asked else max(attachment.since, attachment.reported_at),
            until=attachment.until or gatherer.request.now,
            said_since=_last_write(history, attachment.session),
            cwd=attachment.worktree,
        )
        messages = gatherer.hosts.conversation(gatherer, Reading(host=span.host, transcript=span.transcript))
        found += filter(None, [left_off_in(messages, span, snapshot.live_state_at, snapshot.tranche.path)])
    return sorted(found, key=lambda it: not is_open(it.span.host))


def left_off_in(newest_first: Iterable[Message], span: Span, live_state_at: float, notes_path: str) -> LeftOff | None:
    stretch = _stretch(newest_first, span)
    found = recap(stretch, span.cwd)
    span = structs.replace(span, newest=found.newest)
    done = activity(found, max(span.since, live_state_at), notes_path)
    said = tuple(it for it in stretch if it.kind in ("owner", "agent", "call") and it.time > span.said_since)
    if shows_work(said):
        return LeftOff(span, said[0].time, said, done)
    return LeftOff(span, done.time, (), done) if done else None


def standing_brief(gatherer: Gatherer, snapshot: NotesSnapshot) -> Receipt | None:
    """Return the receipt of the tranche's latest brief, unless the live state is newer or its branch was rewound."""
    database = gatherer.services.database
    receipts = visibility.receipts(gatherer, snapshot.tranche, is_for_model=True)
    receipt = next(iter(receipts.newest(limit=1, with_brief=True)), None)
    if not receipt or receipt.time <= snapshot.live_state_at:
        return None
    attachment = Attachments(database).of(receipt.session)
    if not attachment:
        return receipt

    since = _compaction_before(database, receipt)
    reading = Reading(host=attachment.host, transcript=attachment.transcript, seconds=_BRIEF_SECONDS)
    for message in gatherer.hosts.conversation(gatherer, reading):
        if message.kind == "unread":
            return receipt
        if message.kind == "summary" and message.time < receipt.time + _SUMMARY_SLACK_SECONDS:
            return receipt if message.time > since else None
    return None


def _compaction_before(database: Database, receipt: Receipt) -> float:
    """Return the time of the session's compaction before that receipt's, whose summary was written after it."""
    earlier = (it for it in Receipts(database, session=receipt.session).newest() if it.number < receipt.number)
    return next((it.time for it in earlier if it.occasion == "compaction"), 0)


def _stretch(newest_first: Iterable[Message], span: Span) -> list[Message]:
    """Return the latest messages between the span's times. Outputs keep only their ends."""
    said = (it for it in newest_first if it.kind in ("owner", "shown", *WORK))
    since_then = takewhile(lambda it: it.time > span.since, said)
    within = (it for it in since_then if not span.until or it.time < span.until)
    return [_without_bulk(it) for it in islice(within, _MOST_MESSAGES)]


def _without_bulk(message: Message) -> Message:
    if message.kind in ("owner", "agent"):
        return message
    return structs.replace(message, text=message.text[-END_CHARACTERS:] if message.kind != "call" else "")


def _last_write(history: History, session: str) -> float:
    authors = history.authors()
    return next((it.written_at for it in history.versions() if authors.get(it.number) == session), 0)
