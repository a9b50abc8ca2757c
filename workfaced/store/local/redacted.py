"""Remembers what has been redacted, by fingerprint, so that it is kept out from then on."""

import re
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec import structs

from workfaced.notes.redaction import Fingerprint, Redaction, without_redacted
from workfaced.store.local.database import Database

EVERY_TRANCHE = ""
_JSON_STRING = re.compile(rb'"(?:[^"\\]|\\.)*+"')


class Redacted:
    """What is to stay out of one tranche. Text that belongs to no tranche is kept clear of all that was redacted."""

    def __init__(self, database: Database, tranche: str) -> None:
        self._database = database
        self._tranche = tranche

    def fingerprints(self) -> tuple[Fingerprint, ...]:
        columns = ", ".join(Fingerprint.__struct_fields__)
        return tuple(
            self._database.select(Fingerprint, columns, "redacted", "?1 = '' OR tranche IN ('', ?1)", self._tranche)
        )

    def remember(self, redaction: Redaction) -> None:
        for fingerprint in redaction.fingerprints():
            values = (self._tranche, *structs.astuple(fingerprint))
            self._database.change("INSERT INTO redacted VALUES (?, ?, ?, ?, ?, ?)", *values)

    def text(self, text: str) -> str:
        return without_redacted(text, self.fingerprints())

    def json(self, data: bytes) -> bytes:
        fingerprints = self.fingerprints()
        return map_json_strings(data, lambda text: without_redacted(text, fingerprints)) if fingerprints else data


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
