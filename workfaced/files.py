"""Whole-file writes and locks."""

import errno
import fcntl
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import FileIO
from itertools import islice
from pathlib import Path

import workface_client
from workfaced.macos import flush_to_disk

STAGED_SUFFIX = ".workface-tmp"
# No file that we read whole has reason to be larger.
MOST_BYTES = 16 << 20
_BLOCK_BYTES = 1 << 16


def open_unblocked(path: Path | str) -> FileIO:
    """Open a file to read it. Opened as usual, a named pipe in the file's place would hang us."""
    return FileIO(path, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


def read_or_empty(path: Path | str, limit: int = MOST_BYTES) -> bytes:
    """Raises OSError for a file of over `limit` bytes, which is given in whole MiB."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except FileNotFoundError:
        return b""
    try:
        # Quicker than a file object, and a search reads ten thousand files.
        blocks = iter(partial(os.read, descriptor, _BLOCK_BYTES), b"")
        data = b"".join(islice(blocks, limit // _BLOCK_BYTES + 1))
    finally:
        os.close(descriptor)
    if len(data) > limit:
        raise OSError(errno.EFBIG, f"it has over {limit >> 20} MiB, and was not read", str(path))
    return data


def remove_older(folder: Path, pattern: str, seconds: float) -> None:
    for path in folder.glob(pattern):
        with suppress(OSError):
            if time.time() - path.stat().st_ctime > seconds:
                path.unlink()


def read_at_most(path: str, limit: int) -> bytes:
    """Read the start of a file that anyone may have replaced, even by a device that never ends."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return os.read(descriptor, min(os.fstat(descriptor).st_size, limit))
    finally:
        os.close(descriptor)


def staged_path(target: Path, label: str) -> Path:
    return target.with_name(f".{label}{STAGED_SUFFIX}")


def stage(target: Path, data: bytes, label: str, mode: int | None = None, is_durable: bool = True) -> Path:
    """Write `data` to disk beside `target`, ready to be renamed over it, and return where.

    It gets the target's mode and owner. With no target yet it gets `mode`, and with no `mode` the umask decides.
    """
    staged = staged_path(target, label)
    with suppress(FileNotFoundError):
        mode = stat.S_IMODE(target.stat().st_mode)
    descriptor = os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666 if mode is None else 0o600)
    with open(descriptor, "wb", buffering=0) as file:
        try:
            if mode is not None:
                _set_mode(descriptor, mode)
            _give_to_owner_of(target if target.exists() else target.parent, descriptor)
            unwritten = memoryview(data)
            while unwritten:
                unwritten = unwritten[file.write(unwritten) :]
            if is_durable:
                flush_to_disk(descriptor)
        except OSError:
            staged.unlink()
            raise
    return staged


def commit(staged: Path, target: Path) -> None:
    os.replace(staged, target)
    sync_folder(target.parent)


def sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        flush_to_disk(folder)
    finally:
        os.close(folder)


def write_atomically(path: Path, data: bytes, mode: int | None = None) -> None:
    """Replace a file in one step. A symlink stays one, and an existing file keeps its mode."""
    target = path.resolve()
    commit(stage(target, data, os.urandom(8).hex(), mode), target)


@contextmanager
def open_lock(path: Path) -> Iterator[int]:
    """Open a lock file, to pass to `acquire`. Leaving the block releases the lock."""
    is_new = not path.exists()
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if is_new:
            _set_mode(descriptor, mode_for_file_in(path.parent))
            _give_to_owner_of(path.parent, descriptor)
        yield descriptor
    finally:
        os.close(descriptor)


def acquire(descriptor: int, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.002)
        else:
            return True


def mode_for_file_in(folder: Path) -> int:
    """Return the mode that opens a new file to exactly those who may use its folder, whatever our umask is."""
    return folder.stat().st_mode & 0o666


def make_folder(path: Path, mode: int | None = None) -> None:
    """Make a folder if it is missing, with `mode` or else with its parent's."""
    try:
        path.mkdir(0o700)
    except FileExistsError:
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        parent_mode = stat.S_IMODE(path.parent.stat().st_mode)
        _give_to_owner_of(path.parent, descriptor)
        _set_mode(descriptor, (parent_mode & 0o777 if mode is None else mode) | parent_mode & stat.S_ISGID)
    finally:
        os.close(descriptor)


def _set_mode(descriptor: int, mode: int) -> None:
    with suppress(PermissionError):  # some shared folders have no modes
        os.fchmod(descriptor, mode)


def _give_to_owner_of(model: Path, descriptor: int) -> None:
    # Root in a container must not leave files that the user outside it cannot write.
    if os.geteuid() == 0:
        owner = model.stat()
        with suppress(OSError):
            os.fchown(descriptor, owner.st_uid, owner.st_gid)


def template(name: str) -> Path:
    """Return a folder of templates: inside the package once it is installed, and beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def interpreter() -> str:
    """Return our Python, by the one name in its environment that no upgrade of Python changes."""
    return f"{sys.prefix}/bin/python" if sys.prefix != sys.base_prefix else sys.executable


def entry_script(python: str) -> str:
    """Return a file that is there for as long as the package is installed beside that interpreter."""
    return f"{os.path.dirname(python)}/workfaced"


def sign_of_package() -> str:
    """Return a file that shows that we are installed. The script outlasts an upgrade of Python; the package moves."""
    script = entry_script(interpreter())
    return script if os.path.exists(script) else workface_client.__file__


def is_same_file(path: str, other: str) -> bool:
    """Compare by what the paths lead to. Where the filesystem ignores letter case, their real paths may differ."""
    with suppress(OSError, ValueError):
        return os.path.samefile(path, other)
    return False
