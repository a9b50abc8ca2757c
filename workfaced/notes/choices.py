"""What the owner has chosen for a tranche, as plain data."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct

from workfaced.notes.document import digest_of
from workfaced.notes.redaction import Fingerprint


class Item(Struct, frozen=True, order=True):
    """A line or a paragraph, with what is under it; or, with no `line`, a whole section.

    It is named by its text, never by its position. A wrapped paragraph keeps its line breaks.
    """

    section: str
    line: str = ""

    @property
    def id(self) -> str:
        return digest_of(f"{self.section}\n{self.line}".encode())[:12]


class Choices(Struct, frozen=True):
    # Those that the owner has made or accepted on this machine.
    omissions: tuple[Item, ...] = ()
    owner_notes: tuple[str, ...] = ()
    # Those that only the tranche's folder has.
    unverified_omissions: tuple[Item, ...] = ()
    unverified_notes: tuple[str, ...] = ()
    redacted: tuple[Fingerprint, ...] = ()
    # For each unverified note that came by a sync: the note, and who it is said to be from.
    authors: tuple[tuple[str, str], ...] = ()

    def author_of(self, note: str) -> str:
        return dict(self.authors).get(note, "")


NO_CHOICES = Choices()
# An omission, or the line of an owner note.
Choice = Item | str


class Entry(Struct, frozen=True):
    """The state of one choice. Of two entries for the same choice, that with the higher revision is the later."""

    # None once it has been restored or withdrawn. Its text is then forgotten.
    choice: Choice | None
    revision: int


# By `key_of`.
Entries = Mapping[str, Entry]


def key_of(choice: Choice) -> str:
    text = f"omit\n{choice.section}\n{choice.line}" if isinstance(choice, Item) else f"note\n{choice}"
    return digest_of(text.encode())[:16]


def choice_from(section: str | None, line: str) -> Choice:
    """Return the choice that is stored in that way. An owner note has no section."""
    return " ".join(line.replace("\0", "").split()) if section is None else Item(section, line)


def latest_entries(found: Iterable[tuple[str, Entry]]) -> dict[str, Entry]:
    """Keep the latest entry for each key. Of two that are equally late, one that is not taken back wins."""
    latest: dict[str, Entry] = {}
    for key, entry in found:
        known = latest.get(key)
        if not known or (entry.revision, bool(entry.choice)) > (known.revision, bool(known.choice)):
            latest[key] = entry
    return latest


def as_author(text: str) -> str:
    """Return a name that someone has given themselves as a few plain words, which can pass for nothing else."""
    return " ".join(re.findall(r"[\w.@'-]+", text))[:60]
