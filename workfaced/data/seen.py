"""What a session has been shown of its notes, so that `set` never destroys what the agent has not seen."""

import zlib
from collections.abc import Collection

from msgspec import Struct, structs

from workfaced.notes import live_states
from workfaced.notes.document import Notes, Section, digest_of
from workfaced.notes.memo import derived


class SeenSection(Struct, frozen=True, array_like=True):
    digest: str
    # Lines that were omitted or cut, counted from the section's start.
    hidden: tuple[int, ...]


class SeenSections(Struct, frozen=True):
    # The session's folder at its last hand-over.
    cwd: str | None = None
    sections: dict[str, SeenSection] = {}
    # Checksums of the lines at the last hand-over; None before the first.
    lines: frozenset[int] | None = None
    # The tag that the notes were quoted in, which follows from their text.
    tag: str = ""

    def covers(self, notes: Notes, section: Section, omitted: Collection[int]) -> bool:
        """Return whether the session has seen all that `set` would replace. Omitted lines are never replaced."""
        seen = self.sections.get(section.key)
        if not seen and live_states.label_of(section):  # it may have been given its branch's name since
            seen = self.sections.get(live_states.PLAIN)
        if not seen or seen.digest != _digest(notes, section):
            return False
        unseen = (section.start + offset for offset in seen.hidden)
        return all(index in omitted or not notes.folded[index] for index in unseen)

    def with_section(self, notes: Notes, section: Section, hidden: Collection[int]) -> "SeenSections":
        """Return a copy in which that section has been seen as it is now, apart from the `hidden` lines."""
        return structs.replace(self, sections={**self.sections, section.key: _seen(notes, section, hidden)})

    def is_new(self, folded_line: str) -> bool:
        """Return whether a line has been written since the last hand-over."""
        if self.lines is None or not folded_line:
            return False
        return zlib.crc32(folded_line.encode()) not in self.lines


@derived
def after_handover(notes: Notes, cwd: str | None, hidden: frozenset[int], tag: str) -> SeenSections:
    sections = {section.key: _seen(notes, section, hidden) for section in notes.parts}
    checksums = frozenset(zlib.crc32(line.encode()) for line in notes.folded)
    return SeenSections(cwd, sections, checksums, tag)


def _seen(notes: Notes, section: Section, hidden: Collection[int]) -> SeenSection:
    lines = range(section.start, notes.end_of_text(section.lines))
    return SeenSection(_digest(notes, section), tuple(index - section.start for index in lines if index in hidden))


def _digest(notes: Notes, section: Section) -> str:
    return digest_of("\n".join(notes.folded[index] for index in section.body).rstrip().encode())[:16]
