"""Runs git so that it ends at a deadline, and never outlives us."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress

from workfaced import macos

DEADLINE_SECONDS = 5

# Runs git beside a guard that ends the process group when our end of stdin closes:
# at the deadline, and also when we are killed outright.
_GUARDED_GIT = """
unset GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_NAMESPACE GIT_INDEX_FILE
exec 3<&0
{ read -r _ <&3; kill -s KILL 0; } >/dev/null 2>&1 &
git "$@" </dev/null
status=$?
kill $! && wait $! 2>/dev/null
exit $status
"""
_NOT_FOUND = 127


class GitFailed(Exception):
    pass


class GitRefused(GitFailed):
    pass


def run_git(worktree: str, *args: str, settings: Mapping[str, str] | None = None, errors_as: str = "replace") -> str:
    """Run git in a work tree, and return its output. Raises GitFailed, at the latest after the deadline."""
    if macos.is_git_a_stub():
        raise GitFailed("git is not installed")
    guard_end, our_end = os.pipe()
    with open(our_end, "wb") as lifeline, open(guard_end, "rb") as stdin:
        child = subprocess.Popen(
            ["/bin/sh", "-c", _GUARDED_GIT, "git", "-C", worktree, *args],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd="/",
            env=_environment(worktree, settings or {}),
            start_new_session=True,
        )
        try:
            output, errors = child.communicate(timeout=DEADLINE_SECONDS)
        except subprocess.TimeoutExpired:
            lifeline.close()
            with suppress(subprocess.TimeoutExpired):
                child.communicate(timeout=DEADLINE_SECONDS)
            raise GitFailed(f"git did not answer in {DEADLINE_SECONDS} s") from None
    if child.returncode == _NOT_FOUND:
        raise GitFailed("git is not on PATH")
    if child.returncode:
        raise GitRefused("git said: " + errors.decode(errors="replace").strip().partition("\n")[0][:120])
    return output.decode(errors=errors_as)


def _environment(worktree: str, settings: Mapping[str, str]) -> dict[str, str]:
    env = os.environ | {
        # With a broken .git, git would climb on and count some other repo.
        "GIT_CEILING_DIRECTORIES": os.path.dirname(worktree),
        "GIT_NO_LAZY_FETCH": "1",
        # We quote its errors inside English sentences.
        "LC_ALL": "C",
    }
    for number, (key, value) in enumerate(settings.items()):
        env[f"GIT_CONFIG_KEY_{number}"] = key
        env[f"GIT_CONFIG_VALUE_{number}"] = value
        env["GIT_CONFIG_COUNT"] = str(number + 1)
    return env
