"""A stdio MCP server that only forwards: the daemon answers each message. Hosts start one for every thread."""

import posix
import sys

from workface_client.places import Places
from workface_client.transport import OK, Client

# The host is waiting for a tool, and not for a hook.
WAIT_SECONDS = 1


def main(root: str, local: str, op: str) -> None:
    client = Client(Places(root, local), WAIT_SECONDS)
    for line in filter(bytes.strip, sys.stdin.buffer):
        status, reply = client.call(op, line, _working_folder())
        if status != OK:
            reply = _error(line, reply)
        if reply:
            sys.stdout.buffer.write(reply + b"\n")
            sys.stdout.buffer.flush()


def _working_folder() -> tuple[str, ...]:
    try:
        return (posix.getcwd(),)
    except OSError:  # it has been deleted, as a merged worktree is
        return ()


def _error(request: bytes, reason: bytes) -> bytes:
    import json

    try:
        answer = {
            "id": json.loads(request)["id"],
            "error": {"code": -32603, "message": reason.decode(errors="replace")},
        }
    except KeyError:  # a notification
        return b""
    except TypeError:
        answer = {"id": None, "error": {"code": -32600, "message": "That is no JSON-RPC request."}}
    except (ValueError, RecursionError):
        answer = {"id": None, "error": {"code": -32700, "message": "That is not JSON."}}
    return json.dumps({"jsonrpc": "2.0", **answer}).encode()
