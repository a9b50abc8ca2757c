"""A tranche's log archive: chunks of old entries, and their index. Write to it under the tranche's lock."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from workfaced.errors import Refusal
from workfaced.files import make_folder, read_or_empty, write_atomically
from workfaced.notes import edits
from workfaced.notes.document import DATE, Notes, NotText, split_lines, stamp_of
from workfaced.notes.text import counted, fold
from workfaced.notes.tranche import Tranche
from workfaced.tranche import notes_file

_INDEX_NAME = "README.md"
_ROW = re.compile(r"[-*+] \[([^\]]+)\]\(")
_EXPLANATION = "Older log entries, moved out of `../workface.md` unchanged. One row a chunk, oldest first."


def chunk_paths(tranche: Tranche) -> list[str]:
    """List the archive's files: the newest chunk first, and a hand-kept log.md last."""
    folder = os.path.dirname(tranche.path)
    names = []
    with suppress(OSError), os.scandir(f"{folder}/log") as found:
        names = [entry.name for entry in found if entry.name.endswith(".md") and entry.is_file()]
    paths = [f"{folder}/log/{name}" for name in sorted(names, reverse=True) if name != _INDEX_NAME]
    if os.path.isfile(f"{folder}/log.md"):
        paths.append(f"{folder}/log.md")
    return paths


def chunks_pointed_to(notes: Notes) -> int:
    """Return how many chunks the notes say that the archive has."""
    found = _pointer_in(notes)
    return int(found[1]) if found else 0


def awaited_through(tranche: Tranche, notes: Notes) -> str:
    """Return the last date of the archive as the notes describe it, if they know of a chunk that is not here yet."""
    found = _pointer_in(notes)
    return found[2].strip("?") if found and int(found[1]) > len(chunk_paths(tranche)) else ""


def _pointer_in(notes: Notes) -> re.Match[str] | None:
    pointers = notes.text_of(edits.pointers(notes))
    return re.search(rf"\((\d{{1,9}}) chunks? of older log entries through ({DATE}|\?)", pointers)


def chunks(tranche: Tranche) -> Iterator[tuple[str, list[str]]]:
    for path in chunk_paths(tranche):
        yield path, split_lines(read_or_empty(path).decode("utf-8-sig", errors="replace"))


def archived_entries(tranche: Tranche) -> Counter[str]:
    return Counter(entry for path in chunk_paths(tranche) for entry in entries_of_chunk(read_or_empty(path)))


@lru_cache(maxsize=32)
def entries_of_chunk(data: bytes) -> list[str]:
    """Return the folded text of each."""
    chunk = as_notes(data)
    return [fold(chunk.text_of(entry)) for entry in chunk.entries_in(range(chunk.line_count))]


def as_notes(data: bytes) -> Notes:
    """Parse a file of the archive, whatever is wrong with its encoding."""
    return Notes(data.decode(errors="replace").replace("\0", "").encode())


def without_archived(tranche: Tranche, merged: Notes, kept: Notes) -> Notes:
    """Take out the entries that a merge has brought back from the archive. Those of `kept` stay."""
    unwanted = archived_entries(tranche).keys() - {fold(kept.text_of(entry)) for entry in kept.entries}
    doubled = (entry for entry in merged.entries if fold(merged.text_of(entry)) in unwanted)
    return merged.without(index for entry in doubled for index in entry)


