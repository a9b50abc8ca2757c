"""Gets a request answered: by the daemon if it answers in time, otherwise by the fallback."""

import posix
import time

from workface_client import build
from workface_client.places import SOCKET, SUSPECT, Places, variable
from workface_client.zmtp import Dealer, ProtocolError

PROTOCOL = 1
HOOK_WAIT_SECONDS = 0.25
FALLBACK_SECONDS = 20
# The most that a slow verb gets, whether the worker runs it or the fallback.
LONGEST_WORK_SECONDS = 120
_EARLY_SECONDS = 0.01
SUSPICION_SECONDS = 10
MAX_REQUEST_BYTES = 16 << 20
TOO_LARGE = "The request is over the limit of 16 MiB."

OK = b"ok"
ERROR = b"error"
RETRY = b"retry"
PUSH = b"push"
# Only for clients of the daemon's own build: the request is in hand, and more will follow within WORKER_SECONDS.
WORKING = b"working"
WORKER_SECONDS = 8

_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(32), 34, 92)}


def quote(text: str) -> str:
    """Return `text` as a JSON string. Importing json would double a hook's time."""
    return f'"{text.translate(_ESCAPES)}"'


def _variables_for(op: str) -> tuple[str, ...]:
    if op == "status-line":  # which runs most often, and is spared a module that it has no use for
        return ("HOME",)
    from workface_client.hosts import FORWARDED

    return FORWARDED


class Client:
    def __init__(
        self, places: Places, wait: float = HOOK_WAIT_SECONDS, fallback_wait: float = FALLBACK_SECONDS
    ) -> None:
        self.places = places
        self._wait = wait
        self._fallback_wait = fallback_wait
        self._build = build()
        self._held: Dealer | None = None

    def connect_early(self) -> None:
        """Begin the handshake, so that the daemon answers it while we are still putting the request together."""
        try:
            self._held = Dealer.open(self.places.local, SOCKET, time.time() + _EARLY_SECONDS)
        except OSError:
            return  # `call` finds out what is wrong

    def call(self, op: str, body: bytes, args: tuple[str, ...] = (), request_id: str = "") -> tuple[bytes, bytes]:
        """Return OK and the reply, or ERROR and a message."""
        if len(body) > MAX_REQUEST_BYTES:
            return ERROR, TOO_LARGE.encode()
        request_id = request_id or posix.urandom(12).hex()
        deadline = time.time() + self._wait
        envelope = self._envelope(op, args, request_id, deadline)
        status = RETRY
        has_timed_out = False
        if not self._is_suspect():
            try:
                status, reply = self._exchange(request_id, envelope, body, deadline)
                if status in (OK, ERROR):
                    return status, reply
            except OSError as error:
                status = b""
                has_timed_out = isinstance(error, TimeoutError)

        from workface_client import recovery

        if has_timed_out:
            recovery.suspect_daemon(self.places)
        if status != RETRY:  # so no daemon that we understand is there
            recovery.start_daemon(self.places)
        return recovery.run_fallback(self.places, op, envelope, body, self._fallback_wait)

    def ask_daemon(self, op: str, body: bytes = b"{}") -> tuple[bytes, bytes]:
        """Return the daemon's own answer, with no fallback. Raises OSError if there is none."""
        request_id = posix.urandom(12).hex()
        deadline = time.time() + self._wait
        return self._exchange(request_id, self._envelope(op, (), request_id, deadline), body, deadline)

    def subscribe(self) -> Dealer | None:
        """Return a connection of its own, on which the daemon pushes a message for every change, or None."""
        subscriber = Client(self.places, self._wait)
        if self._is_suspect():
            return None
        try:
            status, _ = subscriber.ask_daemon("watch")
        except OSError:
            return None
        if status != OK:
            subscriber.close()
        return subscriber._held

    def close(self) -> None:
        if self._held:
            self._held.socket.close()
        self._held = None

    def _exchange(self, request_id: str, envelope: bytes, body: bytes, deadline: float) -> tuple[bytes, bytes]:
        was_held = self._held is not None
        try:
            self._held = self._held or Dealer.open(self.places.local, SOCKET, deadline)
            self._held.send(envelope, body, deadline)
            frames = self._held.receive(deadline)
            while frames[1:2] == [WORKING]:
                frames = self._held.receive(time.time() + WORKER_SECONDS)
            if len(frames) != 3 or frames[0] != request_id.encode():
                raise ProtocolError("not a reply to this request")
        except OSError as error:
            self.close()
            if was_held and isinstance(error, ConnectionError):  # the daemon has restarted since we last asked
                return self._exchange(request_id, envelope, body, deadline)
            raise
        return frames[1], frames[2]

    def _envelope(self, op: str, args: tuple[str, ...], request_id: str, deadline: float) -> bytes:
        names = [name for name in _variables_for(op) if name.encode() in posix.environ]
        env = ",".join(f'"{name}":{quote(variable(name))}' for name in names)
        return (
            f'{{"v":{PROTOCOL},"id":{quote(request_id)},"op":"{op}","args":[{",".join(map(quote, args))}],'
            f'"deadline":{deadline},"parent":{posix.getppid()},'
            f'"build":"{self._build}","root":{quote(self.places.root)},"env":{{{env}}}}}'
        ).encode(errors="replace")

    def _is_suspect(self) -> bool:
        try:
            return abs(time.time() - posix.stat(f"{self.places.local}/{SUSPECT}").st_mtime) < SUSPICION_SECONDS
        except OSError:
            return False
