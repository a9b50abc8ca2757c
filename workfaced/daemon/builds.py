"""Which copy of workfaced serves: the one that `install` was run from. A checkout or `uvx` takes nothing over.

A daemon that meets a client of another build restarts if its own code has been replaced. With no installation, it
leaves that client to its own fallback.
"""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

import workface_client
from workface_client.places import INSTALLATION, Places
from workfaced import files

RUNNING = workface_client.build()
# It names the copy that serves.
_SERVING_COPY = "newest.json"


class _Copy(Struct, frozen=True):
    build: str
    python: str
    # The file whose time ends the build's name.
    stamp_file: str

    @property
    def is_ours(self) -> bool:
        return os.path.realpath(os.path.dirname(self.python)) == os.path.realpath(os.path.dirname(_OURS.python))

    def exists(self) -> bool:
        """Return whether it is there in any version: it may have been upgraded, and its Python too."""
        has_package = os.path.exists(self.stamp_file) or os.path.exists(files.entry_script(self.python))
        return has_package and os.access(self.python, os.X_OK)


_OURS = _Copy(RUNNING, files.interpreter(), workface_client.__file__)


def is_replaced_on_disk() -> bool:
    with suppress(OSError):
        if RUNNING.endswith(f"+{os.stat(_OURS.stamp_file).st_mtime_ns}"):
            return False
    return _OURS.exists()


def is_installation(places: Places) -> bool:
    return _has_installation(places) and not is_second_copy(places)


def is_second_copy(places: Places) -> bool:
    """Return whether the installation is another copy's."""
    return _other_installed_copy(places) is not None


def other_python(places: Places) -> str | None:
    """Return the interpreter of the copy that is to serve in our place, if there is one."""
    other = _other_installed_copy(places)
    return other.python if other and other.exists() else None


def refuse_if_second_copy(places: Places) -> None:
    if is_second_copy(places):
        raise PermissionError("it belongs to another copy of workfaced; `workface install` moves it to this one")


def record_this_copy(places: Places) -> None:
    record = Path(places.local, _SERVING_COPY)
    data = msgspec.json.encode(_OURS)
    if files.read_or_empty(record) != data:
        files.write_atomically(record, data)


def _has_installation(places: Places) -> bool:
    return os.path.exists(f"{places.local}/{INSTALLATION}")


def _other_installed_copy(places: Places) -> _Copy | None:
    if not _has_installation(places):
        return None
    try:
        recorded = msgspec.json.decode(files.read_or_empty(Path(places.local, _SERVING_COPY)), type=_Copy)
    except (msgspec.DecodeError, OSError):
        return None
    return None if recorded.is_ours else recorded
