"""This machine's id, which names the files that it writes in a tranche's folder. A machine is one local folder."""

import os
from contextlib import suppress
from pathlib import Path

from workfaced import files

# For as long as the local folder cannot be written.
_UNNAMED = "unnamed"


def machine_id(local: Path) -> str:
    path = local / "machine-id"
    with suppress(OSError):
        found = files.read_or_empty(path).strip() or _create(path)
        if found.isalnum():
            return found.decode()
    return _UNNAMED


def _create(path: Path) -> bytes:
    """Make the file whole or not at all, and return the id. Of processes that try at once, the first wins."""
    new = os.urandom(6).hex()
    staged = files.stage(path, f"{new}\n".encode(), new, 0o600)
    try:
        with suppress(FileExistsError):
            os.link(staged, path)
    finally:
        staged.unlink()
    return path.read_bytes().strip()
