"""Which conversations a caller may search and recall from, and the gate that their text passes."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from msgspec import Struct

from workfaced.conversation.message import Message, Reading
from workfaced.conversation.windows import Gate
from workfaced.errors import Refusal
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.sessions import update_token
from workfaced.handover.gate import sanitize
from workfaced.notes.choices import Choices
from workfaced.notes.curated import Curated, curate
from workfaced.notes.document import Notes, digest_of
from workfaced.notes.redaction import notes_without_redacted, without_redacted
from workfaced.notes.secrets import masked
from workfaced.notes.tranche import Tranche
from workfaced.session.quoting import may_read
from workfaced.store.choices import ChoiceStore
from workfaced.store.local.redacted import Redacted
from workfaced.store.local.stretches import Stretch, Stretches
from workfaced.store.shared import notes_file

# Longer than a large private key.
_LEAST_MARGIN = 8000
_HEX_WORD = re.compile("[0-9a-f]{8,}")
_OUR_COMMAND = re.compile(
    r"^\s*(\S*/)?workface\s[^;&|]*$|\bworkface\s+(search|recall|resume|attach|start|show|preview|receipts|history|brief)\b"
)


class Source(Struct, frozen=True):
    """One session's conversation, as far as it is open to the caller."""

    session: str
    host: str
    transcript: str
    stretches: tuple[Stretch, ...]

    @property
    def key(self) -> str:
        """Return how a REF names it."""
        return digest_of(self.session.encode())[:4]


class Scope(Struct, frozen=True):
    sources: tuple[Source, ...]
    gate: Gate
    # The other hosts whose conversations the setting keeps from this caller.
    withheld_hosts: tuple[str, ...] = ()
    # Why some or all of the tranche's conversations are closed to it, if there is another reason.
    why_closed: str = ""


def scope_of(gatherer: Gatherer, tranche: Tranche | None) -> Scope:
    """Return the conversations of a tranche, or with None the session's own, that the caller may read."""
    caller = gatherer.caller
    setting = gatherer.request.settings.conversations
    sources = _of_tranche(gatherer, tranche) if tranche else _own(gatherer)
    gate = _gate(gatherer, tranche, sources)
    if not caller.reaches_agent:
        return Scope(tuple(sources), gate)

    attached = gatherer.attached_quietly()
    if caller.is_anothers_session or (tranche and not (attached and attached.id == tranche.id)):
        return Scope((), gate, why_closed="an agent searches only those of its own session and its attached tranche")
    if setting == "none":
        return Scope((), gate, why_closed='the setting `conversations` is "none"')
    is_open = partial(may_read, gatherer.request.settings, caller.host.name)
    allowed = tuple(it for it in sources if it.session == caller.session or is_open(it.host))
    closed_hosts = tuple(dict.fromkeys(it.host for it in sources if it not in allowed))
    if setting == "session" and closed_hosts:
        return Scope(allowed, gate, why_closed='the setting `conversations` is "session"')
    return Scope(allowed, gate, withheld_hosts=closed_hosts)


def read(
    gatherer: Gatherer, source: Source, deadline: float, sieve: Callable[[bytes], bool] | None = None
) -> Iterator[Message]:
    """Yield what was said and done in the source's stretches, the newest first, and "unread" if that ends early."""
    seconds = deadline - time.monotonic()
    reading = Reading(host=source.host, transcript=source.transcript, seconds=seconds, sieve=sieve)
    for message in gatherer.hosts.conversation(gatherer, reading):
        is_said = message.kind in ("owner", "agent", "call", "result")
        if message.kind == "unread" or (is_said and any(it.covers(message.time) for it in source.stretches)):
            yield message


def is_ours(call: Message) -> bool:
    """Return whether a call is of our tool or command. Its result is our own reply, or an earlier search."""
    return call.tool.endswith("workface") or bool(_OUR_COMMAND.search(call.command[:4000]))


def _of_tranche(gatherer: Gatherer, tranche: Tranche) -> list[Source]:
    by_session: dict[str, list[Stretch]] = {}
    for stretch in Stretches(gatherer.services.database).of_tranche(tranche.id):
        by_session.setdefault(stretch.session, []).append(stretch)
    sources = [_source(gatherer, stretches) for stretches in by_session.values()]
    return sorted(sources, key=lambda it: it.session != gatherer.caller.session)


def _own(gatherer: Gatherer) -> list[Source]:
    caller = gatherer.caller
    return [_source(gatherer, [Stretch(caller.session, "", caller.host.name, "", 0)])] if caller.session else []


def _source(gatherer: Gatherer, stretches: list[Stretch]) -> Source:
    caller = gatherer.caller
    latest = stretches[0]
    if latest.session == caller.session and caller.transcript:
        return Source(latest.session, caller.host.name, caller.transcript, tuple(stretches))
    found = None if latest.transcript else gatherer.hosts.find_transcript(gatherer.request, latest.session)
    where = found or latest
    return Source(latest.session, where.host, where.transcript, tuple(stretches))


def _gate(gatherer: Gatherer, tranche: Tranche | None, sources: list[Source]) -> Gate:
    """Return the gate for those conversations. A session may repeat the lines of any tranche that it has been on."""
    database = gatherer.services.database
    stretches = [it for source in sources for it in Stretches(database).of_session(source.session)]
    others = map(gatherer.services.root.by_id, {it.tranche for it in stretches} - {tranche.id if tranche else ""})
    choices = [_choices_of(gatherer, it) for it in (tranche, *others) if it]
    choices.append(Curated(Notes(b""), Choices(redacted=Redacted(database, "").fingerprints())))
    redacted = tuple({fingerprint for it in choices for fingerprint in it.choices.redacted})
    sessions = {gatherer.caller.session, *(source.session for source in sources)}
    tokens = {update_token(gatherer, session) for session in sessions}

    def without_token(found: re.Match[str]) -> str:
        return "[token]" if any(token in found[0] for token in tokens) else found[0]

    def clean(text: str) -> str:
        text = _HEX_WORD.sub(without_token, masked(without_redacted(text, redacted), on_suspicion=True))
        return sanitize(text, choices)

    lengths = [it.length for it in redacted] + [len(line) for it in choices for line in it.omitted_text]
    # Such a text may have been wrapped or indented since.
    return Gate(clean, max(_LEAST_MARGIN, 2 * max(lengths, default=0)))


def _choices_of(gatherer: Gatherer, tranche: Tranche) -> Curated:
    choices = ChoiceStore(gatherer.services.database, tranche).read().choices
    if not gatherer.caller.reaches_agent:
        choices = Choices(redacted=choices.redacted)  # omissions hide nothing from the owner
    notes = Notes(b"")
    with suppress(Refusal):
        notes = notes_without_redacted(notes_file.read(tranche)[0], choices.redacted)
    return curate(notes, choices)
