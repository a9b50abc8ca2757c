"""Searches conversations where they lie, with no index and no copy."""

import time

from msgspec import Struct, structs

from workfaced.conversation.matching import Match, excerpt, match
from workfaced.conversation.message import Message
from workfaced.conversation.past import short_id
from workfaced.conversation.query import Query
from workfaced.conversation.ranking import Ranking
from workfaced.conversation.windows import Window
from workfaced.gather import conversations, file_scan
from workfaced.gather.conversations import Scope, Source
from workfaced.gather.gatherer import Gatherer
from workfaced.notes.document import digest_of
from workfaced.notes.text import counted, has_question_mark, stamp

MOST_HITS = 20
# With fewer hits than this that have all the words, the best partial ones are added.
_FEW = 5
# Up to here every message is read, so that we know which stand next to each other.
_UNSIEVED_BYTES = 4 << 20
# One row in this many bytes is read whatever it holds, so that we can say how far back we got.
_SAMPLE_BYTES = 16 << 20
SPEAKERS = {"owner": "owner", "agent": "agent", "call": "tool call", "result": "tool result", "shown": "host"}


class ConversationHit(Struct, frozen=True):
    time: float
    host: str
    session: str
    speaker: str
    ref: str
    text: str = ""
    is_partial: bool = False
    tranche: str = ""


class Findings(Struct, frozen=True):
    hits: list[ConversationHit]
    # Whether there are older ones with all the words.
    has_more: bool
    searched: int
    # Each conversation that was not read to its start, and why.
    gaps: list[str]


def name_of(source: Source, message: Message) -> str:
    """Return the part of a REF that names a message. It follows from its place, and says nothing of its text."""
    return (
        source.key + digest_of(f"{message.position} {message.kind} {message.call_id} {len(message.text)}".encode())[:8]
    )


class ConversationSearch:
    def __init__(self, gatherer: Gatherer, scope: Scope, query: Query, deadline: float) -> None:
        self._gatherer = gatherer
        self._scope = scope
        self._query = query
        self._deadline = deadline
        # By their text, so that identical ones are shown once.
        self._complete: dict[str, ConversationHit] = {}
        self._partial = Ranking[ConversationHit](query, scope.gate)
        # Results that match, by their call's id. Only the call, which is older, shows whether they are our own replies.
        self._waiting: dict[str, tuple[Message, Match, int]] = {}
        self._lost_outputs = 0
        self._bytes_seen = 0
        self._next_sample = _SAMPLE_BYTES

    def run(self) -> Findings:
        gaps = []
        sources = self._scope.sources
        searched = 0
        for source in sources:
            if time.monotonic() > self._deadline:
                gaps.append(f"{len(sources) - sources.index(source)} older conversations (there was no time)")
                break
            gap, has_read_any = self._search(source) if self._may_be_in(source) else ("", True)
            searched += has_read_any or not gap
            if gap:
                gaps.append(gap)
        if self._lost_outputs:
            gaps.append(f"most of {counted(self._lost_outputs, 'long output')} (the host has deleted its copy)")
        hits = self._newest_complete()
        if len(hits) < _FEW:
            hits += self._best_partial(MOST_HITS - len(hits))
        return Findings(hits[:MOST_HITS], len(self._complete) > MOST_HITS, searched, gaps)

    def _search(self, source: Source) -> tuple[str, bool]:
        """Search one conversation. Return what was left of it, if anything, and whether any of it was read."""
        seen_before = self._bytes_seen
        reached = 0.0
        why = ""
        is_callers_turn = source.session == self._gatherer.caller.session and self._gatherer.caller.reaches_agent
        is_answered = False
        for number, message in enumerate(conversations.read(self._gatherer, source, self._deadline, self._sieve)):
            if message.kind == "unread" or time.monotonic() > self._deadline:
                why = message.text if message.kind == "unread" else "there was no time for the rest"
                break
            reached = message.time
            if (
                len(self._complete) > MOST_HITS
                and reached < self._newest_complete()[MOST_HITS].time
                and not self._waiting
            ):
                break
            if not (is_callers_turn and self._is_the_question(message, is_answered)):
                self._read(source, message, number)
            is_answered |= message.kind == "agent"
            is_callers_turn &= message.kind != "owner"
        self._waiting.clear()
        before = f" before {stamp(reached)}" if reached else ""
        return (
            why and f"session {short_id(source.session)} in {source.host}{before} ({why})",
            self._bytes_seen > seen_before,
        )

    def _may_be_in(self, source: Source) -> bool:
        """Rule most conversations out by their bytes, without following their branches."""
        wants_partial = self._query.terms and len(self._complete) < _FEW
        return bool(wants_partial) or file_scan.may_hold(source.files, self._query, self._deadline)

    def _is_the_question(self, message: Message, is_answered: bool) -> bool:
        """Return whether the owner's latest message is what the caller is trying to answer."""
        return (
            message.kind == "owner" and bool(self._query.terms) and (not is_answered or has_question_mark(message.text))
        )

    def _sieve(self, row: bytes) -> bool:
        self._bytes_seen += len(row)
        if self._bytes_seen >= self._next_sample:
            self._next_sample = self._bytes_seen + _SAMPLE_BYTES
            return True
        if self._waiting and any(call_id.encode() in row for call_id in self._waiting):
            return True
        if self._query.terms and len(self._complete) < _FEW:
            return self._bytes_seen < _UNSIEVED_BYTES or self._query.sieve.may_hold(row, self._partial.least_stems)
        return self._query.sieve.may_hold(row)

    def _read(self, source: Source, message: Message, number: int) -> None:
        if message.kind == "call":
            result = self._waiting.pop(message.call_id, None)
            if conversations.is_ours(message) or conversations.is_withheld(self._gatherer, source, message):
                return
            if result:
                self._add(source, *result)
        elif message.kind == "shown" and conversations.is_withheld(self._gatherer, source, message):
            return
        if message.kind == "owner" and has_question_mark(message.text) and self._query.is_all_of(message.text):
            return
        self._lost_outputs += message.has_lost_output
        found = match(message, self._query, self._scope.gate, self._deadline)
        if found and message.kind == "result":
            self._waiting[message.call_id] = (message, found, number)
        elif found:
            self._add(source, message, found, number)

    def _add(self, source: Source, message: Message, found: Match, number: int) -> None:
        place = f"-{found.passage.start}" if found.passage.start else ""
        hit = ConversationHit(
            message.time,
            source.host,
            source.session,
            SPEAKERS[message.kind],
            name_of(source, message) + place,
            tranche=source.tranche,
        )
        if not found.has_all_words:
            self._partial.add(hit, (source.session, number), found.stems, found.passage)
            return
        text = _marked(excerpt(found.passage.gated(self._scope.gate), self._query.words), found.passage)
        if text not in self._complete or hit.time > self._complete[text].time:
            self._complete[text] = structs.replace(hit, text=text)

    def _newest_complete(self) -> list[ConversationHit]:
        return sorted(self._complete.values(), key=lambda hit: -hit.time)

    def _best_partial(self, count: int) -> list[ConversationHit]:
        hits: dict[str, ConversationHit] = {}
        for hit, passage, gated in self._partial.best(3 * count):
            text = _marked(excerpt(gated, self._query.stems), passage)
            hits.setdefault(text, structs.replace(hit, text=text, is_partial=True))
        return list(hits.values())[:count]


def _marked(text: str, passage: Window) -> str:
    """Show where an excerpt is not the whole of its message."""
    before = "…" if passage.start and not text.startswith("…") else ""
    after = "" if passage.is_last or text.endswith("…") else "…"
    return before + text + after
