"""Finds a work tree, and sees its HEAD move, without starting a process."""

import os
from functools import lru_cache

from msgspec import Struct


class Checkout(Struct, frozen=True):
    path: str
    git_dir: str
    # Linked worktrees have a git dir each, and share this one.
    common_dir: str

    def head_state(self) -> tuple[object, ...]:
        """A value that changes whenever HEAD moves."""
        head = _read(f"{self.git_dir}/HEAD")
        if not head.startswith("ref: "):
            return (head,)
        if loose := _read(f"{self.common_dir}/{head[5:]}"):
            return head, loose
        tables = [_read(f"{folder}/reftable/tables.list") for folder in (self.git_dir, self.common_dir)]
        return head, *tables, _signature(f"{self.common_dir}/packed-refs")


class Finder:
    """Remembers the folders that it has climbed through, so use one for a single request."""

    def __init__(self) -> None:
        self._found: dict[str, Checkout | None] = {"": None}

    def holding(self, path: str) -> Checkout | None:
        """The work tree that holds an absolute path, which need not exist."""
        if path not in self._found:
            if os.access(f"{path}/.git", os.F_OK):
                self._found[path] = _checkout_at(path)
            elif os.path.islink(path) and not os.path.islink(real := os.path.realpath(path)):
                self._found[path] = None  # in case the links form a loop
                self._found[path] = self.holding(real)
            else:
                self._found[path] = self.holding(path.rpartition("/")[0])
        return self._found[path]


def _checkout_at(path: str) -> Checkout:
    status = _signature(f"{path}/.git")
    return _resolved(path, status and status[0], "" if os.path.isdir(f"{path}/.git") else _read(f"{path}/.git"))


@lru_cache(maxsize=256)
def _resolved(path: str, _inode: object, link: str) -> Checkout:
    """The inode is in the cache's key so that a symlink that now leads elsewhere is resolved again."""
    git_dir = os.path.realpath(os.path.join(path, link.removeprefix("gitdir: ") or ".git"))
    common_dir = os.path.realpath(os.path.join(git_dir, _read(f"{git_dir}/commondir")))
    return Checkout(os.path.realpath(path), git_dir, common_dir)


def _read(path: str) -> str:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return os.fsdecode(os.read(descriptor, 8192)).strip()
        finally:
            os.close(descriptor)
    except (OSError, ValueError):
        return ""


def _signature(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
