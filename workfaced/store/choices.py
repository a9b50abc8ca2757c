"""Reads and changes the owner's omissions and notes for a tranche. state.db and the tranche's folder each hold them."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress

from workfaced.notes.choices import Item
from workfaced.notes.curated import Curated, curate
from workfaced.notes.document import Notes
from workfaced.notes.tranche import Tranche
from workfaced.store.choice_copies import Copies
from workfaced.store.local.database import Database
from workfaced.store.local.folders import Folders, KnownFolder
from workfaced.store.local.owner_notices import OwnerNotices
from workfaced.store.local.redacted import Redacted
from workfaced.store.shared import folder_copy, notes_file
from workfaced.store.shared.folder_copy import Choice, Entries, Entry, key_of
from workfaced.store.shared.notes_file import real_path

# Most tranches have no choices, and this tells in one query.
_HAS_ANY = """
    SELECT 1 FROM omissions WHERE tranche = ?1 UNION ALL SELECT 1 FROM owner_notes WHERE tranche = ?1
    UNION ALL SELECT 1 FROM revisions WHERE tranche = ?1 UNION ALL SELECT 1 FROM redacted WHERE tranche IN ('', ?1)
    LIMIT 1
"""


class ChoiceStore:
    def __init__(self, database: Database, tranche: Tranche) -> None:
        self._database = database
        self._tranche = tranche
        self._folders = Folders(database)

    def read(self) -> Copies:
        folder = folder_copy.read(self._tranche.path.rpartition("/")[0])
        known = self._folders.of(self._tranche.id)
        is_new_id = bool(folder.id) and not (known and known.folder_id == folder.id)
        is_duplicate = is_new_id and self._id_belongs_to_another_folder(folder.id)
        if not self._database.rows(_HAS_ANY, self._tranche.id):
            return Copies({}, folder, known, is_duplicate, ())
        redacted = Redacted(self._database, self._tranche.id).fingerprints()
        return Copies(self._local(), folder, known, is_duplicate, redacted)

    def applied_to(self, notes: Notes) -> Curated:
        return curate(notes, self.read().choices)

    def change(self, made: Iterable[Choice] = (), taken_back: Iterable[Choice] = ()) -> str:
        """Save what the owner has chosen, in both copies. Return a warning if the folder's could not be written."""
        return self.save_entries(self.read().entries_for(made, taken_back))

    def save_entries(self, entries: Entries) -> str:
        """Put entries into this machine's copy, and mend the folder's. Return a warning if that failed."""
        self._database.require()
        with self._database.transaction():
            before = self._local()
            for key, entry in entries.items():
                self._save(key, before[key].choice if key in before else None, entry)
        try:
            self.sync_to_folder(despite_damage=True)
        except OSError as error:
            return f"That is saved on this machine only: {self._tranche.folder} cannot be written ({error.strerror})."
        return ""

    def add_derived_omissions(self, omissions: Iterable[tuple[Item, Item]]) -> None:
        """Add omissions that follow from others, as (cause, new) pairs. Each goes into the copy that has its cause."""
        pairs = list(omissions)
        ours = self.read().choices.omissions
        made = [new for cause, new in pairs if cause in ours]
        if made:
            self.change(made)
        self._change_folder_only([new for cause, new in pairs if cause not in ours], [])

    def reword(self, reworded: Callable[[Choice], Choice]) -> int:
        """Change the text of choices, each in the copy that has it, and return how many changed."""
        copies = self.read()
        ours = [it.choice for it in copies.local.values() if it.choice and reworded(it.choice) != it.choice]
        if ours:
            self.change(map(reworded, ours), taken_back=ours)
        entries = self.read().folder.entries.values()
        theirs = [it.choice for it in entries if it.choice and reworded(it.choice) != it.choice]
        self._change_folder_only(map(reworded, theirs), taken_back=theirs)
        return len(ours) + len(theirs)

    def _change_folder_only(self, made: Iterable[Choice], taken_back: Iterable[Choice]) -> None:
        copies = self.read()
        changes = copies.entries_for(made, taken_back)
        if changes:
            entries = {**copies.folder.entries, **changes}
            folder_copy.write(self._tranche.folder, copies.folder.id, entries, notes_file.mode_of(self._tranche))

    def needs_sync(self, copies: Copies) -> bool:
        known = copies.known
        if copies.is_only_copy_damaged or copies.folder.state == "from a newer release":
            return False
        if not known:
            return True
        is_as_known = (known.folder_id, known.copied) == (copies.folder.id, copies.local_digest)
        path = self._tranche.path
        has_moved = known.real_path != path and known.real_path != real_path(path)
        return bool(copies.uncopied) or not is_as_known or has_moved

    def sync_quietly(self) -> None:
        """Mend the folder's copy if it can be written. This machine's copy applies either way."""
        with suppress(OSError):
            self.sync_to_folder()

    def sync_to_folder(self, despite_damage: bool = False) -> None:
        """Give the folder an id and all of this machine's choices, and remember it.

        It takes no lock. If two machines write at once, the one that lost mends it at its next request.
        """
        copies = self.read()
        tranche = self._tranche
        if not (self.needs_sync(copies) or (despite_damage and copies.is_only_copy_damaged)):
            return
        folder_id = copies.folder.id
        if copies.is_duplicate or not folder_id:
            folder_id = copies.known.folder_id if copies.known else os.urandom(12).hex()
        if copies.folder.state == "damaged":
            folder_copy.set_aside(tranche.folder)
        if copies.uncopied or folder_id != copies.folder.id:
            folder_copy.write(
                tranche.folder, folder_id, {**copies.folder.entries, **copies.uncopied}, notes_file.mode_of(tranche)
            )
        OwnerNotices(self._database, tranche.id).queue(copies.damage_notices(tranche.name))
        saves = copies.known.saves + 1 if copies.known else 1
        self._folders.save(KnownFolder(tranche.id, folder_id, real_path(tranche.path), copies.local_digest, saves))

    def _local(self) -> Entries:
        database = self._database
        where = "tranche = ? ORDER BY rowid"
        made: list[Choice] = [
            *database.select(Item, "section, line", "omissions", where, self._tranche.id),
            *database.select(str.strip, "line", "owner_notes", where, self._tranche.id),
        ]
        revisions = dict(database.rows("SELECT key, revision FROM revisions WHERE tranche = ?", self._tranche.id))
        entries = {key_of(choice): Entry(choice, revisions.get(key_of(choice), 1)) for choice in made}
        return entries | {key: Entry(None, revision) for key, revision in revisions.items() if key not in entries}

    def _save(self, key: str, before: Choice | None, entry: Entry) -> None:
        change = self._database.change
        tranche = self._tranche.id
        change("INSERT OR REPLACE INTO revisions VALUES (?, ?, ?)", tranche, key, entry.revision)
        match entry.choice, before:
            case Item(section, line), _:
                change("INSERT OR IGNORE INTO omissions VALUES (?, ?, ?)", tranche, section, line)
            case str(line), _:
                change("INSERT OR IGNORE INTO owner_notes VALUES (?, ?)", tranche, line)
            case None, Item(section, line):
                change("DELETE FROM omissions WHERE tranche = ? AND section = ? AND line = ?", tranche, section, line)
            case None, str(line):
                change("DELETE FROM owner_notes WHERE tranche = ? AND line = ?", tranche, line)

    def _id_belongs_to_another_folder(self, folder_id: str) -> bool:
        others = (known for known in self._folders.with_id(folder_id) if known.tranche != self._tranche.id)
        ours = real_path(self._tranche.path)
        return any(known.real_path != ours and os.path.exists(known.real_path) for known in others)
