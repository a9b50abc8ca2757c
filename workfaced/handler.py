"""Request in, reply out. The daemon, its worker and the fallback all call `handle`."""

import heapq
import logging
import os
import time
from collections.abc import Iterator
from functools import cache, partial

import msgspec
from msgspec import Struct

from workface_client.transport import ERROR, MAX_REQUEST_BYTES, OK, PROTOCOL, RETRY, TOO_LARGE
from workfaced.conversation.message import Message, Reading
from workfaced.conversation.past import PastSession, Within
from workfaced.errors import Refusal, Retry
from workfaced.gather import ended_branches, recaps
from workfaced.gather.changes import notice_change
from workfaced.gather.gatherer import Gatherer, Request
from workfaced.hosts import HOSTS, probe, shell, terminal_panel
from workfaced.hosts.base import Host, Routes
from workfaced.hosts.transcripts.budget import OutOfTime
from workfaced.pipeline import Pipeline
from workfaced.protocol import Envelope
from workfaced.services import Services
from workfaced.session.caller import Caller
from workfaced.session.effects import CheckBranches, Effect, ReadAhead
from workfaced.session.outcome import Outcome
from workfaced.tranche import migrations
from workfaced.view.overview import SessionSummary, Status

log = logging.getLogger(__name__)


class Reply(Struct, frozen=True):
    status: bytes
    body: bytes
    # Whoever sends the reply commits these, and only if it was sent.
    on_delivery: tuple[Effect, ...] = ()
    announces_change: bool = False


def open_envelope(frame: bytes) -> Envelope:
    try:
        return msgspec.json.decode(frame, type=Envelope)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refusal(f"Malformed envelope: {str(error)[:200]}") from None


def handle(services: Services, envelope: Envelope, body: bytes) -> Reply:
    """Answer a request. It raises only Reschedule, and only on the daemon's loop."""
    try:
        reply = _answer(services, envelope, body)
    except Refusal as refusal:
        reply = _failure(ERROR, str(refusal))
    except Retry as retry:
        reply = _failure(RETRY, str(retry))
    except (msgspec.DecodeError, RecursionError) as error:
        log.warning("A malformed %.20r request was refused", envelope.op)
        reply = _failure(ERROR, f"Malformed request: {str(error)[:200]}")
    except Exception as error:
        log.exception("A %.20r request failed with %s", envelope.op, type(error).__name__)
        reply = _failure(ERROR, f"workfaced failed ({type(error).__name__}). Run `workface doctor`.")
    _tidy_up(services, envelope)
    return reply


def new_pipeline(services: Services, envelope: Envelope) -> Pipeline:
    """Bring state.db up to date, and read the settings."""
    _use_time_zone(envelope.env.get("TZ", ""))
    services.database.refresh()
    migrations.run_pending(services.database, services.root)
    services.writes.flush()
    services.root.identities.take_new_ids()
    services.timeouts.begin_request()

    home = envelope.env.get("HOME") or services.places.home()
    config = services.config.read()
    # A request from a shell may be about a session of any host.
    for host in [host for host in HOSTS if envelope.op in host.ops] or HOSTS:
        config = _routes(host).configure(config, envelope.env, home)
    request = Request(
        id=envelope.id,
        now=time.time(),
        deadline=envelope.deadline,
        is_last_attempt=envelope.is_last_attempt,
        args=envelope.args,
        env=envelope.env,
        parent_pid=envelope.parent,
        home=home,
        settings=config.settings,
        setting_problems=config.problems,
    )
    return Pipeline(services, _AllHosts(), request)


def _answer(services: Services, envelope: Envelope, body: bytes) -> Reply:
    if envelope.v != PROTOCOL:
        raise Refusal(f"This daemon speaks protocol {PROTOCOL}, not {envelope.v}.")
    if len(body) > MAX_REQUEST_BYTES:
        raise Refusal(TOO_LARGE)
    if probe.leave_mark(envelope, services.local):
        return Reply(OK, b"{}")
    pipeline = new_pipeline(services, envelope)
    try:
        reply = Reply(OK, _dispatch(pipeline, envelope.op, body))
    except Refusal as refusal:
        reply = _failure(ERROR, str(refusal))
    pipeline.finish()
    return Reply(reply.status, reply.body, tuple(pipeline.on_delivery), pipeline.announces_change)


