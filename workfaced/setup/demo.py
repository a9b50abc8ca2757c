"""`demo`: the real daemon, in a temporary root, with no account."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from workface_client.hosts import FORWARDED
from workface_client.places import Places
from workface_client.transport import OK, Client
from workfaced.daemon import control
from workfaced.errors import Refusal
from workfaced.hosts import HOSTS
from workfaced.reality.git_process import GitFailed, run_git

_SESSION = "demo-session"
_GIT_SETTINGS = {
    "user.name": "demo",
    "user.email": "demo@example.com",
    "commit.gpgSign": "false",
    "core.hooksPath": os.devnull,
}


def demo() -> Iterator[tuple[str, str]]:
    """Run the demo, and yield each step's title with what came of it."""
    with tempfile.TemporaryDirectory(prefix="workface-demo-") as folder:
        home = Path(folder).resolve()
        places = Places(f"{home}/workface", f"{home}/state")
        for name in FORWARDED:  # so that the owner's settings play no part
            os.environ.pop(name, None)
        os.environ["HOME"] = str(home)
        try:
            yield "Start the daemon", f"pid {control.start(places).pid}, serving {places.root}"
            yield from _run_steps(places, home / "orders")
        finally:
            control.stop(places)
    yield "Clean up", "The daemon has stopped, and the temporary folder is gone."


def _run_steps(places: Places, repo: Path) -> Iterator[tuple[str, str]]:
    def command(**fields: str) -> str:
        status, reply = Client(places, 3).call("command", json.dumps({"session": _SESSION, **fields}).encode())
        if status != OK:
            raise Refusal(reply.decode())
        return str(json.loads(reply)["text"])

    repo.mkdir()
    _git(repo, "init", "--quiet")
    first = _commit(repo, "Add the orders table")
    (repo / "totals.py").touch()
    (repo / "test_totals.py").touch()
    host = next(host for host in HOSTS if host.is_default)
    handover = host.rehearse_compaction(places, "first-session", str(repo))
    yield "Step 1. With nothing typed, a session receives this after a compaction", handover
    yield "Step 2. For long work, start a tranche", command(action="start", tranche="release-2.0")
    live_state = f"- HEAD {first}, not pushed\n- Backfill done below id 1,284,330\n- Unverified: p99 under 40 ms"
    written = [
        command(action="set", text=f"Repos: `{repo}`. Brief: move orders to the new schema"),
        command(action="set", section="Live state", text=live_state),
        command(action="log", entry="dry run on staging: 3 rows failed the check"),
    ]
    yield "The agent keeps its notes", "\n".join(written)
    _git(repo, "add", ".")
    time.sleep(1.1)  # git's clock counts whole seconds
    subjects = ("Fix the 3 rows with no currency", "Drop the old column")
    yield "Work goes on, and the notes fall behind", "\n".join(f"{_commit(repo, s)} {s}" for s in subjects)
    yield "After a compaction, the agent receives this", command(action="preview")
    yield "The status line", command(action="status")


def _commit(repo: Path, subject: str) -> str:
    _git(repo, "commit", "--allow-empty", "-qm", subject)
    return _git(repo, "rev-parse", "--short=10", "HEAD")


def _git(repo: Path, *args: str) -> str:
    try:
        return run_git(str(repo), *args, settings=_GIT_SETTINGS).strip()
    except (OSError, GitFailed) as error:
        raise Refusal(f"The demo needs git: {error}") from None
