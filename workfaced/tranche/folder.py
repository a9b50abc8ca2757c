"""Our files in a tranche's folder. They are in `.workface/`, and no two machines ever write the same one.

So git and sync tools can merge the folder without a conflict. What all machines share is said by empty files' names.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from workfaced import files
from workfaced.notes.tranche import Tranche
from workfaced.tranche import format_file, notes_file

NAME = ".workface"
ID_PREFIX = "id-"
REDACTION_PREFIX = "redacted-"
CHOICES_SUFFIX = ".choices.jsonl"
REPOS_SUFFIX = ".repos.json"
# It names whoever syncs from that machine.
AUTHOR_SUFFIX = ".author"
MAX_FILE_BYTES = 4 << 20
_ID = re.compile(r"[0-9a-f]{16,64}")
_DAY = 24 * 3600
_LONG_SILENT_SECONDS = 90 * _DAY
# Where each CI job is a machine, a day's silence is enough.
_MANY_MACHINES = 20


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def new_id() -> str:
    return os.urandom(12).hex()


def path_of(tranche: Tranche) -> str:
    return f"{tranche.folder_as_text}/{NAME}"


def names_in(path: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(path) if not name.startswith("."))
    except OSError:
        return []


def ids_among(names: Iterable[str]) -> list[str]:
    return [it for it in _after(ID_PREFIX, names) if is_id(it)]


def id_of(tranche: Tranche) -> str:
    """Return the id in the folder, or nothing. If two machines have each given it one, all take the lowest."""
    ids = ids_among(names_in(path_of(tranche))) or [format_file.read(tranche).id]
    return ids[0] if is_id(ids[0]) else ""


def redactions(tranche: Tranche) -> list[str]:
    """Return a random word for each `redact` that has been run on the folder. They say nothing of the text."""
    return [it for it in _after(REDACTION_PREFIX, names_in(path_of(tranche))) if it.isascii() and it.isalnum()]


def replace_id(tranche: Tranche) -> None:
    """Give the folder the tranche's id, in place of any that it has."""
    others = set(ids_among(names_in(path_of(tranche)))) - {tranche.id}
    _write(tranche, f"{ID_PREFIX}{tranche.id}", b"", is_durable=False)
    for other in others:
        Path(path_of(tranche), f"{ID_PREFIX}{other}").unlink(missing_ok=True)


def write(tranche: Tranche, name: str, data: bytes, is_durable: bool = True) -> None:
    """Write one of our files, and give the folder its id if it has none."""
    if is_id(tranche.id) and not id_of(tranche):
        replace_id(tranche)
    _write(tranche, name, data, is_durable)


def long_silent(last_written: dict[str, float], now: float) -> list[str]:
    """Return the names of other machines' files that one may take over and remove, given when each was written."""
    limit = _DAY if len(last_written) > _MANY_MACHINES else _LONG_SILENT_SECONDS
    return [name for name, time in last_written.items() if time and now - time > limit]


def _write(tranche: Tranche, name: str, data: bytes, is_durable: bool) -> None:
    mode = notes_file.mode_of(tranche) if notes_file.exists(tranche) else files.mode_for_file_in(tranche.folder)
    ours = Path(path_of(tranche))
    # An agent could point a link at any file of the owner's, so one is replaced and never followed.
    if ours.is_symlink():
        ours.unlink()
    files.make_folder(ours, mode | (mode & 0o444) >> 2)
    staged = files.stage(ours / name, data, os.urandom(8).hex(), mode, is_durable)
    os.replace(staged, ours / name)
    if is_durable:
        files.sync_folder(ours)


def _after(prefix: str, names: Iterable[str]) -> list[str]:
    return [name.removeprefix(prefix) for name in names if name.startswith(prefix)]
