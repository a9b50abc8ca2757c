"""Runs git, through GitPython, so that it ends at a deadline, and never outlives us."""

import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from workfaced import macos

DEADLINE_SECONDS = 5

_UNSET = "unset GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_NAMESPACE GIT_INDEX_FILE"
# Runs git beside a guard that ends the process group when our end of stdin closes:
# at the deadline, and also when we are killed outright.
_GUARDED_GIT = f"""
{_UNSET}
exec 3<&0
{{ read -r _ <&3; kill -s KILL 0; }} >/dev/null 2>&1 &
git "$@" </dev/null
status=$?
kill $! && wait $! 2>/dev/null
exit $status
"""
_NOT_FOUND = 127
_IMPORT_LOCK = threading.Lock()


class GitFailed(Exception):
    pass


class GitRefused(GitFailed):
    pass


@cache
def gitpython() -> ModuleType:
    """Import GitPython, which takes longer than most requests. The daemon does so on a thread, as it starts."""
    # Left alone, the import would run `git version` with no deadline, and fail if there is no git.
    skip_the_trial = {"GIT_PYTHON_REFRESH": "quiet", "GIT_PYTHON_GIT_EXECUTABLE": "/nonexistent/git"}
    with _IMPORT_LOCK:
        os.environ.update(skip_the_trial)
        try:
            return import_module("git")
        finally:
            for name in skip_the_trial:
                del os.environ[name]


def run_git(worktree: str, *args: str, settings: Mapping[str, str] | None = None, errors_as: str = "replace") -> str:
    """Run git in a work tree, and return its output. Raises GitFailed, at the latest after the deadline."""
    env = _environment(worktree) | _as_variables(settings or {})
    try:
        output = _run_guarded(("-C", worktree, *args), env, DEADLINE_SECONDS)
    except GitRefused as refusal:
        raise GitRefused(str(refusal).partition("\n")[0]) from None
    return output.decode(errors=errors_as)


def run_git_for_sync(
    *args: str, settings: Mapping[str, str] | None = None, given: bytes | None = None, may_ask: bool = False
) -> bytes:
    """Run git for as long as it takes, with the network and the user's configuration. Raises GitFailed.

    Only if it `may_ask` does it keep the terminal, on which git or ssh could ask for a password.
    """
    env = _as_variables(settings or {}) | ({} if may_ask else {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"})
    if given is None and not may_ask:
        return _run_guarded(args, env, seconds=None)
    handle = _start(f'{_UNSET}; exec git "$@"', args, env, subprocess.PIPE, start_new_session=False)
    return _output(handle.proc, *handle.proc.communicate(given or b""))


def _run_guarded(args: Sequence[str], env: Mapping[str, str], seconds: float | None) -> bytes:
    guard_end, our_end = os.pipe()
    with open(our_end, "wb") as lifeline, open(guard_end, "rb") as stdin:
        handle = _start(_GUARDED_GIT, args, env, stdin, start_new_session=True)
        try:
            return _output(handle.proc, *handle.proc.communicate(timeout=seconds))
        except subprocess.TimeoutExpired:
            lifeline.close()
            with suppress(subprocess.TimeoutExpired):
                handle.proc.communicate(timeout=seconds)
            raise GitFailed(f"git did not answer in {seconds} s") from None


def _start(script: str, args: Sequence[str], env: Mapping[str, str], stdin: object, start_new_session: bool) -> Any:
    """Return GitPython's handle, which ends the process when it is collected."""
    if macos.is_git_a_stub():
        raise GitFailed("git is not installed")
    command = ["/bin/sh", "-c", script, "git", *args]
    return (
        gitpython()
        .Git("/")
        .execute(command, istream=stdin, env=env, as_process=True, start_new_session=start_new_session)
    )


def _output(child: "subprocess.Popen[bytes]", output: bytes, errors: bytes) -> bytes:
    if child.returncode == _NOT_FOUND:
        raise GitFailed("git is not on PATH")
    if child.returncode:
        raise GitRefused("git said: " + errors.decode(errors="replace").strip())
    return output


def _environment(worktree: str) -> dict[str, str]:
    return {
        # With a broken .git, git would climb on and count some other repo.
        "GIT_CEILING_DIRECTORIES": os.path.dirname(worktree),
        # A partial clone would fetch what it lacks, with a program that the repo's config names. Older gits obey only
        # the second of these.
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_ALLOW_PROTOCOL": "",
    }


def _as_variables(settings: Mapping[str, str]) -> dict[str, str]:
    """Give git settings, after any that the user has given it in the same way."""
    theirs = os.environ.get("GIT_CONFIG_COUNT", "")
    env = {}
    for number, (key, value) in enumerate(settings.items(), int(theirs) if theirs.isdecimal() else 0):
        env[f"GIT_CONFIG_KEY_{number}"] = key
        env[f"GIT_CONFIG_VALUE_{number}"] = value
        env["GIT_CONFIG_COUNT"] = str(number + 1)
    return env
