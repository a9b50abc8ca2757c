"""Remembers what has been redacted, by fingerprint, so that it is kept out from then on.

The fingerprints have a file of their own, a line for each, which outlasts state.db. Nothing else could bring them back.
"""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

import msgspec
from msgspec import Struct

from workfaced.errors import Refusal
from workfaced.notes.redaction import Fingerprint, without_redacted
from workfaced.store.database import Database
from workfaced.store.state_notices import StateNotices

EVERY_TRANCHE = ""
FILE_NAME = "redacted.jsonl"
_JSON_STRING = re.compile(rb'"(?:[^"\\]|\\.)*+"')


class _Line(Struct, frozen=True):
    tranche: str
    fingerprint: Fingerprint


class Redacted:
    """What is to stay out of one tranche. Text that belongs to no tranche is kept clear of all that was redacted."""

    def __init__(self, database: Database, tranche: str) -> None:
        self._database = database
        self._tranche = tranche
        self._path = f"{database.path.parent}/{FILE_NAME}"

    def fingerprints(self) -> tuple[Fingerprint, ...]:
        lines = self._lines()
        if not lines or self._tranche == EVERY_TRANCHE:
            return tuple(it.fingerprint for it in lines)
        return tuple(it.fingerprint for it in lines if it.tranche in (EVERY_TRANCHE, self._tranche))

    def pass_on_to(self, tranche: str) -> None:
        """Make the redactions hold for the id that the tranche is about to take."""
        own = [it.fingerprint for it in self._lines() if it.tranche == self._tranche]
        if own:
            Redacted(self._database, tranche).remember(own)

    def remember(self, fingerprints: Iterable[Fingerprint]) -> None:
        """Raises Refusal if the file cannot be written."""
        lines = (_Line(self._tranche, it) for it in fingerprints)
        try:
            with open(self._path, "ab", opener=partial(os.open, mode=0o600)) as file:
                # A line break first, in case a crash has cut the last line short.
                file.write(b"\n" + msgspec.json.Encoder().encode_lines(lines))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise Refusal(f"{self._path} cannot be written ({error.strerror}).") from None

    def text(self, text: str) -> str:
        return without_redacted(text, self.fingerprints())

    def json(self, data: bytes) -> bytes:
        fingerprints = self.fingerprints()
        return map_json_strings(data, lambda text: without_redacted(text, fingerprints)) if fingerprints else data

    def _lines(self) -> list[_Line]:
        database = self._database
        lines: list[_Line] = []
        if not database.file.is_fully_migrated:
            lines += (_Line(tranche, fingerprint) for tranche, fingerprint in rows_to_move(database))
        try:
            status = os.stat(self._path)
            lines += _read(self._path, database.notices, (status.st_ino, status.st_size, status.st_mtime_ns))
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            database.notices.report(f"{self._path} cannot be read ({error.strerror}), so redacted text may come back.")
        return lines


def rows_to_move(database: Database) -> list[tuple[str, Fingerprint]]:
    """Return what schema 3 kept in state.db, by tranche. It applies until a migration has moved it."""

    def row(tranche: str, *fields: object) -> tuple[str, Fingerprint]:
        return tranche, msgspec.convert(dict(zip(Fingerprint.__struct_fields__, fields, strict=False)), Fingerprint)

    return database.select(row, "tranche, length, longest_word, checksum, salt, digest", "redactions_to_move", "1")


@lru_cache(maxsize=1)
def _read(path: str, notices: StateNotices, _version: object) -> list[_Line]:
    lines = []
    for data in Path(path).read_bytes().split(b"\n"):
        try:
            lines += [msgspec.json.decode(data, type=_Line)] if data.strip() else []
        except (msgspec.DecodeError, UnicodeDecodeError):
            notices.report(f"A line of {path} is damaged, so one redaction is forgotten. Delete it, and redact again.")
    return lines


def map_json_strings(data: bytes, clean: Callable[[str], str]) -> bytes:
    """Apply `clean` to each string in a JSON text, keys included."""

    def replace(string: re.Match[bytes]) -> bytes:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            text = msgspec.json.decode(string[0])
            cleaned = clean(text)
            if cleaned != text:
                return msgspec.json.encode(cleaned)
        return string[0]

    return _JSON_STRING.sub(replace, data)