class Archive:
    """Entries are copied here before they leave the notes, so a crash can double them but never lose them."""

    def __init__(self, tranche: Tranche) -> None:
        self._tranche = tranche
        self._name = tranche.name
        self._mode = notes_file.mode_of(tranche)
        self._folder = tranche.folder / "log"
        self._hand_kept = tranche.folder / "log.md"
        # Names the chunk whose entries may still be in the notes.
        self._unfinished = self._folder / ".unfinished"
        self.index = self._folder / _INDEX_NAME

    def has_hand_kept_log(self) -> bool:
        return self._hand_kept.is_file()

    def import_hand_kept_log(self) -> None:
        data = self._hand_kept.read_bytes()
        text = data.decode("utf-8-sig", errors="replace")
        dates = sorted(re.findall(DATE, text))
        first, last = (dates[0], dates[-1]) if dates else ("?", "?")
        self._make_folder()
        # An import that was cut short has left the same bytes here already.
        names = self._candidate_paths(f"{first}_{last}" if dates else "earlier")
        chunk = next(path for path in names if not path.exists() or path.read_bytes() == data)
        write_atomically(chunk, data, self._mode & self._hand_kept.stat().st_mode | 0o600)
        entries = sum(bool(stamp_of(line)) for line in split_lines(text) if line[:1] != " ")
        self._add_row(chunk.name, first, last, entries, "imported from log.md")
        self._hand_kept.unlink()

    def without_known(self, notes: Notes, entries: Sequence[range]) -> list[range]:
        """Return the entries less those that are archived already, which an editor's stale copy has brought back."""
        archived = archived_entries(self._tranche)
        pointer = self.pointer()
        is_stale = [notes.lines[index].rstrip() for index in edits.pointers(notes)] != [pointer]
        through = re.findall(rf"through ({DATE}|\?)", pointer)[-1]
        new = []
        for entry in entries:
            text = fold(notes.text_of(entry))
            # The same words may also have been logged twice, so an entry that is not old counts as new.
            if archived[text] and (is_stale or notes.entry_stamp(entry) < through):
                archived[text] -= 1
            else:
                new.append(entry)
        return new

    def begin_chunk(self, notes: Notes, entries: Sequence[range], summary: str) -> Path:
        """Write entries to a new chunk. Call `finish_chunk` once they have left the notes, and otherwise `settle`."""
        dates = sorted(notes.entry_stamp(entry)[:10] for entry in entries)
        first = dates[0]
        last = dates[-1]
        self._make_folder()
        chunk = next(path for path in self._candidate_paths(f"{first}_{last}") if not path.exists())
        write_atomically(self._unfinished, chunk.name.encode(), self._mode)
        body = "".join(f"{notes.text_of(entry)}\n" for entry in entries)
        write_atomically(chunk, f"# {self._name}: log, {first} → {last}\n\n{body}".encode(), self._mode)
        self._add_row(chunk.name, first, last, len(entries), summary)
        return chunk

    def finish_chunk(self) -> None:
        """Mark the chunk as final, so that `settle` will not take it back."""
        self._unfinished.unlink(missing_ok=True)

    def settle(self, notes: Notes) -> None:
        """Take back an unfinished chunk if every line of it is still in the notes."""
        name = Path(read_or_empty(self._unfinished).decode(errors="replace")).name
        if name:
            lines = split_lines(read_or_empty(self._folder / name).decode(errors="replace"))[2:]
            if Counter(lines) <= Counter(notes.lines):
                index = self._read_index()
                stale = [line for line, chunk in _rows(index) if chunk == name]
                if stale:
                    write_atomically(self.index, index.without(stale).data)
                (self._folder / name).unlink(missing_ok=True)
        self.finish_chunk()

    def count(self) -> int:
        return len(_rows(self._read_index()))

    def pointer(self) -> str:
        """Return the line for the notes' log that says where the archive is."""
        index = self._read_index()
        rows = _rows(index)
        last = max((date for _, chunk in rows for date in re.findall(DATE, chunk)), default="?")
        return (
            f"Archive: {self.index} ({counted(len(rows), 'chunk')} of older log entries through {last}, with summaries)"
        )

    def _make_folder(self) -> None:
        searchable = (self._mode & 0o444) >> 2  # by whoever may read the notes
        make_folder(self._folder, self._mode | searchable)

    def _candidate_paths(self, stem: str) -> Iterator[Path]:
        yield self._folder / f"{stem}.md"
        yield from (self._folder / f"{stem}-{number}.md" for number in itertools.count(2))

    def _read_index(self) -> Notes:
        try:
            return Notes(read_or_empty(self.index) or f"# {self._name}: log archive\n\n{_EXPLANATION}\n\n".encode())
        except NotText as error:
            raise Refusal(f"{self.index} is not UTF-8 ({error}). Save it as UTF-8.") from None

    def _add_row(self, name: str, first: str, last: str, entries: int, summary: str) -> None:
        index = self._read_index()
        rows = _rows(index)
        if any(chunk == name for _, chunk in rows):
            return
        later = (line for line, chunk in rows if _first_date(chunk) > _first_date(name))
        at = next(later, rows[-1][0] + 1 if rows else len(index.lines))
        row = f"- [{name}]({name}) · {first} → {last} · {counted(entries, 'entry', 'entries')} · {summary}"
        write_atomically(self.index, index.splice(at, at, [row]).data, self._mode)


def _rows(index: Notes) -> list[tuple[int, str]]:
    """Return each row of the index as its line and the chunk that it names."""
    matches = enumerate(map(_ROW.match, index.lines))
    return [(number, found[1]) for number, found in matches if found]


def _first_date(chunk: str) -> str:
    return chunk[:10] if re.match(DATE, chunk) else ""