def _dispatch(pipeline: Pipeline, op: str, body: bytes) -> bytes:
    for host in HOSTS:
        if op in host.ops:
            return _routes(host).respond(pipeline, op, body)
    if op == "command":
        return shell.respond(pipeline, body)
    if op == "panel":
        return terminal_panel.respond(pipeline, body)
    if op == "changed":
        name, is_news = msgspec.json.decode(body, type=tuple[str, bool])
        notice_change(pipeline.gatherer(Caller(host=shell.NO_HOST)), name, is_news)
        return b"{}"
    if op == "read-ahead":
        wanted = msgspec.json.decode(body, type=ReadAhead)
        pipeline.on_delivery.append(recaps.read_ahead(pipeline.gatherer(Caller(host=shell.NO_HOST)), wanted))
        pipeline.announces_change = True  # a hand-over may be waiting for it
        return b"{}"
    if op == "check-branches":
        cwd = msgspec.json.decode(body, type=CheckBranches).cwd
        pipeline.accept(Outcome(write_now=ended_branches.find(pipeline.gatherer(Caller(host=shell.NO_HOST, cwd=cwd)))))
        return b"{}"
    raise Refusal(f"Unknown op {op[:40]!r}.")


@cache
def _routes(host: Host) -> Routes:
    return host.routes()


def _failure(status: bytes, message: str) -> Reply:
    return Reply(status, message.encode(errors="replace"))


def _tidy_up(services: Services, envelope: Envelope) -> None:
    services.path_looker.forget(envelope.id)
    services.config.save_last_good()
    services.applied_requests.prune()
    database = services.database
    if database.bad_rows:
        services.writes.add(partial(database.set_aside, list(database.bad_rows)))
        for notice in database.bad_row_notices():
            database.notices.report(notice)
        database.bad_rows.clear()


def _use_time_zone(zone: str) -> None:
    """Make stamps in the caller's zone. With none it is the machine's as of now, which may have travelled."""
    if zone and zone.isprintable():
        os.putenv("TZ", zone)
    else:
        os.unsetenv("TZ")


class _AllHosts:
    def running_sessions(self, gatherer: Gatherer) -> list[SessionSummary]:
        return [session for host in HOSTS for session in _routes(host).running_sessions(gatherer)]

    def status_of(self, gatherer: Gatherer, host: str, session: str, pid: int) -> Status:
        found = next((it for it in HOSTS if it.name == host), None)
        return _routes(found).status_of(gatherer, session, pid) if found else "unknown"

    def is_shared_server(self, host: str, pid: int) -> bool:
        return any(_routes(it).is_shared_server(pid) for it in HOSTS if it.name == host)

    def find_transcript(self, request: Request, session: str) -> Reading | None:
        readings = (Reading(host=it.name, transcript=_routes(it).find_transcript(request, session)) for it in HOSTS)
        return next((reading for reading in readings if reading.transcript), None)

    def past_sessions(self, gatherer: Gatherer, host: str | None, within: Within) -> Iterator[PastSession]:
        found = (_routes(it).past_sessions(gatherer, within) for it in HOSTS if host in (None, it.name))
        return heapq.merge(*found, key=lambda it: -it.time)

    def conversation(self, gatherer: Gatherer, reading: Reading) -> Iterator[Message]:
        """Yield a host's messages, and then one of the kind "unread" if its reader could not get to their start."""
        host = next((it for it in HOSTS if it.name == reading.host), None)
        try:
            if not (host and reading.transcript):
                raise FileNotFoundError
            yield from _routes(host).conversation(gatherer, reading)
        except OutOfTime:
            yield Message("unread", "there was no time for the rest", 0)
        except FileNotFoundError:
            yield Message("unread", "the host has deleted its transcript, or kept none", 0)
        except OSError as error:
            yield Message("unread", f"its transcript cannot be read ({error.strerror})", 0)
        except Exception:  # a transcript is the host's own affair, and must never cost the notes
            log.warning("A transcript of %s could not be read", reading.host)
            yield Message("unread", "its transcript cannot be read", 0)
