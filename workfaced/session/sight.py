"""What a session has been shown of its notes, so that `set` never destroys what the agent has not seen."""

import zlib
from collections.abc import Collection

from msgspec import Struct, structs

from workfaced.notes.document import Notes, Section, digest_of
from workfaced.notes.memo import derived
from workfaced.store.local.records import TrancheRecord


class Seen(Struct, frozen=True, array_like=True):
    digest: str
    # Lines that were omitted or cut, counted from the section's start.
    hidden: tuple[int, ...]


class Sight(TrancheRecord, frozen=True):
    kind = "Sight"

    cwd: str | None = None
    sections: dict[str, Seen] = {}
    # Checksums of the lines at the last hand-over; None before the first.
    lines: frozenset[int] | None = None
    # What the notes were quoted in, which follows from their text.
    tag: str = ""
    # For notes that are owed to it: whether it has just started them.
    is_just_started: bool = False

    def covers(self, notes: Notes, section: Section, omitted: Collection[int]) -> bool:
        """Whether the session has seen all that `set` would replace. Omitted lines are never replaced."""
        seen = self.sections.get(section.key)
        if not seen or seen.digest != _digest(notes, section):
            return False
        unseen = (section.start + offset for offset in seen.hidden)
        return all(index in omitted or not notes.folded[index] for index in unseen)

    def having_seen(self, notes: Notes, section: Section, hidden: Collection[int]) -> "Sight":
        return structs.replace(self, sections={**self.sections, section.key: _seen(notes, section, hidden)})

    def is_new(self, folded_line: str) -> bool:
        return self.lines is not None and bool(folded_line) and zlib.crc32(folded_line.encode()) not in self.lines


def key_of(session: str, is_agents: bool) -> str:
    """What a person or a script has read in a session's name, its agent has not seen."""
    return session if is_agents else f"{session}/outside"


@derived
def after_handover(notes: Notes, tranche: str, cwd: str | None, hidden: frozenset[int], tag: str) -> Sight:
    sections = {section.key: _seen(notes, section, hidden) for section in notes.parts}
    return Sight(tranche, cwd, sections, frozenset(zlib.crc32(line.encode()) for line in notes.folded), tag)


def _seen(notes: Notes, section: Section, hidden: Collection[int]) -> Seen:
    lines = range(section.start, notes.end_of_text(section.lines))
    return Seen(_digest(notes, section), tuple(index - section.start for index in lines if index in hidden))


def _digest(notes: Notes, section: Section) -> str:
    return digest_of("\n".join(notes.folded[index] for index in section.body).rstrip().encode())[:16]
