"""Answers one request without the daemon: envelope, newline and body on stdin; status, newline and reply on stdout.

With --worker it stays, and answers those that are too slow for the daemon's loop.
"""

import marshal
import os
import select
import sys
from contextlib import suppress

from msgspec import structs

from workface_client.places import ATTEMPTS, Places
from workface_client.transport import ERROR, OK
from workfaced import handler
from workfaced.daemon import builds, process
from workfaced.errors import Refusal
from workfaced.session.context import Services

_ATTEMPTS_WORTH_TELLING = 3
_WORKER_IDLE_SECONDS = 120


def main() -> None:
    parser = process.argument_parser("workfaced.daemon.fallback", "Answers one request.")
    parser.add_argument("--worker", action="store_true")
    options = parser.parse_args()
    places = Places(options.root, options.local)
    if not options.worker and (other := builds.other_python(places)):
        os.execv(other, [other, *sys.orig_argv[1:]])
    with suppress(OSError):  # notes can be delivered without it
        process.make_local_folder(places)
    process.start_logging(places)
    services = process.services_off_the_loop(places)
    (_work if options.worker else _stand_in)(services)
    services.database.flush(5)
    services.database.close()
    os._exit(0)  # a git that is still running ends with us


def _stand_in(services: Services) -> None:
    with suppress(OSError):
        if os.path.getsize(services.local / ATTEMPTS) >= _ATTEMPTS_WORTH_TELLING:
            services.daemon_warning = "The daemon does not start, so every hook is slower. Run `workface doctor`."
    frame, _, body = sys.stdin.buffer.read().partition(b"\n")
    status, reply, _ = _answer(services, frame, body)
    sys.stdout.buffer.write(status + b"\n" + reply)
    sys.stdout.buffer.flush()
    os.close(sys.stdout.fileno())


def _work(services: Services) -> None:
    os.nice(5)  # hooks come first
    with suppress(EOFError, BrokenPipeError):  # the daemon has gone
        while select.select([sys.stdin], [], [], _WORKER_IDLE_SECONDS)[0]:
            marshal.dump(_answer(services, *marshal.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _answer(services: Services, frame: bytes, body: bytes) -> tuple[bytes, bytes, bool]:
    """The status, the reply, and whether panels should be redrawn."""
    try:
        # The deadline was how long the client would wait for the daemon. It is waiting for us.
        reply = handler.handle(services, structs.replace(handler.open_envelope(frame), deadline=None), body)
    except Refusal as refusal:
        reply = handler.Reply(ERROR, str(refusal).encode())
    if reply.context:
        reply.context.take_as_delivered()
    services.database.flush(0.1)  # before the client moves on if that is quick, and otherwise after
    return OK if reply.status == OK else ERROR, reply.body, bool(reply.context and reply.context.has_changed_state)


if __name__ == "__main__":
    main()
