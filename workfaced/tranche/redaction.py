"""Takes a text out of a tranche's files and out of state.db, and keeps all the rest."""

import os
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from workfaced import files
from workfaced.data.notice import Notice
from workfaced.errors import Refusal
from workfaced.notes.choices import Choice, Item
from workfaced.notes.curated import Curated
from workfaced.notes.document import Notes, NotText
from workfaced.notes.redaction import Redaction
from workfaced.notes.text import fold
from workfaced.notes.tranche import Tranche
from workfaced.store.database import Database
from workfaced.store.history import History
from workfaced.store.log_backup import LogBackup
from workfaced.store.owner_notices import OwnerNotices
from workfaced.store.redacted import Redacted, map_json_strings
from workfaced.tranche import folder, format_file
from workfaced.tranche.choices import ChoiceStore
from workfaced.tranche.seals import Seals
from workfaced.tranche.swap import replace_if_unchanged

# The columns that hold people's text, and those that hold it inside JSON.
_TEXTS = {
    "versions": ("data",),
    "log_backup": ("line",),
    "receipts": ("brief", "text", "left_out", "brief_outcome"),
    "choices": ("section", "line"),
    "asks": ("section", "line"),
    "baselines": ("value",),
    "session_fields": ("value",),
}


class Redactor:
    """Goes on past whatever it cannot clean, and lists that in `failures`."""

    def __init__(self, database: Database, redaction: Redaction) -> None:
        self._database = database
        self._redaction = redaction
        self.counts = Counter[str]()
        self.failures: list[str] = []

    def carry_omissions(self, tranche: Tranche) -> None:
        """Omit each omitted line as it will read. Call it before any change, so that at no moment is one delivered."""
        try:
            data = files.read_or_empty(tranche.path)
            clean = self._redaction.data(data)
            if clean == data:
                return
            store = ChoiceStore(self._database, tranche)
            before = store.applied_to(Notes(data))
        except (OSError, NotText):  # then it is not delivered either
            return
        after = Curated(Notes(clean))
        changed = (index for index in before.omitted if before.notes.lines[index] != after.notes.lines[index])
        named = (index for index in changed if before.omitted[index].line or not before.items[index].line)
        store.add_derived_omissions(
            (before.omitted[index], after.omission_for(index)) for index in named if index in after.items
        )

    def files_of(self, tranche: Tranche, is_ours: bool) -> None:
        """Clean the notes, the archive, and the copies that editors, sync tools and crashes leave beside them.

        A folder that is not ours may be a repo's, so there we go only by the names of our files.
        """
        notes = Path(tranche.path)
        self.file(notes, counted_as="notes")
        self._files_in(tranche.folder / "log", lambda name: True)
        ours = Path(folder.path_of(tranche))
        self._files_in(ours, lambda name: not name.endswith(".jsonl"))
        if is_ours:
            self._files_in(
                tranche.folder, lambda name: name not in (notes.name, format_file.NAME, ours.name, "log", ".git")
            )
        for original in {notes, notes.resolve()} - ({notes} if is_ours else set()):
            self._files_in(original.parent, partial(_is_made_from, original))

    def choices(self, tranche: Tranche) -> None:
        store = ChoiceStore(self._database, tranche)
        try:
            self.counts["choices"] += store.reword(self._choice)
        except OSError as error:
            self.failures.append(f"{folder.path_of(tranche)} ({error.strerror})")
        copies = store.read()
        if copies.format_file.state != "current":
            self.file(tranche.folder / format_file.NAME)
        for name in (name for name, file in copies.files.items() if file.damaged):
            self.file(Path(folder.path_of(tranche), name))

    def file(self, path: Path, counted_as: str = "file") -> None:
        try:
            if not path.is_file():
                return
            data = files.read_or_empty(path)
            if data.startswith((b"\xff\xfe", b"\xfe\xff")):
                raise Refusal("it is not UTF-8")
            clean = self._redaction.data(data)
            if clean == data:
                return
            if counted_as != "notes" and b"\0" in data:
                raise Refusal("it is not text: if it is an editor's, close the editor and delete it")
            if counted_as != "notes" and path.is_symlink():
                raise Refusal("it is a link, and we do not change what it leads to")
            self._replace(path.resolve(), data, clean)
            self.counts[counted_as] += 1
        except OSError as error:
            self.failures.append(f"{path} ({error.strerror})")
        except Refusal as refusal:
            self.failures.append(f"{path} ({refusal})")

    def leave_sign(self, tranche: Tranche) -> None:
        """Let other machines that share the folder know that their history may hold what has been redacted."""
        sign = os.urandom(8).hex()
        Seals(self._database, tranche).note_own(sign)
        try:
            folder.write(tranche, folder.REDACTION_PREFIX + sign, b"")
        except OSError as error:
            self.failures.append(f"the history of other machines, as {tranche.folder} is closed ({error.strerror})")

    def rows(self, tranche: str | None) -> None:
        """Clean a tranche's rows and those of no tranche; or, for None, all."""
        for table, columns in _TEXTS.items():
            where = "? IS NULL" if tranche is None else "tranche IN ('', ?)"
            for (rowid,) in self._database.rows(f"SELECT rowid FROM {table} WHERE {where}", tranche):
                for row in self._database.rows(f"SELECT {', '.join(columns)} FROM {table} WHERE rowid = ?", rowid):
                    old = dict(zip(columns, row, strict=True))
                    new = {column: self._value(column, value) for column, value in old.items()}
                    if new != old:
                        self._update(table, rowid, new)

    def _files_in(self, directory: Path, is_wanted: Callable[[str], bool]) -> None:
        try:
            names = os.listdir(directory)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            self.failures.append(f"{directory} ({error.strerror})")
            return
        for name in filter(is_wanted, names):
            path = directory / name
            if os.path.isdir(path) and not os.path.islink(path):
                self._files_in(path, lambda name: name != ".git")
            else:
                self.file(path)

    def _replace(self, path: Path, data: bytes, clean: bytes) -> None:
        staged = files.stage(path, clean, os.urandom(8).hex())
        try:
            if not replace_if_unchanged(staged, path, data):
                raise Refusal("something else has just changed it")
        finally:
            staged.unlink(missing_ok=True)

    def _choice(self, choice: Choice) -> Choice:
        if isinstance(choice, Item):
            return Item(self._section_key(choice.section), self._redaction.text(choice.line))
        return self._redaction.text(choice)

    def _section_key(self, key: str) -> str:
        return fold(self._redaction.text(key, ignore_case=True))

    def _value(self, column: str, value: object) -> object:
        if isinstance(value, str):
            return self._section_key(value) if column == "section" else self._redaction.text(value)
        if isinstance(value, bytes) and column == "value":
            value = map_json_strings(value, lambda text: self._redaction.text(text, ignore_case=True))
        return self._redaction.data(value) if isinstance(value, bytes) else value

    def _update(self, table: str, rowid: int, values: dict[str, object]) -> None:
        data = values.get("data")
        if isinstance(data, bytes):
            notes = Notes(data)
            values |= {"digest": notes.digest, "substance": notes.substance, "live_state": notes.live_state}
            values["size"] = len(data)
        assignments = ", ".join(f"{column} = ?" for column in values)
        self._database.change(f"UPDATE OR REPLACE {table} SET {assignments} WHERE rowid = ?", *values.values(), rowid)
        self.counts[table] += 1


