"""Asks git what is uncommitted in a work tree, without letting the repo run anything.

The daemon is outside the agent's sandbox, and the agent can write the repo's config.
"""

import os

from workfaced.reality.checkout import Checkout, Head
from workfaced.reality.git_process import GitFailed, run_git
from workfaced.session.facts import WorkingTree

_HARMLESS = {"core.fsmonitor": "false", "core.hooksPath": os.devnull}
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all")
_CONFLICTED = ("DD", "AU", "UD", "UA", "DU", "AA", "UU")
# By the file that shows it in the git dir.
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "`git am`",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_MOST_FILES = 40
# Before 2.31, git ignores the settings that we give it. Its list of them then lacks this one, which no repo can guess.
_PROOF = f"workface.k{os.urandom(8).hex()}"


def read_working_tree(checkout: Checkout, head: Head) -> WorkingTree:
    try:
        settings = _HARMLESS | _without_filters(checkout)
        listing = run_git(checkout.path, "--no-optional-locks", *_STATUS, settings=settings)
        operation = _operation(checkout)
    except (GitFailed, OSError, ValueError) as error:
        return WorkingTree(checkout.path, head.branch, head.sha, why_unchecked=str(error))
    rows = [(row[:2], row[3:]) for row in listing.split("\0") if row]
    conflicted = [name for status, name in rows if status in _CONFLICTED]
    uncommitted = [name for status, name in rows if status not in _CONFLICTED]
    return WorkingTree(
        checkout.path,
        head.branch,
        head.sha,
        operation=operation,
        conflicted=tuple(conflicted[:_MOST_FILES]),
        conflicted_count=len(conflicted),
        uncommitted=tuple(uncommitted[:_MOST_FILES]),
        uncommitted_count=len(uncommitted),
    )


def _without_filters(checkout: Checkout) -> dict[str, str]:
    """Return settings that turn off every filter. `git status` runs one to see whether a file has really changed."""
    listing = ("config", "--list", "--name-only", "-z")
    keys = run_git(checkout.path, *listing, settings={_PROOF: "true"}, errors_as="surrogateescape").split("\0")
    drivers = {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}
    if _PROOF not in keys:
        raise GitFailed("that needs git 2.31")
    off = {"clean": "", "smudge": "", "process": "", "required": "false"}
    return {f"{driver}.{key}": value for driver in drivers for key, value in off.items()}


def _operation(checkout: Checkout) -> str:
    found = next((name for file, name in _OPERATIONS.items() if os.path.lexists(f"{checkout.git_dir}/{file}")), "")
    if found or not os.path.isdir(f"{checkout.git_dir}/reftable"):
        return found
    # There, these two are refs and not files.
    refs = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
    return next((_OPERATIONS[ref] for ref in refs if run_git(checkout.path, "rev-parse", "--revs-only", ref)), "")
