"""Finds lines in the notes, the archive, earlier versions and briefs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct, structs

from workfaced.commands.call import Call
from workfaced.conversation.query import Query, with_spaces
from workfaced.conversation.ranking import rank
from workfaced.errors import Refusal
from workfaced.files import MOST_BYTES, read_or_empty
from workfaced.gather import visibility
from workfaced.gather.conversations import Scope
from workfaced.notes import chronology
from workfaced.notes.choices import Choices, Item
from workfaced.notes.curated import Curated
from workfaced.notes.damage import masked_lines
from workfaced.notes.document import DATE, LOG, Notes, stamp_of
from workfaced.notes.mark import defuse
from workfaced.notes.paragraphs import paragraphs
from workfaced.notes.redaction import without_redacted
from workfaced.notes.text import fold, searchable, stamp
from workfaced.notes.tranche import NOTES_NAME, Tranche
from workfaced.store.receipts import Receipts
from workfaced.tranche import archive
from workfaced.tranche.notes_file import MAX_NOTES_BYTES

MAX_HITS = 30
_FEW = 5
_MOST_PARTIAL_HITS = 5
_CHUNKS_LAST_DATE = re.compile(rf"_({DATE})")


class _Source(Struct, frozen=True, gc=False):
    """A file, a version or a brief."""

    # No line in it is newer than this.
    date: str
    tranche: Tranche
    name: str
    # Its bytes, or their path.
    content: bytes | str


class Hit(Struct, frozen=True, gc=False):
    date: str
    source: str
    text: str
    tranche: str
    partial: bool = False


def in_every_tranche(call: Call, query: Query) -> tuple[list[Hit], bool]:
    """Return the hits in all the tranches' files, the newest first, and whether those are all that there are."""
    files = (source for tranche in call.services.root.tranches() for source in _files(tranche))
    sources = sorted(files, key=lambda source: source.date, reverse=True)
    return _newest_hits(_Finder(call, query), sources, may_stop_early=True)


def in_tranches(call: Call, query: Query, tranches: list[Tranche], scope: Scope) -> tuple[list[Hit], list[Hit]]:
    """Return the hits that have all the words, the newest first; and if those are few, the best partial ones."""
    sources = [source for it in tranches for source in (*_files(it), *_versions_and_briefs(call, it))]
    finder = _Finder(call, query)
    briefs = list(_lines_of_briefs(call, scope))
    complete = _newest_hits(finder, sources, may_stop_early=False)[0]
    complete += {hit.text: hit for hit in reversed(briefs) if query.is_in(searchable(hit.text))}.values()
    if len(complete) >= _FEW or not query.terms:
        return complete, []
    # An earlier version's line may have been corrected since, so it is worth only an exact match.
    found = [hit for it in sources if not it.name.startswith("version") for hit in finder.hits(it, is_partial=True)]
    found += (hit for hit in briefs if hit not in complete and query.is_partly_in(searchable(hit.text)))
    best = rank([(with_spaces(searchable(hit.text)), "") for hit in found], query)[:_MOST_PARTIAL_HITS]
    return complete, [structs.replace(found[index], partial=True) for index in best]


def _lines_of_briefs(call: Call, scope: Scope) -> Iterator[Hit]:
    """Yield each line of the briefs that the scope's sessions wrote while they were on no tranche."""
    sources = {source.session: source for source in scope.sources}
    for receipt in Receipts(call.database, "").newest(with_brief=True):
        source = sources.get(receipt.session)
        if receipt.session == call.caller.session or (source and source.covers(receipt.time)):
            lines = filter(None, map(fold, scope.gate.clean(receipt.brief).split("\n")))
            yield from (Hit(stamp(receipt.time), f"brief {receipt.number}", line, "") for line in lines)


def _newest_hits(finder: "_Finder", sources: list[_Source], may_stop_early: bool) -> tuple[list[Hit], bool]:
    """Return the hits, the newest first, and whether every source was read."""
    dated: list[tuple[str, Hit]] = []
    for source in sources:
        # Of all the tranches there may be a million hits, and only the newest are shown.
        if may_stop_early and len(dated) > MAX_HITS and dated[MAX_HITS - 1][0] >= source.date:
            return [hit for _, hit in dated], False
        hits = finder.hits(source)
        if hits:
            dated = sorted(dated + _with_sort_dates(hits), key=lambda pair: pair[0], reverse=True)
    return [hit for _, hit in dated], True


def _with_sort_dates(hits: list[Hit]) -> list[tuple[str, Hit]]:
    """Order one file's hits, newest first, each with a date that sorts it so whatever zone its stamp is in."""
    as_written = hits[::-1]
    dated = []
    latest = ""
    for index in chronology.oldest_first([hit.date for hit in as_written]):
        latest = max(latest, as_written[index].date)
        dated.append((latest, as_written[index]))
    return dated[::-1]


