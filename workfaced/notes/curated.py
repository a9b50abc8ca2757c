"""The notes with the owner's choices applied: what is omitted, and which lines are the owner's own."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

from workfaced.notes.choices import NO_CHOICES, Choices, Item
from workfaced.notes.document import OWNER, Notes, section_key
from workfaced.notes.echoes import Echoes
from workfaced.notes.memo import derived
from workfaced.notes.paragraphs import key_of, match_key, paragraphs, paragraphs_by_key
from workfaced.notes.text import fold

_SHORTEST_DISTINCT_LINE = 16


class Curated:
    def __init__(self, notes: Notes, choices: Choices = NO_CHOICES) -> None:
        self.notes = notes
        self.choices = choices
        self.omissions = choices.omissions + choices.unverified_omissions
        self.owner_notes = choices.owner_notes
        self.memo: dict[object, dict[Hashable, Any]] = {}

    @cached_property
    def items(self) -> dict[int, Item]:
        """Map each line that is not blank to the item that names it."""
        return {
            index: Item(section.key, self.notes.folded[index] if index != section.start or not section.level else "")
            for section in self.notes.parts
            for index in section.lines
            if self.notes.folded[index]
        }

    def omission_for(self, index: int) -> Item:
        """Return what to store in order to omit a line: its whole paragraph, so that it is known again if rewrapped."""
        item = self.items[index]
        if not item.line:
            return item
        return Item(item.section, "\n".join(self.notes.folded[line] for line in paragraphs(self.notes)[index]))

    @cached_property
    def omitted(self) -> dict[int, Item]:
        """Map each line that is left out to the omission that causes it. A section's wins over a line's."""
        omitted: dict[int, Item] = {}
        for omission in sorted(self.omissions, key=lambda item: not item.line):
            lines = self.lines_of(omission)
            if omission not in self.choices.omissions:
                lines = [index for index in lines if index not in self._protected_lines]
            omitted.update(dict.fromkeys(lines, omission))
        return omitted

    @cached_property
    def _protected_lines(self) -> set[int]:
        """Return the verified notes' lines and their heading, which an unverified omission cannot hide."""
        section = self.notes.find(OWNER)
        return {*self.recorded, *range(section.start, section.body_start)} if section and self.owner_notes else set()

    @cached_property
    def omitted_count(self) -> int:
        return len(set(self.omitted.values()))

    @cached_property
    def recorded(self) -> dict[int, str]:
        """Map the lines that are the owner's own to their records. A copy, or one moved elsewhere, is not."""
        return {index: note for index, note in self.note_lines.items() if note in self.owner_notes}

    @cached_property
    def note_lines(self) -> dict[int, str]:
        """Map lines to the notes that they spell, verified or not."""
        return self._lines_of_notes(self.owner_notes + self.choices.unverified_notes)

    @cached_property
    def absent_notes(self) -> dict[int, str]:
        """Return the notes that are not in the file, the verified ones first, by indexes that follow its last line."""
        in_file = set(self.note_lines.values())
        absent = (note for note in self.owner_notes + self.choices.unverified_notes if note not in in_file)
        return dict(enumerate(absent, self.notes.line_count))

    @cached_property
    def deleted_notes(self) -> list[str]:
        """Return the owner notes that are on record but no longer in the file."""
        return [record for record in self.owner_notes if record not in self.recorded.values()]

    def is_omitted(self, item: Item) -> bool:
        """Return whether an omission names that item or its section, in the file or not."""
        return _is_named(item, self.omissions)

    def is_note_omitted(self, note: str) -> bool:
        """Return whether an owner note is left out, in the file or not."""
        if any(index in self.omitted for index, its in self.note_lines.items() if its == note):
            return True
        return _is_named(
            Item(OWNER, fold(note)), self.choices.omissions if note in self.owner_notes else self.omissions
        )

    def lines_of(self, item: Item) -> list[int]:
        """Return where an item stands now. Every copy of a line counts, except of one as short as "- none"."""
        notes = self.notes
        if not item.line:
            sections = (*notes.parts[1:], *notes.swallowed_sections)
            return [index for it in sections if _is_same_section(item.section, it.key) for index in it.lines]
        found = {paragraph for key in _keys_of(item) for paragraph in paragraphs_by_key(notes).get(key, ())}
        if len(item.line.partition("\n")[0]) < _SHORTEST_DISTINCT_LINE:
            found = {it for it in found if _is_same_section(item.section, notes.part_at(it.start).key)} or found
        return sorted({index for paragraph in found for index in (*paragraph, *notes.item(paragraph.start))})

    @cached_property
    def omitted_text(self) -> frozenset[str]:
        """Return the omitted lines, folded, by which to know them in other versions."""
        return frozenset(filter(None, (self.notes.folded[index] for index in self.omitted)))

    def visible(self, lines: Iterable[int]) -> list[int]:
        return [index for index in lines if index not in self.omitted]

    @cached_property
    def echoes(self) -> Echoes:
        """Return what finds the omitted lines' words in other texts."""
        lines: dict[str, int | None] = {line: None for item in self.omissions for line in item.line.split("\n")}
        lines |= {fold(note): None for note in self.absent_notes.values() if self.is_note_omitted(note)}
        lines |= {self.items[index].line: index for index in self.omitted if index in self.items}
        # Or an unverified omission could blank the words of a verified note.
        delivered = (note for note in self.owner_notes if not self.is_note_omitted(note))
        return Echoes(lines, spared="\n".join(delivered) if self.choices.unverified_omissions else "")

    def _lines_of_notes(self, records: Iterable[str]) -> dict[int, str]:
        """Map lines in the owner's section to the records that they spell, each record at most once."""
        notes = self.notes
        unmatched: dict[str, list[str]] = {}
        for record in records:
            unmatched.setdefault(match_key([fold(record)]), []).append(record)
        section = notes.find(OWNER)
        if not (section and unmatched):
            return {}
        found = {}
        for index in section.body:
            paragraph = paragraphs(notes).get(index)
            if not paragraph or index in found or index in notes.blocks.code:
                continue
            # A formatter may have wrapped it, and anyone may have added a line right below it.
            for lines in (range(index, index + 1), range(index, paragraph.stop)):
                waiting = unmatched.get(key_of(notes, lines))
                if waiting:
                    found.update(dict.fromkeys(lines, waiting.pop(0)))
                    break
        return found


def _is_named(item: Item, omissions: Iterable[Item]) -> bool:
    key = match_key([item.line]) if item.line else ""
    in_its_section = (omission for omission in omissions if _is_same_section(omission.section, item.section))
    return any(not omission.line or key in _keys_of(omission) for omission in in_its_section)


def _keys_of(item: Item) -> set[str]:
    """Return the keys that find an item: its whole text, its first line, and each other line that is distinctive."""
    first, *rest = item.line.split("\n")
    distinct = [line for line in rest if len(line) >= _SHORTEST_DISTINCT_LINE]
    return {match_key([first, *rest]), *(match_key([line]) for line in (first, *distinct))}


def _is_same_section(stored: str, key: str) -> bool:
    if stored == key or not (stored and key):
        return stored == key
    # The `#` keeps a heading's own numbering from being read as a list marker.
    return match_key([f"#{section_key(stored)}"]) == match_key([f"#{key}"])


@derived
def curate(notes: Notes, choices: Choices) -> Curated:
    """Return the same object for the same parse and choices, so that what is derived from it can be cached too."""
    return Curated(notes, choices)
