"""Finds a work tree and reads its HEAD. Only in a reftable repo does that start a process, after a ref has moved."""

import os
import re
import stat
from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct

from workfaced.notes.references import MAX_PATH_LENGTH
from workfaced.notes.tranche import Location
from workfaced.reality.disk import Disk, NoAnswer
from workfaced.reality.git_process import GitFailed, run_git

_SHA = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_MOST_PACKED_BYTES = 1 << 20


class Checkout(Struct, frozen=True):
    path: str
    git_dir: str = ""
    # Linked worktrees have a git dir each, and share this one.
    common_dir: str = ""
    # For a place that may be a repo but that we cannot look into: why not.
    problem: str = ""

    @property
    def repo(self) -> str:
        """Return the path that its worktrees have in common."""
        return self.common_dir.removesuffix("/.git")


class Head(Struct, frozen=True):
    """A work tree's HEAD, as far as its files tell."""

    # Empty if they do not, as in a repo with no commit.
    sha: str = ""
    # Empty for a detached HEAD.
    branch: str = ""
    ref: str = ""
    # A value that changes whenever HEAD moves.
    signature: Hashable = None
    # The files that it was read from.
    files: tuple[str, ...] = ()


class Finder:
    """Remembers what it has looked at, so use one for a single look."""

    def __init__(self, disk: Disk) -> None:
        self.disk = disk
        # Each path, with its links resolved and its mode. The mode is 0 if it is not there.
        self._resolved: dict[str, tuple[str, int]] = {"": ("", stat.S_IFDIR)}
        self._checkouts: dict[str, Checkout | None] = {"": None}
        self._heads: dict[Checkout, Head] = {}

    def checkout_at(self, path: str | None) -> Checkout | None:
        """Return the work tree that holds an absolute path, which need not exist."""
        if not (path and path.startswith("/")) or "\0" in path:
            return None
        try:
            return self._checkout_above(*self.resolve(path[:MAX_PATH_LENGTH]))
        except NoAnswer as error:
            return Checkout(path if error.mount == "/" else error.mount, problem="it could not be checked in time")
        except PermissionError as error:
            return Checkout(os.path.dirname(error.filename), problem="we may not read it")

    def location_at(self, folder: str | None) -> Location | None:
        checkout = self.checkout_at(folder)
        if checkout and checkout.problem:
            return None
        if checkout and checkout.path.isprintable() and checkout.repo.isprintable():
            return Location(checkout.path, checkout.repo, self.head(checkout).branch or self._rebased(checkout))
        return Location(folder, folder, "") if folder and folder.isprintable() else None

    def resolve(self, path: str) -> tuple[str, int]:
        """Return an absolute path with its links resolved, and its mode. Raises NoAnswer or PermissionError.

        It goes down from the top, so that a call which hangs is on the mount that is at fault.
        """
        if path not in self._resolved:
            self._resolved[path] = (path, 0)  # in case links form a loop
            try:
                self._resolved[path] = self._resolve(path)
            except OSError:
                del self._resolved[path]
                raise
        return self._resolved[path]

    def head(self, checkout: Checkout) -> Head:
        if checkout not in self._heads:
            self._heads[checkout] = self._read_head(checkout) if checkout.git_dir else Head()
        return self._heads[checkout]

    def has_moved_since(self, head: Head, time: float) -> bool:
        try:
            return any(self.disk.stat(path).st_mtime > time for path in head.files)
        except OSError:
            return True

    def _rebased(self, checkout: Checkout) -> str:
        """Return the branch that is being rebased, if one is. HEAD is detached meanwhile."""
        refs = (self.disk.read(f"{checkout.git_dir}/{it}/head-name") for it in ("rebase-merge", "rebase-apply"))
        return _branch_of(next(filter(None, refs), ""))

    def _resolve(self, path: str) -> tuple[str, int]:
        parent, _, name = path.rpartition("/")
        folder, folder_mode = self.resolve(parent)
        if name in ("", "."):
            return folder, folder_mode
        if name == "..":
            return folder.rpartition("/")[0], folder_mode
        real = f"{folder}/{name}"
        try:
            mode = self.disk.lstat(real).st_mode if folder_mode else 0
            if stat.S_ISLNK(mode):
                return self.resolve(os.path.join(f"{folder}/", self.disk.readlink(real)))
        except (NoAnswer, PermissionError):
            raise
        except OSError:
            mode = 0
        self._resolved[real] = (real, mode)
        return real, mode

    def _checkout_above(self, real: str, mode: int) -> Checkout | None:
        if real not in self._checkouts:
            found = self._checkout_in(real) if stat.S_ISDIR(mode) else None
            self._checkouts[real] = found or self._checkout_above(*self.resolve(real.rpartition("/")[0]))
        return self._checkouts[real]

    def _checkout_in(self, folder: str) -> Checkout | None:
        dot_git = f"{folder}/.git"
        git_dir, mode = self.resolve(dot_git)
        if not mode:
            return None
        if not stat.S_ISDIR(mode):
            named = self.disk.read(git_dir).removeprefix("gitdir: ").replace("\0", "")
            git_dir = self.resolve(os.path.join(folder, named[:MAX_PATH_LENGTH] or ".git"))[0]
        elif git_dir == dot_git:
            return Checkout(folder, git_dir, git_dir)  # a repo's main work tree
        common = self.disk.read(f"{git_dir}/commondir").replace("\0", "")
        common_dir = self.resolve(os.path.join(git_dir, common[:MAX_PATH_LENGTH]))[0] if common else git_dir
        return Checkout(folder, git_dir, common_dir)

    def _read_head(self, checkout: Checkout) -> Head:
        head_file = f"{checkout.git_dir}/HEAD"
        content = self.disk.read(head_file)
        if not content.startswith("ref: "):
            return Head(_as_sha(content), signature=content, files=(head_file,))

        ref = content.removeprefix("ref: ")
        branch = _branch_of(ref)
        if branch == ".invalid":  # which is all that the file says in a reftable repo
            lists = (f"{checkout.git_dir}/reftable/tables.list", f"{checkout.common_dir}/reftable/tables.list")
            signature = tuple(map(self.disk.read, lists))
            sha, ref = _ask_git_for_head(checkout.path, signature)
            return Head(sha, _branch_of(ref), ref, signature, lists)
        ref_file = f"{checkout.common_dir}/{ref}"
        loose = self.disk.read(ref_file)
        if loose:
            return Head(_as_sha(loose), branch, ref, (ref, loose), (head_file, ref_file))

        packed_file = f"{checkout.common_dir}/packed-refs"
        sha, packed_signature = self._packed(packed_file, ref)
        return Head(sha, branch, ref, (ref, packed_signature), (head_file, packed_file))

    def _packed(self, path: str, ref: str) -> tuple[str, Hashable]:
        """Return a ref's commit from packed-refs if that is small enough to read, and a signature of the file."""
        with suppress(OSError):
            status = self.disk.stat(path)
            text = self.disk.read(path, status.st_size) if status.st_size <= _MOST_PACKED_BYTES else ""
            before, is_there, _ = f"{text}\n".partition(f" {ref}\n")
            sha = _as_sha(before.rpartition("\n")[2]) if is_there else ""
            return sha, (status.st_ino, status.st_size, status.st_mtime_ns)
        return "", None


@lru_cache(maxsize=64)
def _ask_git_for_head(worktree: str, _signature: Hashable) -> tuple[str, str]:
    """Return HEAD's commit and ref in a repo whose refs are not in plain files. Either may be empty."""
    sha = ""
    ref = ""
    with suppress(GitFailed, OSError):
        sha = run_git(worktree, "rev-parse", "--revs-only", "HEAD").strip()
        ref = run_git(worktree, "symbolic-ref", "--quiet", "HEAD").strip()
    return _as_sha(sha), ref


def _branch_of(ref: str) -> str:
    return os.fsencode(ref.partition("refs/heads/")[2]).decode(errors="replace")


def _as_sha(text: str) -> str:
    return text if _SHA.fullmatch(text) else ""
