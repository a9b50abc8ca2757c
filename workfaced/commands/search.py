"""`search`: finds lines in the notes, the archive, earlier versions and briefs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

from msgspec import Struct, structs

from workfaced.commands.arguments import Switch, Words
from workfaced.commands.call import Call
from workfaced.commands.verb import Result, verb
from workfaced.errors import Refusal
from workfaced.files import read_or_empty
from workfaced.notes import chronology
from workfaced.notes.choices import Choices, Item
from workfaced.notes.curated import Curated, curate
from workfaced.notes.damage import masked_lines
from workfaced.notes.document import DATE, LOG, Notes, split_lines, stamp_of
from workfaced.notes.redaction import notes_without_redacted, without_redacted
from workfaced.notes.text import MARKUP, as_read, fold, stamp
from workfaced.notes.tranche import NOTES_NAME, Tranche
from workfaced.store.choices import ChoiceStore
from workfaced.store.local.history import History
from workfaced.store.local.receipts import Receipts
from workfaced.store.shared import archive, notes_file

MAX_HITS = 30
_EXCERPT_LENGTH = 240
_ASCII = bytes(range(128))
_ASCII_RUN = re.compile("[a-z0-9]+")
# To lower case; and a NUL for the first byte of any character but a dash, a quote or the like.
_PLAIN = bytes(0 if code >= 0xC0 and code != 0xE2 else code for code in bytes(range(256)).lower())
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


@verb("search", "Look", "tool", only_reads=True, is_slow=True, shell_switches=("json",))
def search(
    call: Call,
    query: Annotated[str, Words("The words to find", is_stored=False)],
    all: Annotated[bool, Switch("Search the files of every tranche", is_in_tool=True)] = False,
) -> Result:
    """Find lines with these words in the notes, the archive, history and briefs; `all`: in every tranche's files."""
    words = as_read(query).split()
    if not words:
        raise Refusal("Give the words to search for.")
    if call.caller.is_agent:
        call.database.require(to_write=False)
    if all:
        files = (source for tranche in call.services.root.tranches() for source in _files(tranche))
        sources = sorted(files, key=lambda source: source.date, reverse=True)
    else:
        tranche = call.snapshot().tranche
        sources = [*_files(tranche), *_versions_and_briefs(call, tranche)]

    found, is_complete = _newest_hits(_Finder(call, words), sources, may_stop_early=all)
    hits = [structs.replace(hit, text=_excerpt(hit.text, words[0])) for hit in found[:MAX_HITS]]
    lines = [f"{hit.date:<16}  {f'{hit.tranche} · ' if all else ''}{hit.source}: {hit.text}" for hit in hits]
    more = len(found) - len(hits)
    if more:
        lines.append(f"… and {'' if is_complete else 'at least '}{more} older. Narrow the search to see them.")
    return Result("\n".join(lines) or "No line matches.", {"hits": hits, "more": more})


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

    def __init__(self, call: Call, words: list[str]) -> None:
        self._call = call
        self._words = words
        self._ascii_runs = [run.encode() for run in _ASCII_RUN.findall(" ".join(words))]
        # By tranche. For an agent, an omitted line counts as reported.
        self._reported: defaultdict[str, set[str]] = defaultdict(set)
        self._present: dict[str, Curated] = {}

    def hits(self, source: _Source) -> list[Hit]:
        try:
            data = read_or_empty(source.content) if isinstance(source.content, str) else source.content
            return list(self._hits_in(source, data)) if self._may_hold(data) else []
        except (Refusal, OSError) as error:
            self._call.warnings.append(f"{source.name} of {source.tranche.name} was not searched: {error}")
            return []

    def _may_hold(self, data: bytes) -> bool:
        """Take a quick look at the bytes, since most sources hold no hit."""
        plain = data.translate(_PLAIN, MARKUP.encode())
        if all(map(plain.__contains__, self._ascii_runs)):
            return True
        # It may hold letters that read as ASCII, such as ß or full-width ones.
        return 0 in plain and bool(_ASCII_RUN.search(as_read(data.translate(None, _ASCII).decode(errors="replace"))))

    def _hits_in(self, source: _Source, data: bytes) -> Iterator[Hit]:
        text = data.decode("utf-8-sig", errors="replace").replace("\0", "")
        matches = [index for index, line in enumerate(split_lines(as_read(text))) if self._has_all_words(line)]
        if not matches:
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

        for index in matches if notes.runs_newest_first else reversed(matches):
            line = fold(lines[index])
            # It must still match, or a search could confirm a guess at a secret.
            if line in reported or not self._has_all_words(as_read(line)):
                continue
            reported.add(line)
            if index not in omitted and not present.echoed_in(line):
                date = stamp_of(line.replace("owner ", "", 1)) or source.date.removesuffix(" 24:00")
                yield Hit(date, source.name, line, source.tranche.name)

    def _has_all_words(self, line: str) -> bool:
        return all(word in line for word in self._words)

    def _present_notes(self, listed: Tranche) -> Curated:
        """Return the choices that hide lines from this caller, applied to the tranche's notes as they are now."""
        if listed.id not in self._present:
            tranche = listed if listed in self._call.chosen else self._call.services.root.at(listed.name)
            choices = ChoiceStore(self._call.database, tranche).read().choices
            if self._call.caller.is_agent and (choices.omissions or choices.unverified_omissions):
                notes = notes_without_redacted(notes_file.read(tranche)[0], choices.redacted)
                self._present[listed.id] = curate(notes, choices)
            else:
                self._present[listed.id] = Curated(Notes(b""), Choices(redacted=choices.redacted))
        return self._present[listed.id]


def _files(tranche: Tranche) -> Iterator[_Source]:
    folder_length = len(tranche.path) - len(NOTES_NAME)
    for path in (tranche.path, *archive.chunk_paths(tranche)):
        with suppress(OSError):
            named = _CHUNKS_LAST_DATE.search(path, folder_length)
            date = f"{named[1]} 24:00" if named else stamp(os.stat(path).st_mtime)
            yield _Source(date, tranche, "notes" if path == tranche.path else path[folder_length:], path)


def _versions_and_briefs(call: Call, tranche: Tranche) -> Iterator[_Source]:
    for version, data in History(call.database, tranche.id).contents():
        yield _Source(stamp(version.written_at), tranche, f"version {version.number}", data)
    for receipt in Receipts(call.database, tranche.id).newest(with_brief=True):
        yield _Source(stamp(receipt.time), tranche, f"brief {receipt.number}", receipt.brief.encode())


def _excerpt(line: str, word: str) -> str:
    """Cut a long line down to the part around `word`."""
    start = max(min(line.casefold().find(word) - _EXCERPT_LENGTH // 3, len(line) - _EXCERPT_LENGTH), 0)
    end = start + _EXCERPT_LENGTH
    return f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"
