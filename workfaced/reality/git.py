"""Asks git for a work tree's newest commits."""

import os
import re
from bisect import bisect_left
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct

from workfaced.files import open_unblocked, read_or_empty
from workfaced.notes.document import split_lines
from workfaced.reality.checkout import Checkout, Head
from workfaced.reality.git_process import GitFailed, GitRefused, run_git

MAX_COMMITS = 1000
# Only the newest commits are ever listed, so only they keep their subjects.
MOST_SUBJECTS = 10

_MOST_ROOTS = 8
_REFLOG_BYTES = 1 << 16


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
    # The commit that we were to count from, if this clone does not have it.
    lacked: str = ""
    # Whether the clone is shallow, and lacks what lies between `base` and these commits.
    is_cut_off: bool = False

    def commits_after(self, time: float) -> list[Commit]:
        return self.commits[: bisect_left(self.commits, -time, key=lambda commit: -commit.time)]


class Unknown(Struct, frozen=True):
    reason: str


def read_tip(checkout: Checkout, head: Head, base: tuple[str, str] | None) -> Tip | Unknown:
    """Return the commits that HEAD has gained over `base` or, if that cannot be told, its newest ones."""
    try:
        if base and head.sha:
            with suppress(GitRefused):  # that commit has been pruned, or this is another clone
                gained, dropped = list_commits(checkout.path, f"{base[0]}...{head.sha}")
                if dropped and _reach_a_shallow_end(checkout, gained):
                    return Tip(head.branch, head.sha, _for_keeping(gained), base, is_cut_off=True)
                return Tip(head.branch, head.sha, _for_keeping(gained), base, dropped, _moves_since(checkout, base[0]))
        commits, _ = list_commits(checkout.path, "--ignore-missing", "HEAD")
        if not commits:
            return Tip("", "", []) if _is_unborn(checkout, head) else Unknown("its HEAD leads to no commit")
        by_date = sorted(commits, key=lambda commit: -commit.time)
        return Tip(head.branch, commits[0].sha, _for_keeping(by_date), lacked=base[0] if base and head.sha else "")
    except GitFailed as failure:
        return Unknown(str(failure))
    except (OSError, ValueError, IndexError) as error:
        return Unknown(f"git could not be read: {error}")


def list_commits(worktree: str, *revisions: str) -> tuple[list[Commit], int]:
    """Return the commits on the right of a range, and how many are on its left."""
    # Not `git log`, which can run a repo's gpg.program, and not --since, which stops at the first date out of order.
    options = ("--encoding=UTF-8", "--format=%m%ct %H %s", f"--max-count={MAX_COMMITS + 1}")
    listing = run_git(worktree, "rev-list", *options, *revisions, "--")
    rows = [row[1:].split(" ", 2) for row in listing.split("\n") if row.startswith(">")]
    commits = [Commit(int(row[0]), row[1], "".join(row[2:])) for row in rows]
    return commits, listing.count("\n<")


def _reach_a_shallow_end(checkout: Checkout, commits: list[Commit]) -> bool:
    """Git counts as dropped whatever it cannot reach, and it cannot reach past such a commit."""
    ends = read_or_empty(f"{checkout.common_dir}/shallow").decode(errors="replace").split()
    return not {commit.sha for commit in commits}.isdisjoint(ends)


def _for_keeping(commits: list[Commit]) -> list[Commit]:
    return [*commits[:MOST_SUBJECTS], *(Commit(it.time, it.sha, "") for it in commits[MOST_SUBJECTS:])]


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
    return not has_ref_file and not run_git(checkout.path, "rev-parse", "--revs-only", "HEAD").strip()


def read_roots(worktree: str) -> tuple[str, ...]:
    """Return the first commits of a repo's branches. A shallow clone does not have them."""
    with suppress(GitFailed, OSError):
        if run_git(worktree, "rev-parse", "--is-shallow-repository").strip() != "true":
            roots = run_git(worktree, "rev-list", "--max-parents=0", "--ignore-missing", "--branches", "HEAD", "--")
            return tuple(roots.split()[-_MOST_ROOTS:])
    return ()


@lru_cache(maxsize=512)
def is_left_out_as_sparse(worktree: str, path: str, _index_version: object) -> bool:
    """Return whether git has that file or folder, and the sparse checkout keeps it off the disk."""
    with suppress(GitFailed, OSError):
        options = ("-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "-t", "-z", "--", path)
        return run_git(worktree, *options).startswith("S ")
    return False


def committed_at(worktree: str, path: str, data: bytes) -> int | None:
    """Return when a file was last changed by a commit, if git has it with that text. Its own time is the clone's."""
    relative = os.path.relpath(path, worktree)
    with suppress(GitFailed, OSError, ValueError):
        # Unlike `git diff`, this runs no filter. Lines are compared, since a checkout may have changed their endings.
        committed = run_git(worktree, "cat-file", "blob", f"HEAD:{relative}")
        if split_lines(committed) == split_lines(data.decode()):
            options = ("--max-count=1", "--timestamp", "HEAD", "--", relative)
            return int(run_git(worktree, "--literal-pathspecs", "rev-list", *options).partition(" ")[0])
    return None
