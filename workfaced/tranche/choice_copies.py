"""Compares the owner's choices as this machine has verified them with what the tranche's folder says.

This machine's copy mends its own file in the folder. The folder's entries enter this machine's only through `trust`.
Until then the safe side wins: a line is omitted if either says so, and a note is the owner's only if it was verified.
"""

import time
from collections.abc import Iterable
from functools import lru_cache

from msgspec import structs

from workfaced.notes.choices import Choice, Choices, Entries, Entry, Item, key_of, latest_entries
from workfaced.notes.document import digest_of
from workfaced.notes.redaction import Fingerprint, without_redacted
from workfaced.tranche.choice_files import ChoiceFile
from workfaced.tranche.format_file import FormatFile

_NEVER_MADE = Entry(None, 0)
_MAX_REVISION = 1 << 53


class Copies:
    """All copies, read at one moment. `own_name` is that of this machine's file."""

    def __init__(
        self,
        local: Entries,
        format_file: FormatFile,
        files: dict[str, ChoiceFile],
        own_name: str,
        redacted: tuple[Fingerprint, ...],
    ) -> None:
        self.local = local
        self.format_file = format_file
        self.files = files
        sources = (format_file.entries, *(file.entries for file in files.values()))
        self.in_folder = latest_entries(pair for entries in sources for pair in entries.items())
        # The folder's entries that are later than this machine's and say something else.
        self.untrusted: dict[str, Entry] = {}
        for key, theirs in self.in_folder.items():
            ours = local.get(key, _NEVER_MADE)
            if theirs.revision > ours.revision and theirs.choice != ours.choice:
                self.untrusted[key] = theirs
        # This machine's entries that the folder lacks.
        self.uncopied: dict[str, Entry] = {}
        for key, ours in local.items():
            theirs = self.in_folder.get(key, _NEVER_MADE)
            if theirs.choice != ours.choice and theirs.revision <= ours.revision:
                self.uncopied[key] = ours
        # The digests of what cannot be read, which this machine cannot mend and the owner has not given up.
        damaged = [digest for name, file in files.items() if name != own_name or not local for digest in file.damaged]
        if format_file.state == "damaged" and not local:
            damaged.append(format_file.digest)
        self.unreadable = [digest for digest in damaged if digest not in local]
        self.choices = _choices(local, self.untrusted, redacted)
        if self.choices.unverified_notes:
            made = ((entry.choice, file.author) for file in files.values() for entry in file.entries.values())
            authors = {note: author for note, author in made if isinstance(note, str) and author}
            self.choices = structs.replace(self.choices, authors=tuple(authors.items()))

    @property
    def needs_mending(self) -> bool:
        if not self.local or self.format_file.state == "newer":
            return False
        return bool(self.uncopied) or self.format_file.state in ("missing", "damaged")

    def entries_for(self, made: Iterable[Choice] = (), taken_back: Iterable[Choice] = ()) -> dict[str, Entry]:
        """Return the entries that record those changes as later than anything in any copy."""
        wanted: dict[str, Choice | None] = {key_of(choice): None for choice in taken_back}
        wanted |= {key_of(choice): choice for choice in made}
        return {key: Entry(choice, self._next_revision(key)) for key, choice in wanted.items()}

    def _next_revision(self, key: str) -> int:
        latest = max(self.local.get(key, _NEVER_MADE).revision, self.in_folder.get(key, _NEVER_MADE).revision)
        # The clock orders the choices of machines that have not heard from each other.
        return min(max(latest + 1, int(time.time() * 1000)), _MAX_REVISION)


def digest_of_entries(entries: Entries) -> str:
    return _digest(tuple(sorted((key, it.revision, it.choice is None) for key, it in entries.items())))


@lru_cache(maxsize=16)
def _digest(states: tuple[tuple[str, int, bool], ...]) -> str:
    return digest_of(repr(list(states)).encode())


def _choices(verified: Entries, unverified: Entries, redacted: tuple[Fingerprint, ...]) -> Choices:
    if not (verified or unverified):
        return Choices(redacted=redacted)
    ours = [entry.choice for entry in verified.values()]
    theirs = [entry.choice for entry in unverified.values()]
    return Choices(
        omissions=tuple(choice for choice in ours if isinstance(choice, Item)),
        owner_notes=tuple(choice for choice in ours if isinstance(choice, str)),
        unverified_omissions=tuple(choice for choice in theirs if isinstance(choice, Item)),
        unverified_notes=tuple(without_redacted(it, redacted) for it in theirs if isinstance(it, str)),
        redacted=redacted,
    )
