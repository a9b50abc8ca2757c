"""What the owner has chosen for a tranche, as plain data."""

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

    @property
    def hide_anything(self) -> bool:
        return bool(self.omissions or self.unverified_omissions or self.redacted)


NO_CHOICES = Choices()
