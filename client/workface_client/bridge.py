"""The way to the daemon for JavaScript inside a host: one process, which stays.

A line `ID JSON` on stdin is answered by a line `ID STATUS TEXT` on stdout, and a change by `- push`.
"""

import posix
import select
import sys
import time

from workface_client.places import Places
from workface_client.transport import ERROR, HOOK_WAIT_SECONDS, Client
from workface_client.zmtp import Dealer

STDIN = 0
UNINSTALLED = b"workface has been uninstalled. Reload the host's plugins, or restart it."


def main(root: str, local: str, plugin: str = "/", op: str = "mod") -> None:
    """Relay requests. Once the path `plugin` is gone, an open session must not bring the daemon back."""
    client = Client(Places(root, local))
    pushes: Dealer | None = None
    unread = b""
    while True:
        ready, _, _ = select.select([STDIN, *([pushes.fileno()] if pushes else [])], [], [])
        if pushes and pushes.fileno() in ready:
            pushes = pushes if drain(pushes) else None
            _say(b"- push")
        if STDIN in ready:
            chunk = posix.read(STDIN, 1 << 20)
            if not chunk:
                return
            *lines, unread = (unread + chunk).split(b"\n")
            for line in lines:
                request_id, _, body = line.partition(b" ")
                status = ERROR
                reply = UNINSTALLED
                if posix.access(plugin, posix.F_OK):
                    status, reply = client.call(op, body, request_id=request_id.decode())
                _say(b" ".join((request_id, status, reply.replace(b"\n", b" "))))
            if op == "mod" and not pushes:
                pushes = client.subscribe()
                if pushes:
                    _say(b"- push")  # for whatever has changed before now


def drain(pushes: Dealer) -> bool:
    """Read the pushes that have arrived. Return False if the daemon has gone."""
    try:
        pushes.receive(time.time() + HOOK_WAIT_SECONDS)
        while pushes.has_unread():
            pushes.receive(time.time() + HOOK_WAIT_SECONDS)
    except OSError:
        pushes.socket.close()
        return False
    return True


def _say(line: bytes) -> None:
    try:
        sys.stdout.buffer.write(line + b"\n")
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # the session has ended
        posix._exit(0)