def follow_redaction(database: Database, tranche: Tranche, signs: tuple[str, ...], texts: tuple[str, ...]) -> None:
    """Catch up with another machine's redaction: take out the texts that we know, and close the rest to agents."""
    seals = Seals(database, tranche)
    if not set(signs) & set(seals.unseen_signs()):
        return
    if texts:
        redaction = Redaction(*texts)
        Redacted(database, tranche.id).remember(redaction.fingerprints())
        Redactor(database, redaction).rows(tranche.id)
    LogBackup(database, tranche.id).erase()
    seals.seal(signs)
    if History(database, tranche.id).latest():
        text = (
            f"Text was redacted from {tranche.name} on another machine. This machine's history may still hold it, so "
            f"the versions up to now are closed to agents. Run `workface redact --tranche {tranche.name}` here too."
        )
        OwnerNotices(database, tranche.id).queue([Notice(f"redacted {min(signs)}", text)])


def _is_made_from(notes: Path, name: str) -> bool:
    """Return whether a file's name is like a backup's, a swap file's or a conflict copy's, or is one of ours."""
    if name in (notes.name, format_file.NAME):
        return False
    is_like_the_notes = notes.stem in name and notes.suffix in name
    return is_like_the_notes or name.startswith(("log.md", ".workface.")) or name.endswith(files.STAGED_SUFFIX)
