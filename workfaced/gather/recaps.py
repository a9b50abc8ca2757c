"""Makes the recap of a conversation for a hand-over, or takes the one that was made while the summary was written."""

import stat
import time
import zlib
from collections.abc import Iterable, Iterator
from functools import partial

from msgspec import structs

from workfaced.conversation.message import Message, Reading, Span
from workfaced.conversation.recap import WORK, Recap
from workfaced.conversation.recapping import recap
from workfaced.gather import spans
from workfaced.gather.conversations import resumed_by
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.looking import look
from workfaced.reality.disk import Disk, NoAnswer
from workfaced.session.effects import KeepRecap, ReadAhead
from workfaced.timeouts import RetryWhenReady

# One hand-over may also survey the branch, start the worker and read the start. All that must fit in two seconds.
_SECONDS = 0.9
_SECONDS_AHEAD = 1.3
_SECONDS_FOR_THE_START = 0.3
_LONGEST_WAIT_SECONDS = 1.9
_MOST_CHARACTERS_ON_THE_LOOP = 100_000
_FIRST_MESSAGES = 3


def read_ahead(gatherer: Gatherer, wanted: ReadAhead) -> KeepRecap:
    reading = Reading(
        host=wanted.host, transcript=wanted.transcript, seconds=_SECONDS_AHEAD, tip=wanted.tip, is_compacting=True
    )
    resumed = resumed_by(gatherer, wanted.session, wanted.host)
    return KeepRecap(wanted.transcript, _of_conversation(gatherer, reading, wanted.cwd, resumed))


def for_handover(gatherer: Gatherer, reading: Reading, cwd: str, resumed: Iterable[Span]) -> Recap:
    found = _made_ahead(gatherer, reading)
    return found or _of_conversation(gatherer, structs.replace(reading, seconds=_SECONDS), cwd, resumed)


def of_messages(gatherer: Gatherer, newest_first: Iterable[Message], reading: Reading | None, cwd: str) -> Recap:
    """Recap those messages. If they end early, the owner's first ones in `reading` are added all the same."""

    def on_text(characters: int) -> None:
        if characters > _MOST_CHARACTERS_ON_THE_LOOP:
            gatherer.services.timeouts.leave_loop()

    found = recap(newest_first, cwd, on_text)
    if not (found.stopped_at and reading):
        return found
    start = structs.replace(reading, only_start=True, tip=None, is_compacting=True, seconds=_SECONDS_FOR_THE_START)
    known = {it.position for it in found.exchanges}
    owners = [it for it in recap(gatherer.hosts.conversation(gatherer, start)).exchanges if it.kind == "owner"]
    first = [structs.replace(it, is_kept=False) for it in owners[-_FIRST_MESSAGES:] if it.position not in known]
    return structs.replace(found, exchanges=(*found.exchanges, *first))


def with_resumed(gatherer: Gatherer, found: Recap, resumed: Iterable[Span], deadline: float) -> Recap:
    """Add the owner's words from the earlier sessions that this one goes on from, for as long as there is time."""
    for span in resumed:
        reading = spans.reading_of(span, deadline - time.monotonic())
        if reading.seconds <= 0:
            break
        messages = spans.of_an_earlier_session(gatherer.hosts.conversation(gatherer, reading), span)
        said = (it for it in messages if it.kind in ("owner", "agent", "unread"))
        earlier = of_messages(gatherer, said, None if span.since else reading, span.cwd)
        words = (structs.replace(it, is_kept=False, is_resumed=True) for it in earlier.exchanges)
        as_read = structs.replace(span, stopped_at=earlier.stopped_at)
        found = structs.replace(found, exchanges=(*found.exchanges, *words), resumed=(*found.resumed, as_read))
    return found


def gone_files(gatherer: Gatherer, found: Recap, cwd: str | None) -> frozenset[str]:
    """Return the recap's paths that are no files now. Where the session's folder is missing, we cannot tell."""
    paths = tuple(it.path for it in found.files)
    if not (cwd and paths):
        return frozenset()
    return look(gatherer, ("gone", cwd, paths), partial(_gone, cwd, paths, gatherer.request.home))


def checksum_of(path: str) -> int:
    return zlib.crc32(path.encode(errors="replace"))


def _of_conversation(gatherer: Gatherer, reading: Reading, cwd: str, resumed: Iterable[Span]) -> Recap:
    deadline = time.monotonic() + reading.seconds
    found = of_messages(gatherer, gatherer.hosts.conversation(gatherer, reading), reading, cwd)
    return with_resumed(gatherer, found, resumed, deadline)


def _gone(cwd: str, paths: Iterable[str], home: str, disk: Disk) -> frozenset[str]:
    def is_gone(path: str) -> bool:
        try:
            return not stat.S_ISREG(disk.stat(home + path[1:] if path.startswith("~/") else path).st_mode)
        except (NoAnswer, PermissionError):
            return False
        except (OSError, ValueError):
            return True

    return frozenset(filter(is_gone, paths)) if disk.can_open(cwd) else frozenset()


def _made_ahead(gatherer: Gatherer, reading: Reading) -> Recap | None:
    """Return the recap that was read ahead, unless the agent has gone on since. It may wait for that."""
    started, found = gatherer.services.recaps.get(reading.transcript)
    until = started + _LONGEST_WAIT_SECONDS
    if started and not found and time.monotonic() < until and gatherer.services.timeouts.can_reschedule:
        raise RetryWhenReady(until, None)
    if not found:
        return None
    tail = list(_kept_tail(gatherer.hosts.conversation(gatherer, reading)))
    if not tail or next((it.position for it in tail if it.kind in WORK), "") != found.newest:
        return None
    # Only now has the host said which messages it keeps.
    kept = {it.position for it in tail if it.is_kept}
    exchanges = (structs.replace(it, is_kept=True) if it.position in kept else it for it in found.exchanges)
    return structs.replace(found, exchanges=tuple(exchanges))


def _kept_tail(newest_first: Iterable[Message]) -> Iterator[Message]:
    """Yield messages back to the agent's last work, and as far beyond that as the context holds them."""
    has_seen_work = False
    for message in newest_first:
        yield message
        has_seen_work |= message.kind in WORK
        if has_seen_work and not message.is_kept:
            return
