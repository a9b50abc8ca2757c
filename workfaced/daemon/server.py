"""The socket loop. This thread owns all state, and sleeps until a request, a file or a signal wakes it."""

import gc
import itertools
import logging
import math
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import zmq
from msgspec import structs

from workface_client import __version__
from workface_client.places import SOCKET, Places
from workface_client.transport import (
    ERROR,
    MAX_REQUEST_BYTES,
    OK,
    PROTOCOL,
    PUSH,
    RETRY,
    WORKER_SECONDS,
    WORKING,
)
from workfaced import files, handler, macos
from workfaced.commit import commit
from workfaced.daemon import builds
from workfaced.daemon.watcher import Watcher
from workfaced.daemon.worker import Worker
from workfaced.errors import Refusal
from workfaced.handler import Reply
from workfaced.handover.templates import render
from workfaced.protocol import DaemonInfo, Envelope
from workfaced.reality.git_process import gitpython
from workfaced.services import Services
from workfaced.session.effects import FOLLOW_UPS
from workfaced.timeouts import RetryWhenReady, RunInWorker, Timeouts

log = logging.getLogger(__name__)

TIMEOUTS = Timeouts(lock_seconds=0.05, database_seconds=0.02, git_seconds=0.15, path_seconds=0.1)
# Plain numbers: pyzmq's own `send_multipart` spends more on combining its flags than on sending.
_MORE = int(zmq.DONTWAIT | zmq.SNDMORE)
_LAST = int(zmq.DONTWAIT)
_MOST_SUBSCRIBERS = 256
_REINSTALL_SECONDS = 5
# How often a client that is kept waiting hears that its request is still in hand.
_OURSELVES = b""
_HEARTBEAT_SECONDS = WORKER_SECONDS / 2


