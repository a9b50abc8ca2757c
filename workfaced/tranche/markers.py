"""The one-line files that attach sessions to tranches."""

import codecs
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from workfaced import files
from workfaced.errors import Refusal
from workfaced.notes.tranche import NOTES_NAME

MARKERS = "sessions"
_MOST_BYTES = 8192


class Markers:
    def __init__(self, root: Path) -> None:
        self.folder = root / MARKERS

    def path_of(self, session: str) -> str:
        return f"{self.folder}/{session}"

    def exists(self, session: str) -> bool:
        return os.path.lexists(self.path_of(session))

    def can_be_written(self) -> bool:
        return os.access(self.folder if self.folder.exists() else self.folder.parent, os.W_OK)

    def names_notes(self, session: str) -> bool:
        """Return whether a session has a marker that is not empty, or one that cannot be read."""
        try:
            return self.read(session, "/") is not None
        except Refusal:
            return True

    def read(self, session: str, home: str) -> str | None:
        """Return the path of the notes that a session's marker names, if any. Raises Refusal for a bad marker."""
        marker = self.path_of(session)
        try:
            path = files.read_or_empty(marker).removeprefix(codecs.BOM_UTF8).decode().strip()
        except (OSError, UnicodeDecodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
            raise Refusal(f"The marker {marker} cannot be read: {cause}.") from None
        if not path:
            return None
        if path.startswith("~/"):
            path = home + path[1:]
        if not (path.startswith("/") and path.endswith(f"/{NOTES_NAME}")) or "\0" in path or "\n" in path:
            raise Refusal(
                f"The marker {marker} does not hold the absolute path of a {NOTES_NAME}. `detach` removes it."
            )
        return path

    def grouped(self) -> list[list[str]]:
        """Return all sessions, in groups whose markers have the same bytes, so that each need be resolved only once."""
        groups = defaultdict[bytes | str, list[str]](list)
        with suppress(FileNotFoundError):
            for session in sorted(os.listdir(self.folder)):
                if session.startswith("."):
                    continue
                try:
                    groups[files.read_at_most(self.path_of(session), _MOST_BYTES)].append(session)
                except OSError:
                    groups[session].append(session)
        return list(groups.values())

    def write(self, session: str, notes_path: str) -> None:
        data = os.fsencode(notes_path) + b"\n"
        files.write_atomically(Path(self.path_of(session)), data, files.mode_for_file_in(self.folder))

    def repoint(self, sessions: Iterable[str], notes_path: str) -> None:
        """Make existing markers name another path. There may be 100,000, which is too many to replace one by one."""
        data = os.fsencode(notes_path) + b"\n"
        for session in sessions:
            with suppress(FileNotFoundError), open(self.path_of(session), "r+b", buffering=0) as marker:
                # One write covers all of the old text, and spaces are ignored, so a reader never sees half of each.
                old_size = os.fstat(marker.fileno()).st_size
                marker.write(data.ljust(old_size))
                if old_size > len(data):
                    marker.truncate(len(data))

    def remove(self, session: str) -> bool:
        """Remove a session's marker, and return whether it had one."""
        try:
            os.unlink(self.path_of(session))
        except FileNotFoundError:
            return False
        return True
