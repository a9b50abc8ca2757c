"""Replaces a file that an editor may be saving at the same instant.

An editor takes no lock, so no look before the rename can be late enough. Instead the two files change places, and
the one that was replaced is examined afterwards.
"""

import ctypes
import fcntl
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from workfaced import files

_CURRENT_FOLDER = -100  # AT_FDCWD
_EXCHANGE = 2  # RENAME_EXCHANGE on Linux, and RENAME_SWAP on macOS
_LONGEST_SAVE_SECONDS = 0.1
_C_LIBRARY = ctypes.CDLL(None)


def replace_if_unchanged(staged: Path, target: Path, expected: bytes) -> bool:
    """Put `staged` in the place of `target`, unless that no longer holds `expected`. Return whether it was done.

    Either way `staged` may exist afterwards, and is the caller's to remove.
    """
    if files.read_or_empty(target) != expected:
        return False
    if not target.exists():
        files.commit(staged, target)
        return True

    ours = staged.read_bytes()
    _swap(staged, target)
    displaced = staged.read_bytes()
    if displaced == expected:
        # The write has landed, and must not be reported as failed.
        with suppress(OSError):
            files.sync_folder(target.parent)
        return True

    # Give the editor's file back. If it has saved once more meanwhile, that later save is the one to keep.
    _swap(staged, target)
    if staged.read_bytes() != ours:
        _swap(staged, target)
    return False


def _swap(staged: Path, target: Path) -> None:
    """Exchange the two files, and let a program that is writing to the one that was `target` finish."""
    if exchange(staged, target):
        with files.open_unblocked(staged) as displaced:
            _wait_for_writers(displaced.fileno())
        return
    # This sees a save in place, but not one that renames a file over `target` between these two lines.
    with files.open_unblocked(target) as displaced:
        os.replace(staged, target)
        _wait_for_writers(displaced.fileno())
        staged.touch(0o600)
        os.chmod(staged, os.fstat(displaced.fileno()).st_mode)
        staged.write_bytes(displaced.readall())


def exchange(one: Path, other: Path) -> bool:
    """Exchange two files in one step. Return False where the system or the filesystem cannot."""
    if hasattr(_C_LIBRARY, "renameat2"):
        return not _C_LIBRARY.renameat2(_CURRENT_FOLDER, bytes(one), _CURRENT_FOLDER, bytes(other), _EXCHANGE)
    return hasattr(_C_LIBRARY, "renamex_np") and not _C_LIBRARY.renamex_np(bytes(one), bytes(other), _EXCHANGE)


def _wait_for_writers(descriptor: int) -> None:
    """Wait a moment while the file is open for writing. Only Linux tells: it grants no lease on such a file."""
    if sys.platform != "linux":
        return
    deadline = time.monotonic() + _LONGEST_SAVE_SECONDS
    with suppress(OSError):
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # the default for a broken lease would end us
        while time.monotonic() < deadline:
            try:
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                time.sleep(0.001)
            else:
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
                return
