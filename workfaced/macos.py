"""Where macOS differs. None of it has run on a Mac: it follows Apple's manuals."""

import fcntl
import os
import sys
import time
from contextlib import suppress
from functools import lru_cache

IS_HERE = sys.platform == "darwin"
_F_FULLFSYNC = 51
_GIT_STUB = "/usr/bin/git"
_RECHECK_SECONDS = 60


def flush_to_disk(descriptor: int) -> None:
    """Do what `fsync` does elsewhere. There it leaves the data in the drive's cache."""
    if IS_HERE:
        with suppress(OSError):  # not every filesystem can
            fcntl.fcntl(descriptor, _F_FULLFSYNC)
            return
    os.fsync(descriptor)


def is_git_a_stub() -> bool:
    """Return whether running git would only raise the dialog that offers to install the developer tools."""
    return IS_HERE and _lacks_developer_tools(time.time() // _RECHECK_SECONDS)


@lru_cache(maxsize=1)
def _lacks_developer_tools(_minute: float) -> bool:
    import shutil
    import subprocess

    if shutil.which("git") != _GIT_STUB:
        return False
    with suppress(OSError, subprocess.SubprocessError):
        folder = subprocess.run(["xcode-select", "-p"], capture_output=True, timeout=5, check=True).stdout
        return not os.path.isdir(folder.rstrip(b"\n"))
    return True
