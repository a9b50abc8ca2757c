"""What a client does when the daemon does not answer. Only now does it pay for larger imports."""

import fcntl
import json
import os
import re
import select
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from workface_client.places import ATTEMPTS, START_ERRORS, SUSPECT, Places

LONGEST_PAUSE_SECONDS = 300
INHERITED = ("HOME", "PATH", "TZ", "TMPDIR", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR")


def child_command(module: str, places: Places) -> list[str]:
    return [sys.executable, "-I", "-X", "utf8", "-m", module, "--root", places.root, "--local", places.local]


def child_environment() -> dict[str, str]:
    return {name: os.environ[name] for name in INHERITED if name in os.environ}


def make_local_folder(places: Places) -> None:
    # Made on the way to a folder inside it, the root would be open to all.
    if places.local.startswith(f"{places.root}/"):
        os.makedirs(places.root, 0o700, exist_ok=True)
    os.makedirs(places.local, 0o700, exist_ok=True)


def suspect_daemon(places: Places) -> None:
    with suppress(OSError):
        Path(places.local, SUSPECT).touch(0o600)


def start_daemon(places: Places) -> None:
    """Start a daemon without waiting for it, unless one was tried lately. The pause doubles with each failure."""
    with suppress(OSError):  # the fallback serves regardless, and `workface doctor` says that no daemon runs
        make_local_folder(places)
        with open(Path(places.local, ATTEMPTS), "ab", buffering=0) as attempts:
            fcntl.flock(attempts, fcntl.LOCK_EX | fcntl.LOCK_NB)
            last = os.fstat(attempts.fileno())
            pause = min(2 << min(last.st_size, 10), LONGEST_PAUSE_SECONDS)
            if not last.st_size or abs(time.time() - last.st_mtime) > pause:
                attempts.write(b".")
                spawn_daemon(places)


def spawn_daemon(places: Places) -> None:
    with open(Path(places.local, START_ERRORS), "wb") as errors:
        # The shell exits at once, so the daemon is nobody's child and outlives a host that ends its process tree.
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", *child_command("workfaced.daemon", places), "--on-demand"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            cwd="/",
            env=child_environment(),
            start_new_session=True,
            check=False,
        )


def run_fallback(places: Places, op: str, envelope: bytes, body: bytes, seconds: float) -> tuple[bytes, bytes]:
    """Have a child run the daemon's handler once, on the same request."""
    if op == "status-line" and not attached_notes(places, body):
        return b"ok", b""
    try:
        return _reply_of(child_command("workfaced.daemon.fallback", places), envelope + b"\n" + body, seconds)
    except OSError as error:
        return b"error", f"Neither the daemon nor its fallback answered ({error}). Run `workface doctor`.".encode()


def _reply_of(command: list[str], request: bytes, seconds: float) -> tuple[bytes, bytes]:
    child = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=child_environment()
    )
    assert child.stdin and child.stdout
    deadline = time.monotonic() + seconds
    output = b""
    with child.stdin:
        child.stdin.write(request)
    # Not communicate(): the child closes its output first and may then go on waiting to write state.
    with child.stdout:
        while select.select([child.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
            chunk = os.read(child.stdout.fileno(), 1 << 20)
            if not chunk:
                status, is_whole, reply = output.partition(b"\n")
                if not is_whole:
                    raise ChildProcessError("it ended without a word")
                return status, reply
            output += chunk
    child.kill()
    raise TimeoutError(f"no reply in {seconds} s")


def without_bulk(payload: bytes) -> bytes:
    """Drop a payload's largest fields. They are a prompt or a tool's output, and we need neither."""
    with suppress(ValueError, AttributeError, RecursionError):
        fields = json.loads(payload).items()
        return json.dumps({name: value for name, value in fields if len(str(value)) < 1 << 18}).encode()
    return payload


def attached_notes(places: Places, payload: bytes) -> str:
    """Return the path in the marker of the payload's main session, or an empty string."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        event = json.loads(payload)
        if re.fullmatch(r"\w[\w.-]*", event["session_id"]) and "agent_id" not in event:
            return Path(places.root, "sessions", event["session_id"]).read_text("utf-8-sig").strip()
    return ""


def last_resort(places: Places, op: str, payload: bytes, reason: str) -> bytes:
    """Return what a hook prints once nothing else has worked: where an attached session's notes are."""
    notes = attached_notes(places, payload)
    if not notes:
        return b""
    if op == "status-line":
        return b"workface is not answering: run `workface doctor`\n"
    if json.loads(payload).get("hook_event_name") != "SessionStart":
        return b""
    line = f"workface could not deliver this session's notes; they are in {notes}. {reason}"
    context = {"hookEventName": "SessionStart", "additionalContext": line}
    return json.dumps({"systemMessage": line, "hookSpecificOutput": context}).encode()
