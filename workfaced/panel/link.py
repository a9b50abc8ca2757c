"""The panel's talk with the daemon. It has a thread of its own, so that no key ever waits for a reply."""

import os
import select
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping

import msgspec
from msgspec import Struct

from workface_client.bridge import drain
from workface_client.places import Places
from workface_client.transport import OK, Client
from workface_client.zmtp import Dealer
from workfaced.view.panel import PanelContent, PanelRequest

_WAIT_SECONDS = 3
# No push tells of a commit, or of every change in a session's state.
_POLL_SECONDS = 3
_LONGEST_POLL_SECONDS = 60
# Where a content is costly, we ask so seldom that it takes no more than this share of the time.
_POLL_SHARE = 0.006


class Arrived(Struct, frozen=True):
    request: PanelRequest
    content: PanelContent


class Answered(Struct, frozen=True):
    """The reply to a verb, or why there is no content."""

    text: str
    is_refusal: bool
    command: Mapping[str, object] = {}


News = Arrived | Answered


class _Reply(Struct):
    text: str
    warnings: list[str]


class Link:
    """It asks for the first content at once, so that the daemon works while Textual is being imported."""

    def __init__(self, places: Places, request: PanelRequest) -> None:
        self._client = Client(places, _WAIT_SECONDS)
        self._request = request
        self._commands: deque[Mapping[str, object]] = deque()
        self._wake_reader, self._wake_writer = os.pipe()
        self._is_closing = False
        self._last: tuple[PanelRequest, bytes] | None = None
        self._listener: Callable[[News], object] | None = None
        self._can_post = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @property
    def request(self) -> PanelRequest:
        return self._request

    def listen(self, listener: Callable[[News], object]) -> None:
        """The listener is called on the link's thread."""
        self._listener = listener
        self._can_post.set()

    def ask_for(self, request: PanelRequest) -> None:
        if request != self._request:
            self._request = request
            self._wake()

    def run_verb(self, action: str, **fields: object) -> None:
        self._commands.append({"action": action, "actor": "owner", "cwd": self._request.cwd, **fields})
        self._wake()

    def close(self) -> None:
        """Return once all that the owner has done has been sent."""
        self._is_closing = True
        self._can_post.set()
        self._wake()
        self._thread.join()
        os.close(self._wake_reader)
        os.close(self._wake_writer)

    def _wake(self) -> None:
        os.write(self._wake_writer, b".")

    def _post(self, news: News) -> None:
        self._can_post.wait()
        if self._listener and not self._is_closing:
            self._listener(news)

    def _serve(self) -> None:
        pushes: Dealer | None = None
        while True:
            is_last_round = self._is_closing
            while self._commands:
                self._post(self._send(self._commands.popleft()))
            if is_last_round:
                break
            pushes = pushes or self._client.subscribe()
            started = time.monotonic()
            news = self._fetch()
            pause = min((time.monotonic() - started) / _POLL_SHARE, _LONGEST_POLL_SECONDS) if pushes else 0
            if news:
                self._post(news)
            pushes = self._wait(pushes, max(pause, _POLL_SECONDS))
        self._client.close()
        if pushes:
            pushes.socket.close()

    def _send(self, command: Mapping[str, object]) -> Answered:
        status, body = self._client.call("command", msgspec.json.encode(command))
        if status != OK:
            return Answered(body.decode(errors="replace"), is_refusal=True, command=command)
        reply = msgspec.json.decode(body, type=_Reply)
        return Answered(" ".join((reply.text, *reply.warnings)), is_refusal=False, command=command)

    def _fetch(self) -> News | None:
        """Return None if nothing has changed."""
        request = self._request
        status, body = self._client.call("panel", msgspec.json.encode(request))
        if (request, body) == self._last:
            return None
        self._last = (request, body)
        if status != OK:
            return Answered(body.decode(errors="replace"), is_refusal=True)
        try:
            return Arrived(request, msgspec.json.decode(body, type=PanelContent))
        except msgspec.DecodeError:
            return Answered("workface has been upgraded. Quit, and open the panel again.", is_refusal=True)

    def _wait(self, pushes: Dealer | None, seconds: float) -> Dealer | None:
        """Sleep until there is a reason to ask again. Return the connection for pushes, unless the daemon has gone."""
        ready, _, _ = select.select([self._wake_reader, *([pushes.fileno()] if pushes else [])], [], [], seconds)
        if self._wake_reader in ready:
            os.read(self._wake_reader, 1 << 16)
        has_gone = pushes and pushes.fileno() in ready and not drain(pushes)
        return None if has_gone else pushes
