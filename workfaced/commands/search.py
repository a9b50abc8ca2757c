"""Finds lines in the notes, the archive, earlier versions and briefs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter, itemgetter

from msgspec import Struct, structs

from workfaced.commands.verb import verb
from workfaced.errors import Refusal
from workfaced.files import read_or_empty
from workfaced.notes import chronology
from workfaced.notes.choices import Choices, Item
from workfaced.notes.curated import Curated, curate
from workfaced.notes.damage import masked_lines
from workfaced.notes.document import DATE, LOG, Notes, split_lines, stamp_of
from workfaced.notes.redaction import notes_without_redacted
from workfaced.notes.text import MARKUP, as_read, fold, stamp
from workfaced.protocol import Command, Result
from workfaced.session.context import Context
from workfaced.session.workface import Workface
from workfaced.store.choices import ChoiceStore
from workfaced.store.local.receipts import Receipts
from workfaced.store.local.redacted import Redacted
from workfaced.store.shared import archive
from workfaced.store.shared.notes_file import NOTES_NAME, Tranche

MAX_HITS = 30
_WINDOW = 240
_ASCII, _ASCII_RUN = bytes(range(128)), re.compile("[a-z0-9]+")
# To lower case; and a NUL for the first byte of any character but a dash, a quote or the like.
_PLAIN = bytes(0 if code >= 0xC0 and code != 0xE2 else code for code in bytes(range(256)).lower())
_CHUNKS_END = re.compile(rf"_({DATE})")


class _Place(Struct, frozen=True, gc=False):
    # No line in it is newer than this.
    date: str
    tranche: Tranche
    name: str
    # Its bytes, or their path.
    source: bytes | str


class Hit(Struct, frozen=True, gc=False):
    date: str
    source: str
    text: str
    tranche: str


@verb("search QUERY... [--all] [--json]", "Look", "tool", "slow", "reads")
def search(context: Context, command: Command) -> Result:
    """Find lines with these words in the notes, the archive, history and briefs; `all`: in every tranche's files."""
    if not (words := as_read(command.query or "").split()):
        raise Refusal("Give the words to search for.")
    if context.is_agent:
        context.services.database.require(to_write=False)
    if command.all:
        files = (place for tranche in context.services.root.tranches() for place in _files(tranche))
        places = sorted(files, key=attrgetter("date"), reverse=True)
    else:
        workface = Workface.chosen(context, command.tranche)
        places = [*_files(workface.tranche), *_past(workface)]
    finder, found, unread = _Finder(context, words), list[tuple[str, Hit]](), 0
    for number, place in enumerate(places):
        # Of all the tranches there may be a million hits, and only the newest are shown.
        if command.all and len(found) > MAX_HITS and found[MAX_HITS - 1][0] >= place.date:
            unread = len(places) - number
            break
        if hits := finder.hits(place):
            found = sorted(found + _with_sort_dates(hits), key=itemgetter(0), reverse=True)
    hits = [structs.replace(hit, text=_around(hit.text, words[0])) for _, hit in found[:MAX_HITS]]
    lines = [f"{hit.date:<16}  {f'{hit.tranche} · ' * command.all}{hit.source}: {hit.text}" for hit in hits]
    if more := len(found) - len(hits):
        lines.append(f"… and {'at least ' * bool(unread)}{more} older. Narrow the search to see them.")
    return Result("\n".join(lines) or "No line matches.", {"hits": hits, "more": more})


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
    """A line is reported once a tranche, from the first place that holds it. An omitted one counts as reported."""

    def __init__(self, context: Context, words: list[str]) -> None:
        self._context, self._words = context, words
        self._runs = [run.encode() for run in _ASCII_RUN.findall(" ".join(words))]
        self._known: defaultdict[str, set[str]] = defaultdict(set)

    def hits(self, place: _Place) -> list[Hit]:
        try:
            data = read_or_empty(place.source) if isinstance(place.source, str) else place.source
            return list(self._hits_in(place, data)) if self._may_hold(data) else []
        except (Refusal, OSError) as error:
            self._context.remarks.append(f"{place.name} of {place.tranche.name} was not searched: {error}")
            return []

    def _curated(self, listed: Tranche) -> Curated:
        services = self._context.services
        tranche = listed if listed in self._context.subjects else services.root.at(listed.name)
        choices = ChoiceStore(services.database, tranche).read().choices
        has_omissions = choices.omissions or choices.unverified_omissions
        return curate(
            notes_without_redacted(tranche.read().notes, choices.redacted) if has_omissions else Notes(b""), choices
        )

    def _may_hold(self, data: bytes) -> bool:
        """A quick look at the bytes, since most places do not."""
        plain = data.translate(_PLAIN, MARKUP.encode())
        if all(map(plain.__contains__, self._runs)):
            return True
        # Such as ß, or full-width letters.
        return 0 in plain and bool(_ASCII_RUN.search(as_read(data.translate(None, _ASCII).decode(errors="replace"))))

    def _hits_in(self, place: _Place, data: bytes) -> Iterator[Hit]:
        text, known = data.decode("utf-8-sig", errors="replace").replace("\0", ""), self._known[place.tranche.id]
        text = Redacted(self._context.services.database, place.tranche.id).text(text)
        read = split_lines(as_read(text))
        if not (matches := [index for index, line in enumerate(read) if all(word in line for word in self._words)]):
            return
        notes, now, omitted = Notes(text.encode()), None, {}
        if self._context.is_agent:
            now = self._curated(place.tranche)
            known |= now.omitted_text
            if place.name.startswith("log") and now.is_omitted(Item(LOG)):
                return
            omitted = Curated(notes, Choices(now.omissions)).omitted
        lines = masked_lines(notes) if self._context.is_agent else notes.lines
        # It must still match, or a search could confirm a guess at a credential.
        matches = [index for index in matches if all(word in as_read(lines[index]) for word in self._words)]
        for index in matches if notes.runs_newest_first else reversed(matches):
            if (line := fold(lines[index])) not in known:
                known.add(line)
                if index not in omitted and not (now and now.echoed_in(line)):
                    date = stamp_of(line.replace("owner ", "", 1)) or place.date.removesuffix(" 24:00")
                    yield Hit(date, place.name, line, place.tranche.name)


def _files(tranche: Tranche) -> Iterator[_Place]:
    folder = len(tranche.path) - len(NOTES_NAME)
    for path in (tranche.path, *archive.chunk_paths(tranche)):
        with suppress(OSError):
            named = _CHUNKS_END.search(path, folder)
            date = f"{named[1]} 24:00" if named else stamp(os.stat(path).st_mtime)
            yield _Place(date, tranche, "notes" if path is tranche.path else path[folder:], path)


def _past(workface: Workface) -> Iterator[_Place]:
    for version, data in workface.history.contents():
        yield _Place(stamp(version.written_at), workface.tranche, f"version {version.number}", data)
    for receipt in Receipts(workface.context.services.database, workface.tranche.id).newest(with_brief=True):
        yield _Place(stamp(receipt.time), workface.tranche, f"brief {receipt.number}", receipt.brief.encode())


def _around(line: str, word: str) -> str:
    start = max(min(line.casefold().find(word) - _WINDOW // 3, len(line) - _WINDOW), 0)
    return f"{'…' if start else ''}{line[start : start + _WINDOW]}{'…' if start + _WINDOW < len(line) else ''}"
