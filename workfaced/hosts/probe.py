"""Lets `doctor` see the real host load our adapter.

It starts the host with a token in a variable. A request that carries the token leaves a mark, and does nothing else.
"""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from workface_client.hosts import PROBE_VARIABLE
from workface_client.places import Places
from workfaced.protocol import Envelope, is_id

_MOST_SECONDS = 60


def ops_sent_by(command: list[str], places: Places) -> set[str]:
    """Run a host, and return the ops that its adapter sent meanwhile."""
    token = os.urandom(8).hex()
    run_host(command, {PROBE_VARIABLE: token})
    marks = list(Path(places.local).glob(f"probe-{token}-*"))
    for mark in marks:
        mark.unlink()
    return {mark.name.removeprefix(f"probe-{token}-") for mark in marks}


def leave_mark(envelope: Envelope, local: Path) -> bool:
    """Return whether this request is a probe's, and if so leave its mark."""
    name = f"probe-{envelope.env.get(PROBE_VARIABLE)}-{envelope.op}"
    if PROBE_VARIABLE not in envelope.env or not is_id(name):
        return False
    (local / name).touch(0o600)
    return True


def run_host(command: list[str], variables: dict[str, str] | None = None) -> str:
    with suppress(subprocess.TimeoutExpired):
        env = os.environ | (variables or {})
        done = subprocess.run(command, env=env, input=b"", capture_output=True, timeout=_MOST_SECONDS, check=False)
        return done.stdout.decode(errors="replace")
    return ""
