"""Merges the files of a tranche with those that have arrived. It does no I/O."""

import itertools
from collections import Counter

from msgspec import Struct

from workfaced.notes.merge import merge, use_up
from workfaced.notes.text import fold
from workfaced.notes.tranche import NOTES_NAME
from workfaced.tranche import choices, folder
from workfaced.tranche.archive import as_notes, entries_of_chunk
from workfaced.tranche.shared_files import ARCHIVE_INDEX, DONE, Files

_HAND_KEPT_LOG = "log.md"


class MergedFiles(Struct, frozen=True):
    files: Files
    # The lines of the notes at which two versions now stand.
    overlaps: list[int]


def merge_files(base: Files, ours: Files, theirs: Files, authors: tuple[str, str]) -> MergedFiles:
    """`base` is what both last had in common, and is empty if that is not known."""
    merged = _machines_files(base, ours, theirs) | _archive(base, ours, theirs)
    if _three_ways(base.get(DONE), ours.get(DONE), theirs.get(DONE)) is not None:
        merged[DONE] = b""
    overlaps: list[int] = []
    for path in (_HAND_KEPT_LOG, NOTES_NAME):
        if path in ours and path in theirs:
            old = as_notes(base[path]) if path in base else None
            result = merge(old, as_notes(ours[path]), as_notes(theirs[path]), authors)
            merged[path] = result.notes.data
            overlaps = result.overlaps
        elif path == NOTES_NAME or _three_ways(base.get(path), ours.get(path), theirs.get(path)) is not None:
            merged[path] = ours.get(path) or theirs[path]
    merged[NOTES_NAME] = _without_archived(merged, ours, theirs)
    return MergedFiles(merged, overlaps)


def _three_ways(base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes | None:
    """Return the side that has changed, and ours if both have. None stands for no file."""
    return theirs if ours == base else ours


def _machines_files(base: Files, ours: Files, theirs: Files) -> Files:
    """Unite the files in `.workface/`. One that a side has removed goes only if no choice would go with it."""
    merged = {}
    removed = {}
    for path in sorted(it for it in ours.keys() | theirs.keys() if it.startswith(f"{folder.NAME}/")):
        versions = [side[path] for side in (ours, theirs) if path in side]
        kept = _three_ways(base.get(path), ours.get(path), theirs.get(path))
        if kept is None and versions == [base.get(path)] and folder.REDACTION_PREFIX not in path:
            removed[path] = versions[0]
        elif kept is None:
            merged[path] = versions[0]
        elif path.endswith(folder.CHOICES_SUFFIX) and choices.latest_in([kept]) != choices.latest_in([kept, *versions]):
            merged[path] = choices.united(versions)
        else:
            merged[path] = kept
    remaining = [data for path, data in merged.items() if path.endswith(folder.CHOICES_SUFFIX)]
    for path, data in removed.items():
        if path.endswith(folder.CHOICES_SUFFIX) and choices.latest_in([*remaining, data]) != choices.latest_in(
            remaining
        ):
            merged[path] = data
    return merged


def _archive(base: Files, ours: Files, theirs: Files) -> Files:
    """Keep the chunks of both. Those that only we have give way: they lose what theirs hold, and any name of theirs."""
    merged = _chunks(theirs)
    unsent: Files = {}
    for path, data in _chunks(ours).items():
        if path in base and path in theirs and base[path] in (data, theirs[path]):
            merged[path] = _three_ways(base[path], data, theirs[path]) or b""
        elif data != theirs.get(path) and data not in unsent.values():
            unsent[path] = data
    # Their entries in chunks that we lack.
    doubled = _archived({path: data for path, data in merged.items() if ours.get(path) != data})
    index = as_notes(
        _three_ways(base.get(ARCHIVE_INDEX), theirs.get(ARCHIVE_INDEX), ours.get(ARCHIVE_INDEX))
        or ours.get(ARCHIVE_INDEX, b"")
    )
    our_rows = as_notes(ours.get(ARCHIVE_INDEX, b"")).lines
    for path, data in unsent.items():
        rest = _without_entries(data, doubled)
        if rest is None or rest in merged.values():  # a sync that was cut short has written it already
            continue
        names = itertools.chain([path], (f"{path.removesuffix('.md')}-{number}.md" for number in itertools.count(2)))
        free = next(it for it in names if it not in merged and (it == path or it not in ours))
        merged[free] = rest
        old_name, name = (it.removeprefix("log/") for it in (path, free))
        rows = [row.replace(old_name, name) for row in our_rows if f"[{old_name}]" in row]
        if not any(f"[{name}]" in line for line in index.lines):
            index = index.splice(index.line_count, index.line_count, rows)
    return merged | {ARCHIVE_INDEX: index.data} if index.data else merged


def _without_entries(chunk: bytes, unwanted: Counter[str]) -> bytes | None:
    """Take entries out of a chunk, and out of `unwanted`. Return None if that leaves it none."""
    notes = as_notes(chunk)
    entries = notes.entries_in(range(notes.line_count))
    dropped = [entry for entry in entries if use_up(unwanted, fold(notes.text_of(entry)))]
    if not dropped:
        return chunk
    return notes.without(index for entry in dropped for index in entry).data if len(dropped) < len(entries) else None


def _without_archived(merged: Files, ours: Files, theirs: Files) -> bytes:
    """Return the notes less the entries that the other side has archived. The same words may have been logged twice."""
    notes = as_notes(merged[NOTES_NAME])
    archived = _archived(_chunks(merged))
    if not archived:
        return notes.data
    ever_logged = _logged(ours) | _logged(theirs)
    excess = _logged(merged) - ever_logged
    dropped = [
        it for it in notes.entries if fold(notes.text_of(it)) in archived and use_up(excess, fold(notes.text_of(it)))
    ]
    return notes.without(index for entry in dropped for index in entry).data if dropped else notes.data


def _logged(files: Files) -> Counter[str]:
    notes = as_notes(files.get(NOTES_NAME, b""))
    return _archived(_chunks(files)) + Counter(fold(notes.text_of(entry)) for entry in notes.entries)


def _archived(chunks: Files) -> Counter[str]:
    return Counter(entry for data in chunks.values() for entry in entries_of_chunk(data))


def _chunks(files: Files) -> Files:
    return {path: data for path, data in files.items() if path.startswith("log/") and path != ARCHIVE_INDEX}
