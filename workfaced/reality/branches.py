"""A repo's worktrees and branches: which there are, which one was checked out when, and whether one has ended."""

import re
from collections.abc import Iterable
from contextlib import suppress

from workfaced.reality.checkout import Checkout, Finder
from workfaced.reality.git import Commit, list_commits
from workfaced.reality.git_process import GitFailed, GitRefused, run_git

_MOST_WORKTREES = 100
_REFLOG_BYTES = 1 << 16
_CHECKOUT = re.compile(r"> (\d+) [-+]\d{4}\tcheckout: moving from (\S+) to ")
_REMOTE_DEFAULT = "refs/remotes/origin/"


def worktrees(finder: Finder, checkout: Checkout) -> list[str]:
    """Return the folders of all that repo's worktrees. Some may be gone."""
    top = f"{checkout.common_dir}/worktrees"
    linked = (finder.disk.read(f"{top}/{name}/gitdir") for name in finder.disk.names_in(top)[:_MOST_WORKTREES])
    main = [checkout.repo] if checkout.repo != checkout.common_dir else []
    return list(
        dict.fromkeys((checkout.path, *main, *(it.removesuffix("/.git") for it in linked if it.startswith("/"))))
    )


def default_branches(finder: Finder, checkout: Checkout) -> tuple[str, ...]:
    """Return the one that `origin/HEAD` names or, without that, the two usual ones."""
    named = finder.disk.read(f"{checkout.common_dir}/{_REMOTE_DEFAULT}HEAD").partition(_REMOTE_DEFAULT)[2]
    return (named,) if named else ("main", "master")


def checkouts_since(finder: Finder, checkout: Checkout, time: float) -> list[tuple[int, str]]:
    """Return when the worktree has changed branch since, each time with the branch that it left, the oldest first."""
    reflog = finder.disk.read_end(f"{checkout.git_dir}/logs/HEAD", _REFLOG_BYTES)
    return [(int(when), left) for when, left in _CHECKOUT.findall(reflog) if int(when) >= int(time)]


def how_they_ended(worktree: str, branches: Iterable[str], defaults: Iterable[str]) -> dict[str, str]:
    """Map each branch to "deleted" or "merged", or to nothing if it goes on or git cannot tell. It runs git."""
    with suppress(GitFailed, OSError):
        refs, targets = _refs_and_defaults(worktree, defaults)
        return {branch: _ending(worktree, f"refs/heads/{branch}", refs, targets) for branch in branches}
    return {}


def _ending(worktree: str, ref: str, refs: list[str], targets: list[str]) -> str:
    if ref not in refs:
        return "deleted"
    if not targets or run_git(worktree, "rev-list", "--max-count=1", ref, "--not", *targets, "--"):
        return ""
    # A new branch is part of the default one too.
    with suppress(GitRefused):
        if run_git(worktree, "rev-list", "--walk-reflogs", "--grep-reflog=^commit", "--max-count=1", ref, "--"):
            return "merged"
    return ""


def has_commit(worktree: str, sha: str) -> bool:
    """Return False only if git says that the clone has no commit of that name."""
    try:
        return bool(run_git(worktree, "rev-parse", f"--disambiguate={sha}").strip())
    except (GitFailed, OSError):
        return True


def own_commits(worktree: str, branch: str, defaults: Iterable[str]) -> tuple[list[Commit], bool]:
    """Return a branch's newest commits, and whether they are only those that no default branch has.

    Where it has no such commits they are all of its own, or those by the user if git knows who that is.
    """
    with suppress(GitFailed, OSError):
        refs, targets = _refs_and_defaults(worktree, defaults)
        tip = f"refs/heads/{branch}" if f"refs/heads/{branch}" in refs else "HEAD"
        if targets and tip not in targets:
            commits, _ = list_commits(worktree, "--no-merges", tip, "--not", *targets)
            if commits:
                return commits, True
        email = run_git(worktree, "config", "--default=", "user.email").strip()
        by_the_user = ("--fixed-strings", f"--author=<{email}>") if email else ()
        return list_commits(worktree, "--no-merges", *by_the_user, tip)[0], False
    return [], False


def _refs_and_defaults(worktree: str, defaults: Iterable[str]) -> tuple[list[str], list[str]]:
    """Return the refs of all branches, here and on `origin`, and those among them of the default branches."""
    refs = run_git(worktree, "for-each-ref", "--format=%(refname)", "refs/heads", _REMOTE_DEFAULT).split("\n")
    wanted = (ref for name in defaults for ref in (f"refs/heads/{name}", _REMOTE_DEFAULT + name))
    return refs, [ref for ref in wanted if ref in refs]
