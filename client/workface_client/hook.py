"""workface-hook: a host's JSON on stdin, the host's reply on stdout, and exit status 0 whatever happens."""

import posix
import sys
import time

from workface_client.places import Places
from workface_client.transport import MAX_REQUEST_BYTES, OK, Client

# The host orders parts by when their hooks finish.
STAGGER_SECONDS = 0.02
LATER_PARTS = {"--part=2": 1, "--part=3": 2, "--part=4": 3}


def main(root: str = "", local: str = "", *args: str) -> None:
    """Answer one hook. An installed hook passes the places and its arguments; the console script passes nothing."""
    try:
        if root:
            _serve(Places(root, local), args)
        else:
            _serve(Places.from_environment(), tuple(sys.argv[1:]))
    except BaseException as error:  # status 2 would erase the user's prompt, and 1 would alarm them
        _write(2, f"workface-hook: {error!r}\n".encode(errors="replace"))
    finally:
        posix._exit(0)  # tearing down the interpreter takes longer than the request did


def _serve(places: Places, args: tuple[str, ...]) -> None:
    client = Client(places)
    client.connect_early()
    payload = _read_payload()
    op = _op_for(args)
    status, reply = client.call(op, payload, args)
    place_in_line = sum(LATER_PARTS.get(arg, 0) for arg in args)
    if status != OK:
        from workface_client.recovery import last_resort

        _write(2, b"workface-hook: " + reply + b"\n")
        reply = b"" if place_in_line else last_resort(places, op, payload, reply.decode(errors="replace"))
    if reply and place_in_line:
        time.sleep(place_in_line * STAGGER_SECONDS)
    _write(1, reply)


def _op_for(args: tuple[str, ...]) -> str:
    if args == ("status",):
        return "status-line"
    return args[1] if args[:1] == ("--op",) else "hook"


def _read_payload() -> bytes:
    chunks = []
    while chunk := posix.read(0, 1 << 16):
        chunks.append(chunk)
    payload = b"".join(chunks)
    if len(payload) <= MAX_REQUEST_BYTES:
        return payload
    from workface_client.recovery import without_bulk

    return without_bulk(payload)


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[posix.write(descriptor, data) :]
