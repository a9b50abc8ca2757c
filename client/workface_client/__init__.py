"""The quick client. It runs on every tool call, so until something goes wrong it imports built-in modules only."""

import sys

if sys.platform == "win32":
    sys.exit("workface does not run on native Windows. Install it inside WSL, with your agent.")

import posix

__version__ = "0.4.0"


def build() -> str:
    """Name the installed code. Git installs share a version number, so the time of installation follows it.

    uv links the same file into a new Python's environment, so that is named too.
    """
    return f"{__version__}-py{sys.version_info.minor}+{posix.stat(__file__).st_mtime_ns}"
