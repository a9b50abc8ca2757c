"""Asks git for a work tree's newest commits."""

import os
import re
import subprocess
import threading
from bisect import bisect_left
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

from workfaced.files import open_unblocked
from workfaced.reality.checkout import Checkout, Head

if TYPE_CHECKING:
    from git import Git

MAX_COMMITS = 1000
DEADLINE_SECONDS = 5
MAX_SUBJECT_CHARACTERS = 100

# Runs git beside a guard that ends the process group when our end of stdin closes:
# at the deadline, and also when we are killed outright.
_GUARDED_GIT = """
unset GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_NAMESPACE
exec 3<&0
{ read -r _ <&3; kill -s KILL 0; } >/dev/null 2>&1 &
git "$@" </dev/null
status=$?
kill $! && wait $! 2>/dev/null
exit $status
"""
_NOT_FOUND = 127
_REFLOG_BYTES = 1 << 16
_importing = threading.Lock()


class Commit(Struct, frozen=True, gc=False):
    time: int
    sha: str
    subject: str


class Tip(Struct, frozen=True):
    """A work tree's HEAD and its commits, newest first: one more than we count, to tell when there are more."""

    branch: str
    sha: str
    commits: list[Commit]
    # The commit and branch that `commits` were gained over; with none, they are simply the newest.
    base: tuple[str, str] | None = None
    dropped: int = 0
    # What the reflog says that moved HEAD from there.
    moves: frozenset[str] = frozenset()

    def commits_after(self, time: float) -> list[Commit]:
        return self.commits[: bisect_left(self.commits, -time, key=lambda commit: -commit.time)]


class Unknown(Struct, frozen=True):
    reason: str


class _GitFailed(Exception):
    pass


class _GitRefused(_GitFailed):
    pass


def read_tip(checkout: Checkout, head: Head, base: tuple[str, str] | None) -> Tip | Unknown:
    """Return the commits that HEAD has gained over `base` or, if that cannot be told, its newest ones."""
    try:
        if base and head.sha:
            with suppress(_GitRefused):  # that commit has been pruned, or this is another clone
                gained, dropped = _commits(checkout, f"{base[0]}...{head.sha}")
                return Tip(head.branch, head.sha, gained, base, dropped, _moves_since(checkout, base[0]))
        commits, _ = _commits(checkout, "--ignore-missing", "HEAD")
        if not commits:
            return Tip("", "", []) if _is_unborn(checkout, head) else Unknown("its HEAD leads to no commit")
        return Tip(_branch(checkout, head), commits[0].sha, sorted(commits, key=lambda commit: -commit.time))
    except _GitFailed as failure:
        return Unknown(str(failure))
    except (OSError, ValueError, IndexError) as error:
        return Unknown(f"git could not be read: {error}")


def _commits(checkout: Checkout, *revisions: str) -> tuple[list[Commit], int]:
    """Return the commits on the right of a range, and how many are on its left."""
    # Not `git log`, which can run a repo's gpg.program, and not --since, which stops at the first date out of order.
    listing = _run(checkout, "rev-list", "--format=%m%ct %H %s", f"--max-count={MAX_COMMITS + 1}", *revisions, "--")
    rows = [row[1:].split(" ", 2) for row in listing.split("\n") if row.startswith(">")]
    commits = [Commit(int(row[0]), row[1], "".join(row[2:])[:MAX_SUBJECT_CHARACTERS]) for row in rows]
    return commits, listing.count("\n<")


def _moves_since(checkout: Checkout, base: str) -> frozenset[str]:
    """Return the kinds of move that the reflog has after HEAD was last at `base`."""
    with suppress(OSError), open_unblocked(f"{checkout.git_dir}/logs/HEAD") as reflog:
        start = max(os.fstat(reflog.fileno()).st_size - _REFLOG_BYTES, 0)
        tail = os.pread(reflog.fileno(), _REFLOG_BYTES, start).decode(errors="replace")
        _, is_there, rest = tail.rpartition(f" {base} ")
        if is_there:
            return frozenset(re.findall(r"\t(pull|rebase|reset|merge|commit \(amend)", rest.partition("\n")[2]))
    return frozenset()


def _is_unborn(checkout: Checkout, head: Head) -> bool:
    has_ref_file = os.path.isfile(f"{checkout.common_dir}/{head.ref}")
    return not has_ref_file and not _run(checkout, "rev-parse", "--revs-only", "HEAD").strip()


def _branch(checkout: Checkout, head: Head) -> str:
    if not head.ref.endswith("/.invalid"):  # which is all that the file says in a reftable repo
        return head.branch
    return _run(checkout, "rev-parse", "--symbolic-full-name", "HEAD").strip().partition("refs/heads/")[2]


def _run(checkout: Checkout, *args: str) -> str:
    """Run git in a work tree, and return its output. Raises _GitFailed, at the latest after the deadline."""
    guard_end, our_end = os.pipe()
    with open(our_end, "wb") as lifeline, open(guard_end, "rb") as stdin:
        running = load_git().execute(
            ["/bin/sh", "-c", _GUARDED_GIT, "git", "-C", checkout.path, *args],
            istream=stdin,
            as_process=True,
            start_new_session=True,
            # With a broken .git, git would climb on and count some other repo.
            env={"GIT_CEILING_DIRECTORIES": os.path.dirname(checkout.path), "GIT_NO_LAZY_FETCH": "1"},
        )
        child = running.proc
        assert child
        try:
            output, errors = child.communicate(timeout=DEADLINE_SECONDS)
        except subprocess.TimeoutExpired:
            lifeline.close()
            with suppress(subprocess.TimeoutExpired):
                child.communicate(timeout=DEADLINE_SECONDS)
            raise _GitFailed(f"git did not answer in {DEADLINE_SECONDS} s") from None
    if child.returncode == _NOT_FOUND:
        raise _GitFailed("git is not on PATH")
    if child.returncode:
        raise _GitRefused("git said: " + errors.decode(errors="replace").strip().partition("\n")[0][:120])
    return str(output.decode(errors="replace"))


def load_git() -> "Git":
    """Import GitPython, which takes 80 ms, on first use."""
    with _importing:
        return _import_git()


@cache
def _import_git() -> "Git":
    # The import would run `git version` with no deadline, and fail without git. Give it nothing to run.
    os.environ.update(GIT_PYTHON_REFRESH="quiet", GIT_PYTHON_GIT_EXECUTABLE=os.devnull)
    from git import Git

    return Git("/")
