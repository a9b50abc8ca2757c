"""Answers one request without the daemon: envelope, newline and body on stdin; status, newline and reply on stdout."""

import os
import sys
from contextlib import suppress

from msgspec import structs

from workface_client.places import ATTEMPTS, Places
from workface_client.transport import ERROR, OK
from workfaced import handler
from workfaced.daemon import process
from workfaced.errors import Refusal
from workfaced.operations.context import Services
from workfaced.store.writer import Patience

_WAIT_SECONDS = 2
_ATTEMPTS_WORTH_TELLING = 3


def main() -> None:
    options = process.argument_parser("workfaced.daemon.fallback", "Answers one request.").parse_args()
    places = Places(options.root, options.local)
    with suppress(OSError):  # notes can be delivered without it
        process.make_local_folder(places)
    process.start_logging(places)
    services = Services(places, Patience(_WAIT_SECONDS, _WAIT_SECONDS / 2, _WAIT_SECONDS, lambda: _end_frozen(places)))
    with suppress(OSError):
        if os.path.getsize(f"{places.local}/{ATTEMPTS}") >= _ATTEMPTS_WORTH_TELLING:
            services.ailment = "The daemon does not start, so every hook is slower. Run `workface doctor`."
    frame, _, body = sys.stdin.buffer.read().partition(b"\n")
    try:
        # The deadline was how long the client would wait for the daemon. It is waiting for us.
        reply = handler.handle(services, structs.replace(handler.open_envelope(frame), deadline=None), body)
    except Refusal as refusal:
        reply = handler.Reply(ERROR, str(refusal).encode())
    sys.stdout.buffer.write((OK if reply.status == OK else ERROR) + b"\n" + reply.body)
    sys.stdout.buffer.flush()
    if reply.context:
        reply.context.take_as_delivered()
    # State is written before the client moves on if that is quick, and otherwise after.
    services.database.flush(0.1)
    os.close(sys.stdout.fileno())
    services.database.flush(5)
    services.database.close()
    os._exit(0)  # a git that is still running ends with us


def _end_frozen(places: Places) -> None:
    from workfaced.daemon import control

    control.end_if_frozen(places, patience=1)


if __name__ == "__main__":
    main()
