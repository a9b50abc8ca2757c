"""`demo`: the real daemon, in a temporary root, with no account."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from workface_client.hosts import FORWARDED
from workface_client.places import Places
from workface_client.transport import OK, Client
from workfaced.daemon import control
from workfaced.errors import Refusal

_SESSION = "demo-session"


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
            yield from _steps(places, home / "orders")
        finally:
            control.stop(places)
    yield "Clean up", "The daemon has stopped, and the temporary folder is gone."


def _steps(places: Places, repo: Path) -> Iterator[tuple[str, str]]:
    def command(**fields: str) -> str:
        status, reply = Client(places, 3).call("command", json.dumps({"session": _SESSION, **fields}).encode())
        if status != OK:
            raise Refusal(reply.decode())
        return str(json.loads(reply)["text"])

    repo.mkdir()
    _git(repo, "init", "--quiet")
    first = _commit(repo, "Add the orders table")
    yield "Start a tranche", command(action="start", tranche="release-2.0")
    live_state = f"- HEAD {first}, not pushed\n- Backfill done below id 1,284,330\n- Unverified: p99 under 40 ms"
    written = [
        command(action="set", text=f"Repos: `{repo}`. Brief: move orders to the new schema"),
        command(action="set", section="Live state", text=live_state),
        command(action="log", entry="dry run on staging: 3 rows failed the check"),
    ]
    yield "The agent keeps its notes", "\n".join(written)
    time.sleep(1.1)  # git's clock counts whole seconds
    subjects = ("Fix the 3 rows with no currency", "Drop the old column")
    yield "Work goes on, and the notes fall behind", "\n".join(f"{_commit(repo, s)} {s}" for s in subjects)
    yield "After a compaction, the agent receives this", command(action="preview")
    yield "The status line", command(action="status")


def _commit(repo: Path, subject: str) -> str:
    _git(repo, "-c", "user.name=demo", "-c", "user.email=demo@example.com", "commit", "--allow-empty", "-qm", subject)
    return _git(repo, "rev-parse", "--short=10", "HEAD")


def _git(repo: Path, *args: str) -> str:
    env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    try:
        return subprocess.run(
            ["git", *args], cwd=repo, env=env, capture_output=True, text=True, check=True
        ).stdout.strip()
    except (OSError, subprocess.CalledProcessError) as error:
        raise Refusal(f"The demo needs git: {error}") from None
