"""Watches the root. It only says what to look at: whether notes are fresh is decided by reading them."""

import logging
import math
import os
import time
import unicodedata
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from workface_client.places import SOCKET
from workfaced.notes.tranche import NOTES_NAME
from workfaced.tranche import folder, format_file
from workfaced.tranche.markers import MARKERS
from workfaced.tranche.root import CONFIG, Root, is_tranche_name

log = logging.getLogger(__name__)

# Long enough for a file that is written in place to be whole again.
_SETTLE_SECONDS = 0.005
_OVERDUE_SECONDS = 0.05
_BATCH = 4
_REMOVALS = [events.FileDeletedEvent, events.DirDeletedEvent, events.FileMovedEvent, events.DirMovedEvent]
# Without a filter, our own reads would come back as events.
_CHANGES = [
    *_REMOVALS,
    events.FileCreatedEvent,
    events.DirCreatedEvent,
    events.FileModifiedEvent,
    events.EventsLostEvent,
]
# What an event can be about, besides a name in the root.
_EVERYTHING = "/everything"
_ROOT_GONE = "/root-gone"
_SOCKET = "/socket"
_PACKAGE = "/package"


class Watcher(events.FileSystemEventHandler):
    """`on_any_event` and `_hear_of_missed_folder` run on watchdog's thread. All else belongs to the server's."""

    def __init__(self, root: Root, local: str, sign_of_package: str, wake: int) -> None:
        self._root = root
        self._wake = wake
        self._local = os.path.realpath(local)
        self._sign_of_package = os.path.join(
            os.path.realpath(os.path.dirname(sign_of_package)), Path(sign_of_package).name
        )
        self._was_package_removed = False
        self._has_missed_folder = False
        self._watched_path = ""
        self._watch: ObservedWatch | None = None
        self._watched_inode = 0
        self._heard: SimpleQueue[str] = SimpleQueue()
        self._due: dict[str, None] = {}
        self.due_at = math.inf
        self._is_news = False
        logging.getLogger("watchdog.observers.inotify").addFilter(self._hear_of_missed_folder)
        self._observer = Observer()
        self._observer.start()
        with suppress(OSError):
            root.make()
        self._schedule(self._local, recursive=False, wanted=_REMOVALS)
        self._schedule(os.path.dirname(self._sign_of_package), recursive=False, wanted=_REMOVALS)
        self.rearm_if_lost()
        self._is_news = False

    @property
    def is_watching(self) -> bool:
        return self._watch is not None and self._observer.is_alive() and not self._has_missed_folder

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for path in filter(None, (event.src_path, event.dest_path)):
            subject = self._subject(event, os.fsdecode(path))
            if subject:
                self._heard.put(subject)
                with suppress(BlockingIOError):
                    os.write(self._wake, b".")

    def collect(self) -> None:
        """Take in what watchdog's thread has heard."""
        while not self._heard.empty():
            subject = self._heard.get()
            if subject == _ROOT_GONE:
                self._watched_inode = 0
                self.rearm_if_lost()
            if subject == _PACKAGE:
                self._was_package_removed = True
            elif subject != _SOCKET:
                self._make_due(subject)

    def take_package_removal(self) -> bool:
        was_removed = self._was_package_removed
        self._was_package_removed = False
        return was_removed

    def rearm_if_lost(self) -> None:
        """Watch the root again if it is a new folder. Deleting it ends the watch without a word."""
        try:
            inode = os.stat(self._root.path).st_ino
        except OSError:
            inode = 0
        if inode == self._watched_inode:
            return
        if self._watch:
            with suppress(KeyError, OSError):
                self._observer.unschedule(self._watch)
        self._watched_inode = inode
        self._has_missed_folder = False
        self._watched_path = os.path.realpath(self._root.path)
        self._watch = self._schedule(self._watched_path, recursive=True, wanted=_CHANGES) if inode else None
        self._make_due(_EVERYTHING)

    def is_due(self, is_loop_idle: bool) -> bool:
        return time.monotonic() >= self.due_at + (0 if is_loop_idle else _OVERDUE_SECONDS)

    def take_due(self) -> tuple[list[str], bool]:
        """Return a few tranches to look at, so that requests get their turn; and whether panels should be redrawn."""
        names = [self._due.popitem()[0] for _ in range(min(_BATCH, len(self._due)))]
        self.due_at = time.monotonic() if self._due else math.inf
        is_news = self._is_news
        self._is_news = False
        return names, is_news

    def _hear_of_missed_folder(self, record: logging.LogRecord) -> bool:
        """At inotify's limit watchdog leaves a new folder unwatched, and tells only its logger."""
        if str(record.msg).startswith("Unable to"):
            self._has_missed_folder = True
        return True

    def _make_due(self, subject: str) -> None:
        names = [*self._all_names(), CONFIG] if subject == _EVERYTHING else [subject]
        for name in names:
            if name != MARKERS:
                self._due.pop(name, None)  # the newest goes last, and is taken first
                self._due[name] = None
        self._is_news = True
        self.due_at = min(self.due_at, time.monotonic() + _SETTLE_SECONDS)

    def _all_names(self) -> list[str]:
        with suppress(OSError):
            return self._root.names()
        return []

    def _subject(self, event: events.FileSystemEvent, path: str) -> str | None:
        if _below(self._local, path) in ("", SOCKET):
            return _SOCKET
        if _below(path, self._sign_of_package) in ("", Path(self._sign_of_package).name):
            return _PACKAGE
        if isinstance(event, events.EventsLostEvent):
            return _EVERYTHING
        inside = _below(self._watched_path, path)
        if inside is None:
            return None
        if not inside:
            return _ROOT_GONE if isinstance(event, events.DirDeletedEvent | events.DirMovedEvent) else None
        name, _, below = inside.partition("/")
        if name in (MARKERS, CONFIG):
            return None if below.startswith(".") else name
        is_news = below.lower() in ("", NOTES_NAME, format_file.NAME, folder.NAME) or below.endswith(".jsonl")
        return name if is_news and is_tranche_name(name) else None

    def _schedule(self, path: str, recursive: bool, wanted: list[type[events.FileSystemEvent]]) -> ObservedWatch | None:
        try:
            return self._observer.schedule(self, path, recursive=recursive, event_filter=wanted)
        except OSError as error:
            log.error("Cannot watch %s (%s). Notes are still read for every request.", path, error)
            return None


def _below(above: str, path: str) -> str | None:
    """Return the rest of a path that is in a folder. macOS reports the disk's spelling, which may not be ours."""
    depth = above.count("/") + 1
    parts = path.split("/")
    ours, theirs = (unicodedata.normalize("NFC", it).casefold() for it in (above, "/".join(parts[:depth])))
    return "/".join(parts[depth:]) if ours == theirs else None
