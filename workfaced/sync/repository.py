"""The bare repository through which tranches come and go. It keeps nothing that its remotes lack."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from workfaced import files
from workfaced.errors import Refusal
from workfaced.notes.document import digest_of
from workfaced.reality.git_process import GitFailed, GitRefused, run_git_for_sync
from workfaced.sync.remote import Remote
from workfaced.tranche.shared_files import Files

REFS = "refs/workface/"
_LOCK_SECONDS = 60
# The user's hooks and signing are for their own repos. We check nothing out, so no filter runs either.
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "push.gpgSign": "false",
    "gc.autoDetach": "false",
    "maintenance.autoDetach": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
}


class Entry(Struct, frozen=True):
    path: str
    is_regular: bool
    blob: str
    size: int


class Repository:
    """Its methods raise Refusal, with git's own words."""

    def __init__(self, path: Path, may_ask: bool) -> None:
        self._path = path
        self._may_ask = may_ask
        # Set it when the repository has come to hold something that is not to stay on this machine.
        self.is_to_be_removed = False

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep other syncs out. One that was killed may have left git's locks behind, so then we start afresh."""
        unfinished = self._path / "unfinished"
        with files.open_lock(self._path.with_suffix(".lock")) as lock:
            if not files.acquire(lock, _LOCK_SECONDS):
                raise Refusal("Another `workface sync` is running.")
            if not (self._path / "finished").exists():
                shutil.rmtree(self._path, ignore_errors=True)
                self._git("init", "--quiet", "--bare", "--template=", "--object-format=sha1")
                (self._path / "finished").touch()
            (self._path / "finished").rename(unfinished)
            try:
                yield
            finally:
                if self.is_to_be_removed:
                    shutil.rmtree(self._path, ignore_errors=True)
                with suppress(FileNotFoundError):
                    unfinished.rename(self._path / "finished")

    def tips(self, remote: Remote, branches: list[str]) -> dict[str, str]:
        """Ask the remote for the commit of each of our refs, and of those branches."""
        listing = self._reach(remote, "ls-remote", "--refs", "--", remote.url, f"{REFS}*", *branches)
        rows = (row.split("\t") for row in listing.decode(errors="replace").splitlines())
        return {ref: commit for commit, ref in rows if ref.startswith(REFS) or ref in branches}

    def lacks(self, tips: dict[str, str]) -> list[str]:
        """Return the refs whose commits are not here."""
        checked = self._git("cat-file", "--batch-check", given="".join(f"{it}\n" for it in tips.values()).encode())
        return [ref for ref, row in zip(tips, checked.splitlines(), strict=True) if b" commit " not in row]

    def fetch(self, remote: Remote, refs: list[str]) -> None:
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        self._reach(remote, "fetch", *options, "--", remote.url, *(f"+{ref}:{_kept_as(ref)}" for ref in refs))

    def push(self, remote: Remote, commit: str, ref: str) -> None:
        """It never forces, so it fails if another machine has pushed first."""
        options = ("--quiet", "--no-follow-tags", "--no-verify", "--recurse-submodules=no")
        self._reach(remote, "push", *options, "--", remote.url, f"{commit}:{ref}")

    def merge_base(self, ours: str, theirs: str) -> str:
        """Return the latest commit that both come from, or nothing."""
        if ours in ("", theirs):
            return ours
        with suppress(Refusal):
            return self._git("merge-base", ours, theirs).decode().strip()
        return ""

    def first_commits(self, commit: str) -> list[str]:
        return self._git("rev-list", "--max-parents=0", commit, "--").decode().split()

    def entries(self, commit: str) -> list[Entry]:
        found = []
        for row in self._git("ls-tree", "-r", "-l", "-z", commit).decode(errors="replace").split("\0")[:-1]:
            about, _, path = row.partition("\t")
            mode, _, blob, size = about.split()
            found.append(Entry(path, mode in ("100644", "100755"), blob, int(size) if size.isdecimal() else 0))
        return found

    def read(self, entries: list[Entry]) -> Files:
        output = self._git("cat-file", "--batch", given="".join(f"{it.blob}\n" for it in entries).encode())
        found = {}
        position = 0
        for entry in entries:
            start = output.index(b"\n", position) + 1
            found[entry.path] = output[start : start + entry.size]
            position = start + entry.size + 1
        return found

    def commit(self, ref: str, parent: str, contents: Files, message: str) -> str:
        """Commit exactly those files, move our copy of the remote's `ref` to that commit, and return its id.

        Its author is workface, so it needs no `user.name`.
        """
        stream = [
            f"commit {_kept_as(ref)}\nmark :1\n".encode(),
            f"committer workface <workface@localhost> {int(time.time())} +0000\n".encode(),
            _data(message.encode()),
            f"from {parent or '0' * 40}\ndeleteall\n".encode(),
            *(f"M 100644 inline {path}\n".encode() + _data(data) for path, data in contents.items()),
            b"\nget-mark :1\n",
        ]
        return self._git("fast-import", "--quiet", "--force", given=b"".join(stream)).decode().strip()

    def _reach(self, remote: Remote, *args: str) -> bytes:
        try:
            return run_git_for_sync(
                f"--git-dir={self._path}", *args, settings=dict(remote.settings) | _SETTINGS, may_ask=self._may_ask
            )
        except GitFailed as failure:
            said = str(failure).replace(remote.url, str(remote)) if isinstance(failure, GitRefused) else str(failure)
            raise Refusal(f"`git {args[0]}` failed for {remote}. {said}") from None

    def _git(self, *args: str, given: bytes = b"") -> bytes:
        try:
            return run_git_for_sync(f"--git-dir={self._path}", *args, settings=_SETTINGS, given=given)
        except GitFailed as failure:
            raise Refusal(f"`git {args[0]}` failed in {self._path}. {failure}") from None


def _kept_as(ref: str) -> str:
    # By a digest, since a branch `a` of one remote and `a/b` of another could not both be refs here.
    return f"refs/seen/{digest_of(ref.encode())}"


def _data(data: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(data), data)