class Server:
    """Make it with the daemon's lock held, and the local folder as the working directory."""

    def __init__(self, places: Places, is_service: bool) -> None:
        self.wants_restart = False
        self._places = places
        self._is_service = is_service
        self._services = Services(places, TIMEOUTS, partial(builds.refuse_if_second_copy, places))
        self._subscribers: set[bytes] = set()
        self._worker = Worker(places)
        # Requests that wait off the loop: how to go on with each, at a time or when a future is done.
        self._parked: dict[Callable[[], None], tuple[float, Future[Any]]] = {}
        self._next_change: Future[None] = Future()
        self._own_requests = itertools.count()
        self._stop_reason = ""
        self._services.database.refresh()
        self._wake_reader, self._wake_writer = os.pipe()
        os.set_blocking(self._wake_writer, False)
        signal.set_wakeup_fd(self._wake_writer, warn_on_full_buffer=False)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)
        render("summarizer_owner")  # loads the wording now, as it was when this code was installed
        self._router = _bind()
        self._socket_inode = os.stat(SOCKET).st_ino
        self._sign_of_package = files.sign_of_package()
        self._watcher = Watcher(self._services.root, places.local, self._sign_of_package, self._wake_writer)
        # macOS loses events without a word, so there nobody may take silence to mean that nothing has changed.
        self._services.is_watching = lambda: self._watcher.is_watching and not macos.IS_HERE
        gc.freeze()
        threading.Thread(target=gitpython, name="import", daemon=True).start()

    def run(self) -> str:
        """Serve until there is a reason to stop, and return that."""
        poller = zmq.Poller()
        poller.register(self._router, zmq.POLLIN)
        poller.register(self._wake_reader, zmq.POLLIN)
        while not self._stop_reason:
            left = min([self._watcher.due_at, *(until for until, _ in self._parked.values())]) - time.monotonic()
            ready = dict(poller.poll(None if left == math.inf else math.ceil(max(left, 0) * 1000)))
            if self._wake_reader in ready:
                os.read(self._wake_reader, 1 << 16)
                self._watcher.collect()
                self._check_socket()
                self._check_package()
            if self._router in ready:
                self._receive(self._router.recv_multipart())
            for resume, (until, future) in list(self._parked.items()):
                if future.done() or time.monotonic() >= until:
                    del self._parked[resume]
                    resume()
            if self._watcher.is_due(is_loop_idle=not ready):
                self._process_file_changes()
        self._worker.end()
        self._services.writes.flush(1)
        self._services.database.file.close()
        self._router.close(linger=100)
        if self._has_socket():
            os.unlink(SOCKET)
        return self._stop_reason

    def _receive(self, frames: list[bytes]) -> None:
        client, *request = frames
        try:
            if len(request) != 2:
                raise Refusal("A request is two frames: the envelope and the body.")
            self._serve(client, handler.open_envelope(request[0]), request[1])
        except Refusal as refusal:
            self._send(client, b"", ERROR, str(refusal).encode(errors="replace"))

    def _serve(self, client: bytes, envelope: Envelope, body: bytes) -> None:
        try:
            reply = self._answer(client, envelope, body)
        except RetryWhenReady as wait:
            if wait.future:
                self._park(wait.until, wait.future, partial(self._serve, client, envelope, body))
            else:
                self._wait_for_another_client(client, envelope, body, wait.until)
        except RunInWorker:
            self._services.path_looker.forget(envelope.id)
            self._pass_to_worker(client, envelope, body)
        else:
            self._reply(client, envelope, reply)

    def _reply(self, client: bytes, envelope: Envelope, reply: Reply) -> None:
        """Send a reply, and then make the writes that it did not have to wait for."""
        is_sent = client == _OURSELVES or self._send(client, envelope.id.encode(), reply.status, reply.body)
        is_delivered = is_sent and not _has_expired(envelope)
        try:
            if is_delivered:
                commit(self._services, reply.on_delivery)
            self._services.writes.flush()
            if reply.announces_change:
                self._announce_change()
            self._watcher.rearm_if_lost()
            for effect in reply.on_delivery if is_delivered else ():
                if type(effect) in FOLLOW_UPS:
                    self._serve_ourselves(FOLLOW_UPS[type(effect)], effect)
        except Exception:
            log.exception("The work after a reply failed")

    def _wait_for_another_client(self, client: bytes, envelope: Envelope, body: bytes, until: float) -> None:
        if envelope.deadline:  # so this is its first wait
            self._announce_change()
        self._send_heartbeat(client, envelope)
        again = partial(self._serve, client, structs.replace(envelope, deadline=None), body)
        self._park(min(until, time.monotonic() + _HEARTBEAT_SECONDS), self._next_change, again)

    def _pass_to_worker(self, client: bytes, envelope: Envelope, body: bytes) -> None:
        self._services.writes.flush()
        # A client that names its build has a fallback of its own. It need not queue, and at its deadline it goes there.
        if envelope.build and (envelope.build != builds.RUNNING or self._worker.is_busy or _has_expired(envelope)):
            self._send(client, envelope.id.encode(), RETRY, b"The worker is busy.")
            return
        answer = self._worker.submit(msgspec.json.encode(envelope), body)
        self._await_worker(client, structs.replace(envelope, deadline=None), answer)

    def _await_worker(self, client: bytes, envelope: Envelope, answer: Future[Reply]) -> None:
        if answer.done():
            self._reply(client, envelope, answer.result())
            return
        self._send_heartbeat(client, envelope)
        self._park(time.monotonic() + _HEARTBEAT_SECONDS, answer, partial(self._await_worker, client, envelope, answer))

    def _send_heartbeat(self, client: bytes, envelope: Envelope) -> None:
        if envelope.build == builds.RUNNING:
            self._send(client, envelope.id.encode(), WORKING, b"")

    def _park(self, until: float, future: Future[Any], resume: Callable[[], None]) -> None:
        self._parked[resume] = until, future
        future.add_done_callback(lambda _: os.write(self._wake_writer, b"."))

    def _answer(self, client: bytes, envelope: Envelope, body: bytes) -> Reply:
        if envelope.op == "ping":
            info = DaemonInfo(os.getpid(), __version__, builds.RUNNING, self._is_service, self._watcher.is_watching)
            return Reply(OK, msgspec.json.encode(info))
        if _has_expired(envelope):
            return Reply(RETRY, b"The request has expired.")
        if envelope.build and envelope.build != builds.RUNNING:
            if builds.is_replaced_on_disk():
                self._stop_reason = "its code has been replaced"
                self.wants_restart = True
                return Reply(RETRY, b"The daemon is restarting.")
            if not builds.is_installation(self._places):
                return Reply(RETRY, b"The daemon is another copy of workfaced than its client.")
        if envelope.root and not self._serves(envelope.root):
            return Reply(RETRY, b"This daemon serves another root.")
        if envelope.op == "watch":
            if len(self._subscribers) >= _MOST_SUBSCRIBERS:
                self._announce_change()  # which is how we find those that have left
            self._subscribers.add(client)
            return Reply(OK, b"{}")
        return handler.handle(self._services, envelope, body)

    def _serves(self, root: str) -> bool:
        ours = self._places.root
        if root == ours or files.is_same_file(root, ours):
            return True
        return "\0" not in root and os.path.realpath(root) == os.path.realpath(ours)  # it may not exist yet

    def _process_file_changes(self) -> None:
        names, is_news = self._watcher.take_due()
        if is_news:
            self._announce_change()
        for name in names:
            self._serve_ourselves("changed", (name, is_news))

    def _serve_ourselves(self, op: str, body: object) -> None:
        self._serve(_OURSELVES, Envelope(PROTOCOL, f"own-{next(self._own_requests)}", op), msgspec.json.encode(body))

    def _announce_change(self) -> None:
        self._next_change.set_result(None)
        self._next_change = Future()
        self._subscribers = {client for client in self._subscribers if self._send(client, b"", PUSH, b"{}")}

    def _send(self, client: bytes, *frames: bytes) -> bool:
        """Send a message, and return whether it was taken."""
        try:
            for frame in (client, *frames[:-1]):
                self._router.send(frame, _MORE)
            self._router.send(frames[-1], _LAST)
        except zmq.ZMQError as error:
            return error.errno == zmq.EAGAIN and frames[1] == PUSH  # one that is not reading has pushes enough
        return True

    def _check_socket(self) -> None:
        if not self._has_socket():
            self._stop_reason = "its socket is gone"
            self.wants_restart = self._is_service

    def _check_package(self) -> None:
        """Leave once the package is gone. An upgrade removes it too, for a moment."""
        if self._watcher.take_package_removal():
            self._park(time.monotonic() + _REINSTALL_SECONDS, Future(), self._follow_package)

    def _follow_package(self) -> None:
        self.wants_restart = os.path.exists(self._sign_of_package)
        self._stop_reason = "its code has been replaced" if self.wants_restart else "its package has been removed"

    def _has_socket(self) -> bool:
        with suppress(OSError):
            return os.stat(Path(self._places.local, SOCKET)).st_ino == self._socket_inode
        return False

    def _on_signal(self, number: int, _frame: object) -> None:
        self._stop_reason = signal.Signals(number).name


def _bind() -> "zmq.Socket[bytes]":
    # libzmq's own bind would leave the mode to the umask. The name is relative because a socket's path is short.
    Path(SOCKET).unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(SOCKET)
    os.chmod(SOCKET, 0o600)
    listener.listen(256)
    listener.setblocking(False)
    router = zmq.Context().socket(zmq.ROUTER)
    router.setsockopt(zmq.ROUTER_MANDATORY, 1)
    # Twice the limit, so that a request which is only somewhat too large gets a message and not a closed connection.
    router.setsockopt(zmq.MAXMSGSIZE, 2 * MAX_REQUEST_BYTES)
    router.setsockopt(zmq.USE_FD, listener.detach())
    router.bind(f"ipc://{SOCKET}")
    return router


def _has_expired(envelope: Envelope) -> bool:
    return envelope.deadline is not None and time.time() > envelope.deadline
