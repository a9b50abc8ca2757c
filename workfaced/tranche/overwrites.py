"""Finds where an older copy of the notes has replaced a newer one, as a sync tool or a `tar` can make it.

A line that someone deletes in an editor is no loss. So there must be a sign that the file came from an earlier version.
"""

from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import pairwise

from msgspec import Struct, structs

from workfaced.notes.document import LOG, OWNER, Notes
from workfaced.session.facts import NotesSnapshot
from workfaced.store.history import History, StoredVersion
from workfaced.timeouts import Timeouts
from workfaced.tranche.repos import LINEAGE_DIGITS

# An overwrite is reported until this many versions have followed it.
_RECENT_VERSIONS = 30
_MOST_LINES_ON_THE_LOOP = 2000
_MOST_STEPS_WITHOUT_GAIN = 3
_MOST_REMEMBERED = 1024


class Overwrite(Struct, frozen=True):
    # The version that was replaced, and the one that both it and the copy came from.
    replaced: int
    base: int | None
    # What only the replaced version had, outside the log and the owner's notes.
    lost_lines: tuple[str, ...]
    # It is the same for as long as this overwrite is.
    key: str


class _Verdict(Struct, frozen=True):
    """What a step from one version to the next has lost. It is None for an ordinary edit, and once all is back."""

    overwrite: Overwrite | None
    # The digests of the later versions in which we have looked for the lost lines.
    searched: frozenset[str] = frozenset()


_verdicts: dict[Hashable, _Verdict] = {}


class _Past:
    """A tranche's versions, the newest first."""

    def __init__(self, history: History, snapshot: NotesSnapshot, timeouts: Timeouts) -> None:
        self.history = history
        self._timeouts = timeouts
        self._lines: dict[str, frozenset[bytes]] = {}
        self.versions = history.versions(_RECENT_VERSIONS)
        self.authors = history.authors() if self.versions else {}
        self.lineages = tuple(machine.lineage for machine in snapshot.repos.others)
        self._present = notes = snapshot.notes
        if self.versions and self.versions[0].digest != notes.digest and notes.line_count:
            number = self.versions[0].number + 1
            unrecorded = StoredVersion(
                number, snapshot.written_at, 0, notes.digest, notes.substance, notes.line_count, 0, ""
            )
            self.versions.insert(0, unrecorded)

    def before(self, version: StoredVersion) -> Iterator[StoredVersion]:
        """Yield the earlier versions. Most callers want only the next few, and to list all takes 10 ms."""
        yield from (it for it in self.versions if it.number < version.number)
        yield from self._older

    @cached_property
    def _older(self) -> list[StoredVersion]:
        return [it for it in self.history.versions() if it.number < self.versions[-1].number]

    def data(self, version: StoredVersion) -> bytes:
        return (
            self._present.data if version.digest == self._present.digest else self.history.data(version.number) or b""
        )

    def lines(self, version: StoredVersion) -> frozenset[bytes]:
        if version.lines > _MOST_LINES_ON_THE_LOOP:
            self._timeouts.leave_loop()
        if version.digest not in self._lines:
            self._lines[version.digest] = frozenset(map(bytes.strip, self.data(version).splitlines())) - {b""}
        return self._lines[version.digest]


def find(history: History, snapshot: NotesSnapshot, timeouts: Timeouts) -> list[Overwrite]:
    """Return the overwrites whose lost lines have not come back, the newest first."""
    if len(_verdicts) > _MOST_REMEMBERED:
        _verdicts.clear()
    past = _Past(history, snapshot, timeouts)
    found = []
    for index, (copy, replaced) in enumerate(pairwise(past.versions)):
        is_from_outside = copy.number not in past.authors and copy.substance != replaced.substance
        if not is_from_outside or replaced.number <= history.sealed_through:
            continue
        step = (copy, replaced, past.lineages, history.sealed_through)
        verdict = _verdicts.get(step) or _Verdict(_overwrite(past, copy, replaced))
        _verdicts[step] = verdict = _without_lines_that_are_back(past, verdict, later=past.versions[:index])
        if verdict.overwrite:
            found.append(verdict.overwrite)
    return found


def _without_lines_that_are_back(past: _Past, verdict: _Verdict, later: list[StoredVersion]) -> _Verdict:
    for version in reversed(later):
        if verdict.overwrite and version.digest not in verdict.searched:
            present = past.lines(version)
            lost = tuple(line for line in verdict.overwrite.lost_lines if line.encode().strip() not in present)
            overwrite = structs.replace(verdict.overwrite, lost_lines=lost) if lost else None
            verdict = _Verdict(overwrite, verdict.searched | {version.digest})
    return verdict


def _overwrite(past: _Past, copy: StoredVersion, replaced: StoredVersion) -> Overwrite | None:
    missing = past.lines(replaced) - past.lines(copy)
    is_older, base = _origin(past, copy, replaced) if missing else (False, None)
    if not is_older:
        return None
    if base:
        missing -= past.lines(base)
    notes = Notes(past.data(replaced))
    indexes = (index for part in notes.parts if part.key not in (LOG, OWNER) for index in part.body)
    lost = tuple(notes.lines[index] for index in indexes if notes.lines[index].encode().strip() in missing)
    key = f"overwrite {replaced.number} {copy.digest}"
    return Overwrite(replaced.number, base.number if base else None, lost, key) if lost else None


def _origin(past: _Past, copy: StoredVersion, replaced: StoredVersion) -> tuple[bool, StoredVersion | None]:
    """Return whether the copy comes from before the version that it replaced, and from which, if we have that."""
    name = copy.substance[:LINEAGE_DIGITS]
    lineage = next((it for it in past.lineages if name in it), None)
    if lineage and all(it.substance != copy.substance for it in past.before(replaced)):
        # The machine that wrote it says what it had seen.
        seen = (it for it in (replaced, *past.before(replaced)) if it.substance[:LINEAGE_DIGITS] in lineage)
        base = next(seen, None)
        return base is not replaced, base
    base = _closest(past, copy, replaced)
    if copy.written_at < replaced.written_at:
        by_time = (it for it in past.before(replaced) if it.written_at <= copy.written_at)
        return True, base if base is not replaced else next(by_time, None)
    if base is replaced:
        return False, None
    # To delete what the last write added looks the same. But no editor brings old lines back, or writes in the log.
    has_old_lines = bool(past.lines(copy) & past.lines(base) - past.lines(replaced))
    logs = [
        [notes.text_of(entry) for entry in notes.entries]
        for notes in (Notes(past.data(copy)), Notes(past.data(replaced)))
    ]
    return has_old_lines or logs[0] != logs[1] or replaced.number - base.number > 1, base


def _closest(past: _Past, copy: StoredVersion, replaced: StoredVersion) -> StoredVersion:
    """Go back for as long as the versions grow more like the copy."""
    lines = past.lines(copy)
    closest = replaced
    least = len(lines ^ past.lines(closest))
    for version in past.before(replaced):
        if closest.number - version.number > _MOST_STEPS_WITHOUT_GAIN or not least:
            break
        distance = len(lines ^ past.lines(version))
        if distance < least:
            closest = version
            least = distance
    return closest
