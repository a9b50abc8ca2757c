"""A DEALER socket speaking ZMTP 3.0 with the NULL mechanism. Importing pyzmq would make a hook seven times slower."""

import _socket
import posix
import time

GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x00" + b"NULL".ljust(52, b"\0")
READY = b"\x05READY\x0bSocket-Type\0\0\0\x06DEALER"
# A frame's flags.
MORE = 1
LONG = 2
COMMAND = 4
MAX_MESSAGE_BYTES = 64 << 20
MAX_PATH_BYTES = 103  # macOS's limit; Linux allows 107
_LAST_LOOK_SECONDS = 0.001


class ProtocolError(OSError):
    """What answered is not our daemon."""


def frame(body: bytes, flags: int) -> bytes:
    if len(body) < 256:
        return bytes((flags, len(body))) + body
    return bytes((flags | LONG,)) + len(body).to_bytes(8) + body


def connect(sock: _socket.socket, folder: str, name: str) -> None:
    path = f"{folder}/{name}"
    if len(path.encode(errors="surrogateescape")) <= MAX_PATH_BYTES:
        sock.connect(path)
        return
    here = posix.open(".", posix.O_RDONLY)
    try:
        posix.chdir(folder)
        sock.connect(name)
    finally:
        posix.fchdir(here)
        posix.close(here)


class Dealer:
    """Methods raise TimeoutError at `deadline` (by time.time), and OSError if the peer is gone or talks nonsense."""

    def __init__(self, sock: _socket.socket) -> None:
        self.socket = sock
        self._unread = bytearray()
        self._has_shaken_hands = False

    @classmethod
    def open(cls, folder: str, name: str, deadline: float) -> "Dealer":
        """Connect and greet the peer. Its answer is read only at the first `send`, so that we need not wait for it."""
        dealer = cls(_socket.socket(_socket.AF_UNIX))
        try:
            dealer._set_deadline(deadline)
            connect(dealer.socket, folder, name)
            dealer.socket.sendall(GREETING)
        except OSError:
            dealer.socket.close()
            raise
        return dealer

    def send(self, envelope: bytes, body: bytes, deadline: float) -> None:
        message = frame(envelope, MORE) + frame(body, 0)
        if not self._has_shaken_hands:
            # libzmq closes the connection if our READY arrives before it has sent its own.
            self.await_ready(deadline)
            message = frame(READY, COMMAND) + message  # in one write, which spares the daemon a wake-up
        self._set_deadline(deadline)
        self.socket.sendall(message)

    def await_ready(self, deadline: float) -> None:
        greeting = self._read(len(GREETING), deadline)
        if greeting[0] != 0xFF or greeting[10] < 3 or greeting[12:32] != GREETING[12:32]:
            raise ProtocolError("not a ZMTP 3 greeting")
        flags, body = self._read_frame(MAX_MESSAGE_BYTES, deadline)
        if not flags & COMMAND or not body.startswith(b"\x05READY"):
            raise ProtocolError("no READY command")
        self._has_shaken_hands = True

    def receive(self, deadline: float) -> list[bytes]:
        frames = []
        room = MAX_MESSAGE_BYTES
        while True:
            flags, body = self._read_frame(room, deadline)
            if flags & COMMAND:
                continue
            frames.append(body)
            room -= len(body)
            if not flags & MORE:
                return frames

    def fileno(self) -> int:
        return self.socket.fileno()

    def has_unread(self) -> bool:
        return bool(self._unread)

    def _read_frame(self, room: int, deadline: float) -> tuple[int, bytes]:
        flags = self._read(1, deadline)[0]
        if flags > MORE | LONG | COMMAND:
            raise ProtocolError("unknown frame flags")
        size = int.from_bytes(self._read(8 if flags & LONG else 1, deadline))
        if size > room:
            raise ProtocolError("oversized message")
        return flags, self._read(size, deadline)

    def _read(self, size: int, deadline: float) -> bytes:
        while len(self._unread) < size:
            # However late we are, take what has come: the daemon counts a reply that it sent in time as delivered.
            self.socket.settimeout(max(deadline - time.time(), _LAST_LOOK_SECONDS))
            chunk = self.socket.recv(1 << 16)
            if not chunk:
                raise ConnectionResetError("the peer closed the connection")
            self._unread += chunk
        data = bytes(self._unread[:size])
        del self._unread[:size]
        return data

    def _set_deadline(self, deadline: float) -> None:
        """Make the socket's next call give up at the deadline."""
        left = deadline - time.time()
        if left <= 0:
            raise TimeoutError("timed out")
        self.socket.settimeout(left)
