"""Answers one request without the daemon: envelope, newline and body on stdin; status, newline and reply on stdout.

With --worker it stays, and answers those that are too slow for the daemon's loop.
"""

import marshal
import os
import select
import sys
from contextlib import suppress

import msgspec
from msgspec import structs

from workface_client.places import ATTEMPTS, Places
from workface_client.transport import ERROR, OK, PROTOCOL
from workfaced import handler
from workfaced.commit import commit
from workfaced.daemon import builds, process
from workfaced.errors import Refusal
from workfaced.protocol import Envelope
from workfaced.services import Services
from workfaced.session.effects import FOLLOW_UPS, CheckBranches, pack

_ATTEMPTS_WORTH_TELLING = 3
_WORKER_IDLE_SECONDS = 120
# State is written before the client moves on if that takes no longer than this, and otherwise afterwards.
_QUICK_FLUSH_SECONDS = 0.1


def main() -> None:
    parser = process.argument_parser("workfaced.daemon.fallback", "Answers one request.")
    parser.add_argument("--worker", action="store_true")
    options = parser.parse_args()
    places = Places(options.root, options.local)
    other = None if options.worker else builds.other_python(places)
    if other:
        os.execv(other, [other, *sys.orig_argv[1:]])
    with suppress(OSError):  # notes can be delivered without it
        process.make_local_folder(places)
    process.start_logging(places)
    services = process.services_off_the_loop(places)
    if options.worker:
        _work(services)
    else:
        _stand_in(services)
    services.writes.flush(5)
    services.database.file.close()
    os._exit(0)  # a git that is still running ends with us


def _stand_in(services: Services) -> None:
    with suppress(OSError):
        if os.path.getsize(services.local / ATTEMPTS) >= _ATTEMPTS_WORTH_TELLING:
            services.daemon_warning = "The daemon does not start, so every hook is slower. Run `workface doctor`."
    frame, _, body = sys.stdin.buffer.read().partition(b"\n")
    reply = _answer(services, frame, body, is_last_attempt=True)
    with suppress(BrokenPipeError):  # the client has gone, so nothing was delivered
        sys.stdout.buffer.write(reply.status + b"\n" + reply.body)
        sys.stdout.buffer.flush()
        commit(services, reply.on_delivery)
    services.writes.flush(_QUICK_FLUSH_SECONDS)
    os.close(sys.stdout.fileno())  # which the client waits for
    for effect in reply.on_delivery:
        if isinstance(effect, CheckBranches):
            handler.handle(services, Envelope(PROTOCOL, "own", FOLLOW_UPS[CheckBranches]), msgspec.json.encode(effect))


def _work(services: Services) -> None:
    os.nice(5)  # hooks come first
    with suppress(EOFError, BrokenPipeError):  # the daemon has gone
        while select.select([sys.stdin], [], [], _WORKER_IDLE_SECONDS)[0]:
            frame, body = marshal.load(sys.stdin.buffer)
            reply = _answer(services, frame, body, is_last_attempt=False)
            services.writes.flush(_QUICK_FLUSH_SECONDS)
            marshal.dump((reply.status, reply.body, pack(reply.on_delivery), reply.announces_change), sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _answer(services: Services, frame: bytes, body: bytes, is_last_attempt: bool) -> handler.Reply:
    try:
        envelope = handler.open_envelope(frame)
    except Refusal as refusal:
        return handler.Reply(ERROR, str(refusal).encode())
    # The deadline was how long the client would wait for the daemon's loop. It is waiting for us.
    reply = handler.handle(services, structs.replace(envelope, deadline=None, is_last_attempt=is_last_attempt), body)
    return reply if reply.status == OK else structs.replace(reply, status=ERROR)


if __name__ == "__main__":
    main()