class _Finder:
    """Reports a line once for each tranche, from the first source that holds it."""

    def __init__(self, call: Call, query: Query) -> None:
        self._call = call
        self._query = query
        # By tranche. For an agent, an omitted line counts as reported.
        self._reported: defaultdict[str, set[str]] = defaultdict(set)
        self._present: dict[str, Curated] = {}

    def hits(self, source: _Source, is_partial: bool = False) -> list[Hit]:
        try:
            limit = MAX_NOTES_BYTES if source.name == "notes" else MOST_BYTES
            data = read_or_empty(source.content, limit) if isinstance(source.content, str) else source.content
            return (
                list(self._hits_in(source, data, is_partial)) if is_partial or self._query.sieve.may_hold(data) else []
            )
        except (Refusal, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            self._call.warnings.append(f"{source.name} of {source.tranche.name} was not searched: {reason}")
            return []

    def _hits_in(self, source: _Source, data: bytes, is_partial: bool) -> Iterator[Hit]:
        text = data.decode("utf-8-sig", errors="replace").replace("\0", "")
        if not (self._query.is_partly_in if is_partial else self._query.is_in)(searchable(text)):
            return
        is_agent = self._call.caller.is_agent
        present = self._present_notes(source.tranche)
        if source.name.startswith("log") and present.is_omitted(Item(LOG)):
            return
        notes = Notes(without_redacted(text, present.choices.redacted).encode())
        omitted = Curated(notes, Choices(present.omissions)).omitted
        lines = masked_lines(notes) if is_agent else notes.lines
        reported = self._reported[source.tranche.id]
        reported |= present.omitted_text

        matches = list((self._partial_matches if is_partial else self._matches)(notes, lines))
        for indexes in matches if notes.runs_newest_first else reversed(matches):
            line = fold(" ".join(lines[index] for index in indexes))
            if line in reported:
                continue
            reported.add(line)
            if omitted.keys().isdisjoint(indexes) and not any(present.echoes.find(line)):
                date = stamp_of(line.replace("owner ", "", 1)) or source.date.removesuffix(" 24:00")
                yield Hit(date, source.name, defuse(line) if is_agent else line, source.tranche.name)

    def _matches(self, notes: Notes, lines: list[str]) -> Iterator[range]:
        """Yield each line that has all the words, and each wrapped paragraph that has them only as a whole.

        `lines` are as the caller may see them, or a search could confirm a guess at a secret.
        """
        texts = searchable("\n".join(lines)).split("\n")
        first_word = self._query.words[0]
        with_first = [index for index, text in enumerate(texts) if first_word in text]
        if len(self._query.words) == 1:
            yield from (range(index, index + 1) for index in with_first)
            return
        for paragraph in dict.fromkeys(paragraphs(notes).get(index, range(index, index + 1)) for index in with_first):
            alone = [range(index, index + 1) for index in paragraph if self._query.is_in(texts[index])]
            is_in_whole = self._query.is_in(" ".join(texts[index] for index in paragraph))
            yield from alone or ([paragraph] if is_in_whole else [])

    def _partial_matches(self, notes: Notes, lines: list[str]) -> Iterator[range]:
        for paragraph in dict.fromkeys(
            paragraphs(notes).get(index, range(index, index + 1)) for index in range(notes.line_count)
        ):
            text = searchable(" ".join(lines[index] for index in paragraph))
            if self._query.is_partly_in(text) and not self._query.is_in(text):
                yield paragraph

    def _present_notes(self, listed: Tranche) -> Curated:
        call = self._call
        if listed.id not in self._present:
            tranche = listed if listed in call.chosen else call.services.root.at(listed.name)
            self._present[listed.id] = visibility.hidden_in(call.gatherer, tranche, call.caller.is_agent)
        return self._present[listed.id]


def _files(tranche: Tranche) -> Iterator[_Source]:
    folder_length = len(tranche.path) - len(NOTES_NAME)
    for path in (tranche.path, *archive.chunk_paths(tranche)):
        with suppress(OSError):
            named = _CHUNKS_LAST_DATE.search(path, folder_length)
            date = f"{named[1]} 24:00" if named else stamp(os.stat(path).st_mtime)
            yield _Source(date, tranche, "notes" if path == tranche.path else path[folder_length:], path)


def _versions_and_briefs(call: Call, tranche: Tranche) -> Iterator[_Source]:
    for version, data in visibility.history(call.gatherer, tranche, call.caller.is_agent).contents():
        yield _Source(stamp(version.written_at), tranche, f"version {version.number}", data)
    for receipt in visibility.receipts(call.gatherer, tranche, call.caller.is_agent).newest(with_brief=True):
        yield _Source(stamp(receipt.time), tranche, f"brief {receipt.number}", receipt.brief.encode())
