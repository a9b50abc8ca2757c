"""Reads and changes the owner's omissions and notes for a tranche. state.db and the tranche's folder each hold them."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from workfaced.data.notice import Notice
from workfaced.errors import Refusal
from workfaced.notes.choices import Choice, Entries, Item, latest_entries
from workfaced.notes.curated import Curated, curate
from workfaced.notes.document import Notes
from workfaced.notes.text import counted
from workfaced.notes.tranche import Tranche
from workfaced.store.database import Database
from workfaced.store.owner_notices import OwnerNotices
from workfaced.store.redacted import Redacted
from workfaced.store.verified_choices import VerifiedChoices
from workfaced.tranche import choice_files, folder, format_file
from workfaced.tranche.choice_copies import Copies, digest_of_entries
from workfaced.tranche.choice_files import ChoiceFile


class ChoiceStore:
    def __init__(self, database: Database, tranche: Tranche) -> None:
        self._database = database
        self._tranche = tranche
        self._verified = VerifiedChoices(database, tranche.id)
        self._own_name = database.machine + folder.CHOICES_SUFFIX

    def read(self) -> Copies:
        tranche = self._tranche
        redacted = Redacted(self._database, tranche.id).fingerprints()
        return Copies(
            self._verified.entries(),
            format_file.read(tranche),
            choice_files.read_all(tranche),
            self._own_name,
            redacted,
        )

    def applied_to(self, notes: Notes) -> Curated:
        return curate(notes, self.read().choices)

    def change(self, made: Iterable[Choice] = (), taken_back: Iterable[Choice] = ()) -> str:
        """Save what the owner has chosen, in both places. Return a warning if the folder could not be written."""
        return self.save(self.read().entries_for(made, taken_back))

    def save(self, entries: Entries) -> str:
        """As `change`, for entries that have their revisions."""
        self._verified.save(entries)
        # If one of them comes to no longer match, that is news again.
        OwnerNotices(self._database, self._tranche.id).forget(map(notice_key, entries))
        try:
            self.mend_folder()
        except OSError as error:
            return f"That is saved on this machine only: {self._tranche.folder} cannot be written ({error.strerror})."
        return ""

    def mend_folder(self) -> None:
        """Give the folder all that this machine has verified."""
        copies = self.read()
        if not copies.needs_mending:
            return
        losses = self._losses(copies)
        self._write_own_file(copies, copies.uncopied)
        with suppress(Refusal):  # which costs only a notice
            OwnerNotices(self._database, self._tranche.id).queue(losses)
            self._verified.mark_copied()

    def convert_folder(self) -> None:
        """Bring the folder to the present format, if it has choices in the earlier one or in none."""
        copies = self.read()
        if copies.in_folder and copies.format_file.state in ("earlier", "missing"):
            if copies.format_file.entries:
                self._write_own_file(copies, {})
            else:
                format_file.write(self._tranche, copies.format_file)

    def add_derived_omissions(self, omissions: Iterable[tuple[Item, Item]]) -> None:
        """Add omissions that follow from others, as (cause, new) pairs. Each is verified only if its cause is."""
        pairs = list(omissions)
        ours = self.read().choices.omissions
        made = [new for cause, new in pairs if cause in ours]
        if made:
            self.change(made)
        self._change_folder_only([new for cause, new in pairs if cause not in ours], [])

    def reword(self, reworded: Callable[[Choice], Choice]) -> int:
        """Change the text of choices, and return how many changed. The old text goes from every machine's file."""

        def changed(entries: Entries) -> list[Choice]:
            return [it.choice for it in entries.values() if it.choice and reworded(it.choice) != it.choice]

        ours = changed(self.read().local)
        if ours:
            self.change(map(reworded, ours), taken_back=ours)
        theirs = changed(self.read().in_folder)
        self._change_folder_only(map(reworded, theirs), taken_back=theirs)
        for name, file in self.read().files.items():
            old = changed(file.entries)
            if old:
                kept = {key: entry for key, entry in file.entries.items() if entry.choice not in old}
                folder.write(self._tranche, name, choice_files.encode(structs.replace(file, entries=kept)))
        return len(ours) + len(theirs)

    def notices(self, copies: Copies) -> list[Notice]:
        """Return what the owner should hear about how the copies differ."""
        name = self._tranche.name
        notices = self._losses(copies)
        if copies.format_file.state == "newer":
            text = f"{name}/{format_file.NAME} is from a newer workfaced, so we may not see all omissions. Upgrade."
            notices.append(Notice("newer folder", text))
        if copies.untrusted:
            text = (
                f"The folder of {name} has {counted(len(copies.untrusted), 'change')} to your omissions and notes that "
                "this machine has not verified. A line is left out if either side omits it, and only notes verified "
                f"here count as your words. Run `workface trust {name}` in a terminal to review and accept."
            )
            notices.append(Notice(f"trust {digest_of_entries(copies.untrusted)}", text))
        return notices

    def _losses(self, copies: Copies) -> list[Notice]:
        if not copies.needs_mending:
            return []
        copied = self._verified.copied_keys()
        if not (copied.intersection(copies.uncopied) or (copied and copies.format_file.state == "damaged")):
            return []
        name = self._tranche.name
        text = f"The folder of {name} had lost some of your omissions or notes. Those that you made here still apply."
        return [Notice(f"lost {digest_of_entries(copies.local)}", text)]

    def _change_folder_only(self, made: Iterable[Choice], taken_back: Iterable[Choice]) -> None:
        copies = self.read()
        changes = copies.entries_for(made, taken_back)
        if changes:
            self._write_own_file(copies, changes)

    def _write_own_file(self, copies: Copies, changes: Entries) -> None:
        """Add the changes, and take over the entries of format 1 and of machines that have long been silent."""
        tranche = self._tranche
        now = time.time()
        others = {name: it.time for name, it in copies.files.items() if name != self._own_name and not it.damaged}
        silent = folder.long_silent(others, now)
        sources = [copies.files[name].entries for name in (self._own_name, *silent) if name in copies.files]
        held = latest_entries(pair for entries in (*sources, copies.format_file.entries) for pair in entries.items())
        # What another machine has taken back since is forgotten, with its text.
        entries = {key: copies.in_folder[key] for key in held} | dict(changes)
        if copies.format_file.state == "earlier" and folder.is_id(copies.format_file.id):
            folder.write(tranche, folder.ID_PREFIX + folder.id_of(tranche), b"")
        folder.write(tranche, self._own_name, choice_files.encode(ChoiceFile(round(now), entries)))
        if copies.format_file.state not in ("current", "newer"):
            format_file.write(tranche, copies.format_file)
        for name in silent:
            Path(folder.path_of(tranche), name).unlink(missing_ok=True)


def notice_key(choice_key: str) -> str:
    """Return the key of the notice that a choice no longer matches the notes."""
    return f"changed {choice_key}"


def made_in(data: bytes) -> list[Choice]:
    """Return the choices that stand in the bytes of a machine's file."""
    return [entry.choice for entry in choice_files.decode(data).entries.values() if entry.choice]


def united(versions: Iterable[bytes]) -> bytes:
    """Unite versions of one machine's file."""
    contents = list(versions)
    time = max(choice_files.decode(data).time for data in contents)
    return choice_files.encode(ChoiceFile(time, latest_in(contents)))


def latest_in(contents: Iterable[bytes]) -> Entries:
    return latest_entries(pair for data in contents for pair in choice_files.decode(data).entries.items())
