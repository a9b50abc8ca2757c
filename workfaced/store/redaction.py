"""Takes a text out of a tranche's files and out of state.db, and keeps all the rest."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from workfaced import files
from workfaced.errors import Refusal
from workfaced.notes.choices import Item
from workfaced.notes.curated import Curated
from workfaced.notes.document import Notes, NotText
from workfaced.notes.redaction import Redaction
from workfaced.notes.text import fold
from workfaced.notes.tranche import Tranche
from workfaced.store.choices import ChoiceStore
from workfaced.store.local.database import Database
from workfaced.store.local.redacted import map_json_strings
from workfaced.store.shared import folder_copy, whereabouts
from workfaced.store.shared.swap import replace_if_unchanged

# The columns that hold people's text, and those that hold it inside JSON.
_TEXTS = {
    "versions": ("data",),
    "logged": ("line",),
    "receipts": ("brief", "text", "left_out", "brief_outcome"),
    "omissions": ("section", "line"),
    "owner_notes": ("line",),
    "asks": ("section", "line"),
    "homes": ("branch",),
    "anchors": ("value",),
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

    def folder(self, tranche: Tranche) -> None:
        """Clean the notes, the archive, an editor's backups, and whatever a crash has left staged."""
        notes = Path(tranche.path)
        self.file(notes, counted_as="notes")
        beside = (notes.name, "log.md", f"{folder_copy.FILE_NAME}.", whereabouts.FILE_NAME)
        self._files_in(tranche.folder, lambda name: name.startswith(beside) and name != notes.name)
        self._files_in(tranche.folder / "log", lambda name: True)
        for folder in {tranche.folder, notes.resolve().parent}:
            self._files_in(folder, lambda name: name.endswith(files.STAGED_SUFFIX))

    def choices(self, tranche: Tranche) -> None:
        store = ChoiceStore(self._database, tranche)
        try:
            self.counts["choices"] += store.reword(self._choice)
        except OSError as error:
            self.failures.append(f"{tranche.folder / folder_copy.FILE_NAME} ({error.strerror})")
        if store.read().folder.state != "good":
            self.file(tranche.folder / folder_copy.FILE_NAME)

    def file(self, path: Path, counted_as: str = "file") -> None:
        try:
            data = files.read_or_empty(path)
            clean = self._redaction.data(data)
            if clean != data:
                self._replace(path.resolve(), data, clean)
                self.counts[counted_as] += 1
            if data.startswith((b"\xff\xfe", b"\xfe\xff")):
                raise Refusal("it is not UTF-8")
        except OSError as error:
            self.failures.append(f"{path} ({error.strerror})")
        except Refusal as refusal:
            self.failures.append(f"{path} ({refusal})")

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

    def _files_in(self, folder: Path, is_wanted: Callable[[str], bool]) -> None:
        try:
            names = os.listdir(folder)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            self.failures.append(f"{folder} ({error.strerror})")
            return
        for name in filter(is_wanted, names):
            if not os.path.isdir(folder / name):
                self.file(folder / name)

    def _replace(self, path: Path, data: bytes, clean: bytes) -> None:
        staged = files.stage(path, clean, os.urandom(8).hex())
        try:
            if not replace_if_unchanged(staged, path, data):
                raise Refusal("something else has just changed it")
        finally:
            staged.unlink(missing_ok=True)

    def _choice(self, choice: folder_copy.Choice) -> folder_copy.Choice:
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
