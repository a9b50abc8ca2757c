"""Finds the files that hold a thread.

Going back, or a fork, begins a new rollout, whose first row says how much of an earlier one it continues. A name is
`rollout-TIME-THREAD.jsonl`, or after going back `rollout-TIME-THREAD_ROLLOUT.jsonl`.
"""

import errno
from pathlib import Path

_ID_LENGTH = 36
_FOLDERS = ("sessions", "archived_sessions")


def own_id(path: str) -> str:
    return Path(path).stem[-_ID_LENGTH:]


def thread_id(path: str) -> str:
    return Path(path).stem.partition("_")[0][-_ID_LENGTH:]


def newest_of_thread(path: str) -> str:
    """Return the rollout in which the thread of that one goes on. It may have been archived since."""
    return _find(path, f"rollout-*{thread_id(path)}*")


def earlier(path: str, rollout_id: str) -> str:
    """Return the rollout of that id, which the one at `path` continues."""
    beside = next(Path(path).parent.glob(f"rollout-*{rollout_id}.jsonl"), None)
    return str(beside or _find(path, f"rollout-*{rollout_id}.jsonl*"))


def _find(path: str, pattern: str) -> str:
    home = next((folder.parent for folder in Path(path).parents if folder.name in _FOLDERS), None)
    if not home:
        return path
    found = [file for folder in _FOLDERS for file in (home / folder).rglob(pattern)]
    if not found:
        raise FileNotFoundError(errno.ENOENT, "No such rollout", path)
    # Ids rise with time, and unlike the times in the names they know no zone.
    newest = max(found, key=lambda file: file.name.partition(".")[0][-_ID_LENGTH:])
    if newest.suffix != ".jsonl":
        raise OSError(errno.EINVAL, "Codex has compressed it", str(newest))
    return str(newest)
