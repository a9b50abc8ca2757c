"""The notes as a hand-over quotes them: omissions out, marks on, and cut to the room that there is."""

from msgspec import Struct

from workfaced.handover.gate import SafeText, excerpt, sanitize
from workfaced.handover.placeholders import blanked
from workfaced.notes.curated import Curated
from workfaced.notes.document import OWNER, Section
from workfaced.notes.mark import OWNER_MARK
from workfaced.notes.memo import derived
from workfaced.notes.text import counted, fold, shorten, utf16_len, utf16_prefix

CUT_SIGN = " …[cut]"
_SHORTEST_USEFUL_PIECE = 200
_MOST_NAMES = 8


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
    added += (sanitize(note) + OWNER_MARK for note in absent if note in curated.owner_notes)
    verified = range(len(notes.lines), len(notes.lines) + len(added))
    added += (sanitize(note) for note in absent if note not in curated.owner_notes)
    extra = range(len(notes.lines), len(notes.lines) + len(added))
    lines.update(zip(extra, added, strict=True))
    at = notes.end_of_text(owner.lines) if owner else notes.line_count
    order = [*range(at), *extra, *range(at, notes.line_count)]

    cut = _Cutter(curated, lines, room)
    cut.oldest_log_entries()
    cut.from_the_end(range(verified.stop, extra.stop), "unverified notes that are no longer in the file")
    for section in sorted(notes.parts, key=lambda section: (_worth(section), -section.start)):
        cut.from_the_end(section.lines, shorten(section.name, 40))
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
        lines[index] = (lines[index].rstrip() if is_as_written else sanitize(record)) + OWNER_MARK


def _worth(section: Section) -> int:
    return 2 if section.key == OWNER else section.is_live_state


class _Cutter:
    def __init__(self, curated: Curated, lines: dict[int, str], room: int) -> None:
        self.shortened: set[int] = set()
        self._entries = curated.notes.oldest_first
        self._lines = lines
        self._excess = sum(utf16_len(line) + 1 for line in lines.values()) - 1 - room
        self._names: list[str] = []

    def oldest_log_entries(self) -> None:
        dropped = 0
        for entry in self._entries:
            if self._excess > 0 and entry.start in self._lines:
                dropped += 1
                for index in entry:
                    self._drop(index)
        if dropped:
            self._names.append(f"the {counted(dropped, 'oldest log entry', 'oldest log entries')}")

    def from_the_end(self, indexes: range, name: str) -> None:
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
                self._lines[index] = utf16_prefix(line, keep) + CUT_SIGN
                self.shortened.add(index)
                self._excess = 0
            else:
                self._drop(index)
        self._names.append(f"the end of '{name}'" if present[0] in self._lines else f"'{name}'")

    def describe(self) -> str:
        more = len(self._names) - _MOST_NAMES
        return ", ".join(self._names[:_MOST_NAMES]) + (f" and {counted(more, 'more section')}" if more > 0 else "")

    def _drop(self, index: int) -> None:
        if index in self._lines:
            self._excess -= utf16_len(self._lines.pop(index)) + 1
