"""Reads a tranche's notes. The file is read for every request; only its parse is reused."""

import os
import stat
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path

from workfaced import files
from workfaced.errors import Refusal
from workfaced.notes.document import Notes, NotText
from workfaced.notes.tranche import Tranche
from workfaced.timeouts import Timeouts

MAX_NOTES_BYTES = 1 << 20
MAX_NOTES_LINES = 50_000
_DONE = ".done"
_MOST_BYTES_ON_THE_LOOP = 1 << 18
_MOST_LINES_ON_THE_LOOP = 2000
# A parse takes room by the byte and by the line. This keeps some 20 full notes.
_CACHE_WEIGHT = 1 << 20
_LINE_WEIGHT = 200

_parses: OrderedDict[bytes, Notes] = OrderedDict()


class NotesGone(Refusal):
    pass


class NotesUnreadable(Refusal):
    """The file is there, but is too large or is no UTF-8 text."""


def exists(tranche: Tranche) -> bool:
    return os.path.lexists(tranche.path)


def is_done(tranche: Tranche) -> bool:
    return os.access(_done_path(tranche), os.F_OK)


def done_at(tranche: Tranche) -> float | None:
    with suppress(OSError):
        return os.stat(_done_path(tranche)).st_mtime
    return None


def mark_done(tranche: Tranche) -> None:
    files.write_atomically(Path(_done_path(tranche)), b"", mode_of(tranche))


def reopen(tranche: Tranche) -> None:
    if is_done(tranche):
        with suppress(FileNotFoundError):
            os.unlink(_done_path(tranche))


def mode_of(tranche: Tranche) -> int:
    """Return the mode for a file that is made from the notes, and so is as private as they are."""
    try:
        return os.stat(tranche.path).st_mode & 0o666 | 0o600
    except OSError:
        return 0o600


def read(tranche: Tranche, timeouts: Timeouts | None = None) -> tuple[Notes, float]:
    """Return the notes and their time of writing. Raises Refusal, naming the file, if they cannot be read."""
    data, written_at = read_bytes(tranche)
    try:
        return parse(data, timeouts), written_at
    except NotText as error:
        raise NotesUnreadable(f"{tranche.path} is not UTF-8 ({error}). Save it as UTF-8.") from None


def read_bytes(tranche: Tranche) -> tuple[bytes, float]:
    path = tranche.path
    try:
        with files.open_unblocked(path) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise Refusal(f"{path} is not a regular file.")
            if status.st_size > MAX_NOTES_BYTES:
                raise NotesUnreadable(f"{path} has {status.st_size:,} bytes; the limit is 1 MiB. Shorten it.")
            data = file.read()
            written_at = os.fstat(file.fileno()).st_mtime
    except FileNotFoundError:
        raise NotesGone(f"{path} is gone. `workface undo` may bring it back; `detach` leaves the tranche.") from None
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_NOTES_LINES and count_lines(data) > MAX_NOTES_LINES:
        raise NotesUnreadable(f"{path} has {count_lines(data):,} lines; the limit is {MAX_NOTES_LINES:,}. Shorten it.")
    return data, written_at


def real_path(path: str) -> str:
    """Resolve every link in a path, and return it in a form that state.db can hold."""
    return os.fsencode(os.path.realpath(path)).decode(errors="replace")


def count_lines(data: bytes) -> int:
    """Count lines with any ending, less the blank ones at the end."""
    text = data.rstrip()
    if not text:
        return 0
    bare_returns = text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0
    return 1 + text.count(b"\n") + bare_returns


def require_within_limits(data: bytes, what: str) -> None:
    if len(data) > MAX_NOTES_BYTES or count_lines(data) > MAX_NOTES_LINES:
        limit = "1 MiB" if len(data) > MAX_NOTES_BYTES else f"{MAX_NOTES_LINES:,} lines"
        raise Refusal(f"Nothing was written: {what} would pass the notes' limit of {limit}. Archive or shorten it.")


def is_slow_to_parse(data: bytes) -> bool:
    return len(data) > _MOST_BYTES_ON_THE_LOOP or count_lines(data) > _MOST_LINES_ON_THE_LOOP


def parse(data: bytes, timeouts: Timeouts | None = None) -> Notes:
    """Parse notes, or reuse an earlier parse. Given `timeouts`, a slow parse leaves the daemon's loop."""
    notes = _parses.get(data)
    if notes:
        _parses.move_to_end(data)
        return notes
    if timeouts and is_slow_to_parse(data):
        timeouts.leave_loop()
    return keep_parse(Notes(data))


def keep_parse(notes: Notes) -> Notes:
    _parses[notes.data] = notes
    weight = sum(map(_weight, _parses.values()))
    while weight > _CACHE_WEIGHT and len(_parses) > 1:
        _, oldest = _parses.popitem(last=False)
        weight -= _weight(oldest)
        oldest.memo.clear()  # which points back at it
    return notes


def _weight(notes: Notes) -> int:
    return len(notes.data) + _LINE_WEIGHT * (len(notes.lines) + 50)


def _done_path(tranche: Tranche) -> str:
    return f"{tranche.folder_as_text}/{_DONE}"
