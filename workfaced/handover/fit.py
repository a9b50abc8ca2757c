"""The notes as a hand-over quotes them: omissions out, marks on, and cut to the room that there is."""

from collections.abc import Sequence

from msgspec import Struct

from workfaced.gate import NO_OMISSIONS, excerpt, gate_of
from workfaced.handover.placeholders import blanked
from workfaced.notes import diary
from workfaced.notes.curated import Curated
from workfaced.notes.document import OWNER
from workfaced.notes.mark import OWNER_MARK
from workfaced.notes.memo import derived
from workfaced.notes.text import counted, fold, utf16_len
from workfaced.safe_text import SafeText

CUT_SIGN = " …[cut]"
_SHORTEST_USEFUL_PIECE = 200
_MOST_NAMES = 8
_NEWEST_ENTRIES = 3
_LONGEST_SPARED_ENTRY = 1000


class Fitted(Struct, frozen=True):
    text: SafeText
    # The file's lines that are not in `text`, or not whole.
    hidden: frozenset[int]
    cut: str
    has_marks: bool


@derived
def fit(curated: Curated, room: int) -> Fitted:
    notes = curated.notes
    shown = curated.visible(range(notes.line_count))
    lines = dict(zip(shown, blanked(excerpt(curated, shown)).split("\n"), strict=False))
    _mark_owner_notes(curated, lines)
    # Notes that the agent deleted take the numbers after the file's last line, and a place in the owner's section.
    absent = [note for note in curated.absent_notes.values() if not curated.is_note_omitted(note)]
    owner = notes.find(OWNER)
    added = ["", "## Owner notes"] if absent and not owner else []
    added += (NO_OMISSIONS.clean(note) + OWNER_MARK for note in absent if note in curated.owner_notes)
    verified = range(len(notes.lines), len(notes.lines) + len(added))
    added += (NO_OMISSIONS.clean(note) for note in absent if note not in curated.owner_notes)
    extra = range(len(notes.lines), len(notes.lines) + len(added))
    lines.update(zip(extra, added, strict=True))
    at = notes.end_of_text(owner.lines) if owner else notes.line_count
    order = [*range(at), *extra, *range(at, notes.line_count)]

    cut = _Cutter(lines, room)
    if cut.is_needed:
        _cut_the_file(cut, curated, range(verified.stop, extra.stop))
    cut.from_the_end(verified, "owner notes that are no longer in the file")

    text = "\n".join(lines[index] for index in order if index in lines).rstrip("\n")
    hidden = frozenset(index for index in range(notes.line_count) if index not in lines) | cut.shortened
    return Fitted(SafeText(text), hidden, cut.describe(), OWNER_MARK in text)


def _mark_owner_notes(curated: Curated, lines: dict[int, str]) -> None:
    """Put the mark on the owner's lines. It goes on their own words, whatever a formatter has made of them."""
    marked = set()
    for index, record in curated.recorded.items():
        if index not in lines:
            continue
        if record in marked:
            del lines[index]  # the rest of a wrapped note
            continue
        marked.add(record)
        is_as_written = curated.notes.folded[index] == fold(record)
        lines[index] = (lines[index].rstrip() if is_as_written else NO_OMISSIONS.clean(record)) + OWNER_MARK


def _cut_the_file(cut: "_Cutter", curated: Curated, unverified: range) -> None:
    """Cut what is worth least first: the past, then the other sections, the latest news, and what is true now."""
    notes = curated.notes
    entries = notes.oldest_first
    days = diary.days(notes)
    past = [(notes.entry_stamp(entry), entry, True) for entry in entries[:-_NEWEST_ENTRIES]]
    past += ((day.date, day.lines, False) for day in days[:-1])
    for _, lines, is_entry in sorted(past, key=lambda item: item[0][:10]):
        cut.oldest(lines, is_entry)
    cut.from_the_end(unverified, "unverified notes that are no longer in the file")

    latest_entries = entries[-_NEWEST_ENTRIES:]
    news = {index for lines in (*latest_entries, *(day.lines for day in days[-1:])) for index in lines}
    # Their headings stay with them.
    news |= {notes.part_at(index).start for index in news}
    last_first = notes.parts[::-1]
    for section in (it for it in last_first if not it.is_live_state and it.key != OWNER):
        if cut.is_needed:
            cut.from_the_end([index for index in section.lines if index not in news], _name(curated, section.name))
    for day in days[-1:]:
        cut.from_the_start(day.lines[1:], _name(curated, day.title))
    for entry in latest_entries[:-1]:
        cut.oldest(entry, is_entry=True)
    # The very last entry outlasts even the live state, unless it is long enough to be the trouble itself.
    for entry in latest_entries[-1:]:
        if len(notes.text_of(entry)) > _LONGEST_SPARED_ENTRY:
            cut.from_the_end(entry, "the newest log entry")
    for section in sorted(last_first, key=lambda it: (it.key == OWNER, not it.is_live_state)):
        if cut.is_needed:
            cut.from_the_end(section.lines, _name(curated, section.name))


def _name(curated: Curated, title: str) -> str:
    return gate_of(curated).clean(title).shortened(40)


class _Cutter:
    def __init__(self, lines: dict[int, str], room: int) -> None:
        self.shortened: set[int] = set()
        self._lines = lines
        self._excess = sum(utf16_len(line) + 1 for line in lines.values()) - 1 - room
        self._names: list[str] = []
        self._entries = 0
        self._days = 0

    @property
    def is_needed(self) -> bool:
        return self._excess > 0

    def oldest(self, indexes: range, is_entry: bool) -> None:
        """Drop a whole log entry, or a whole dated section."""
        if not (self.is_needed and indexes.start in self._lines):
            return
        if is_entry:
            self._entries += 1
        else:
            self._days += 1
        for index in indexes:
            self._drop(index)

    def from_the_start(self, indexes: range, name: str) -> None:
        present = [index for index in indexes if index in self._lines]
        if self.is_needed and present:
            self._names.append(f"the start of '{name}'")
        for index in present:
            if self.is_needed:
                self._drop(index)

    def from_the_end(self, indexes: Sequence[int], name: str) -> None:
        if self._excess <= 0:
            return
        present = [index for index in indexes if index in self._lines]
        if not present:
            return
        for index in reversed(present):
            if self._excess <= 0:
                break
            line = self._lines[index]
            keep = utf16_len(line) - self._excess - len(CUT_SIGN)
            if keep >= _SHORTEST_USEFUL_PIECE and not line.endswith(OWNER_MARK):
                self._lines[index] = SafeText(line).shortened(keep + len(CUT_SIGN), CUT_SIGN)
                self.shortened.add(index)
                self._excess = 0
            else:
                self._drop(index)
        self._names.append(f"the end of '{name}'" if present[0] in self._lines else f"'{name}'")

    def describe(self) -> str:
        names = []
        if self._entries:
            names.append(f"the {counted(self._entries, 'oldest log entry', 'oldest log entries')}")
        if self._days:
            names.append(f"the {counted(self._days, 'oldest dated section')}")
        names += dict.fromkeys(self._names)
        more = len(names) - _MOST_NAMES
        return ", ".join(names[:_MOST_NAMES]) + (f" and {counted(more, 'more section')}" if more > 0 else "")

    def _drop(self, index: int) -> None:
        if index in self._lines:
            self._excess -= utf16_len(self._lines.pop(index)) + 1
