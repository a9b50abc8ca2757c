"""Compares the two copies of the owner's choices: this machine's, and the one in the tranche's folder.

This machine's copy mends the folder's. The folder's enters this machine's only through `trust`. Until then the safe
side wins: a line is omitted if either copy says so, and a note is the owner's only if this machine's copy has it.
"""

from collections.abc import Iterable
from functools import lru_cache

from workfaced.notes.choices import Choices, Item
from workfaced.notes.document import digest_of
from workfaced.notes.redaction import Fingerprint, without_redacted
from workfaced.session.facts import Notice
from workfaced.store.local.folders import KnownFolder
from workfaced.store.shared.folder_copy import FILE_NAME, MAX_REVISION, Choice, Entries, Entry, FolderCopy, key_of

_NEVER_MADE = Entry(None, 0)


class Copies:
    """Both copies, read at one moment. `is_duplicate` says that another tranche's folder has the same id."""

    def __init__(
        self,
        local: Entries,
        folder: FolderCopy,
        known: KnownFolder | None,
        is_duplicate: bool,
        redacted: tuple[Fingerprint, ...],
    ) -> None:
        self.local = local
        self.folder = folder
        self.known = known
        self.is_duplicate = is_duplicate
        self.local_digest = digest_of_entries(local)
        # The folder's entries that are later than this machine's and say something else.
        self.untrusted: dict[str, Entry] = {}
        for key, theirs in folder.entries.items():
            ours = local.get(key, _NEVER_MADE)
            if theirs.revision > ours.revision and theirs.choice != ours.choice:
                self.untrusted[key] = theirs
        # This machine's entries that the folder lacks.
        self.uncopied: dict[str, Entry] = {}
        for key, ours in local.items():
            theirs = folder.entries.get(key, _NEVER_MADE)
            if theirs != ours and theirs.revision <= ours.revision:
                self.uncopied[key] = ours
        self.choices = _choices(local, self.untrusted, redacted)

    @property
    def is_only_copy_damaged(self) -> bool:
        """Return whether the folder's copy cannot be read, and this machine has nothing to put in its place."""
        return self.folder.state == "damaged" and not self.local

    def entries_for(self, made: Iterable[Choice], taken_back: Iterable[Choice]) -> Entries:
        """Return the entries that record those changes as later than anything in either copy."""
        wanted: dict[str, Choice | None] = {key_of(choice): None for choice in taken_back}
        wanted |= {key_of(choice): choice for choice in made}
        return {key: Entry(choice, self._next_revision(key)) for key, choice in wanted.items()}

    def _next_revision(self, key: str) -> int:
        latest = max(self.local.get(key, _NEVER_MADE).revision, self.folder.entries.get(key, _NEVER_MADE).revision)
        return min(latest + 1, MAX_REVISION)

    def damage_notices(self, name: str) -> list[Notice]:
        """Return what the owner should hear about a folder that is about to be mended."""
        known = self.known
        if self.is_only_copy_damaged or not (known or self.folder.entries):
            return []
        if self.is_duplicate:
            what = "had the id of another tranche, as a copied folder has"
        elif not known:
            return []
        elif self.folder.state in ("missing", "damaged"):
            what = f"was {self.folder.state}, and with it the tranche's id"
        elif self.folder.id != known.folder_id:
            what = "has another id than before"
        elif self.uncopied and known.copied == self.local_digest:
            what = "had lost some of your omissions or notes"
        else:
            return []
        text = f"{name}/{FILE_NAME} {what}. The omissions and notes that you made here for {name} still apply."
        return [Notice(f"folder {known.saves if known else 0}", text)]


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
