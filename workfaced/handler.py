"""Request in, reply out. The daemon calls this, and so does the fallback."""

import logging
import os
import time
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from workface_client.transport import ERROR, MAX_REQUEST_BYTES, OK, PROTOCOL, RETRY, TOO_LARGE
from workfaced import settings
from workfaced.commands import verb as verbs
from workfaced.errors import Refusal, Retry
from workfaced.handover.quotes import Utterance
from workfaced.hosts import HOSTS
from workfaced.protocol import Envelope, ShellCommand, encode
from workfaced.session.context import Context, RunningSession, Services
from workfaced.session.workface import take_note_of
from workfaced.store import migrations

log = logging.getLogger(__name__)


class Reply(Struct, frozen=True):
    status: bytes
    body: bytes
    # Present if the request got as far as its work. It holds what is left to do once the reply has gone.
    context: Context | None = None


def open_envelope(frame: bytes) -> Envelope:
    try:
        envelope = msgspec.json.decode(frame, type=Envelope)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refusal(f"Malformed envelope: {str(error)[:200]}") from None
    return envelope


def handle(services: Services, envelope: Envelope, body: bytes) -> Reply:
    """Raises only Reschedule, and only in the daemon."""
    context = None
    try:
        if envelope.v != PROTOCOL:
            raise Refusal(f"This daemon speaks protocol {PROTOCOL}, not {envelope.v}.")
        if len(body) > MAX_REQUEST_BYTES:
            raise Refusal(TOO_LARGE)
        _use_time_zone(envelope.env.get("TZ", ""))
        services.database.refresh()
        migrations.run_pending(services.database, services.root)
        context = new_context(services, envelope)
        services.config.remember()
        return Reply(OK, _dispatch(context, body), context)
    except Refusal as refusal:
        return Reply(ERROR, str(refusal).encode(errors="replace"), context)
    except Retry as retry:
        return Reply(RETRY, str(retry).encode(errors="replace"))
    except (msgspec.DecodeError, RecursionError) as error:
        log.warning("A malformed %.20r request was refused", envelope.op)
        return Reply(ERROR, f"Malformed request: {str(error)[:200]}".encode(errors="replace"))
    except Exception as error:
        log.exception("A %.20r request failed with %s", envelope.op, type(error).__name__)
        return Reply(ERROR, f"workfaced failed ({type(error).__name__}). Run `workface doctor`.".encode())


def new_context(services: Services, envelope: Envelope) -> Context:
    theme_keys = frozenset().union(*(host.theme_keys for host in HOSTS))
    config = services.config.read(theme_keys)
    context = Context(
        services=services, envelope=envelope, hosts=_AllHosts(), settings=config.settings, problems=config.problems
    )
    for host in [host for host in HOSTS if envelope.op in host.ops] or HOSTS:
        source, options = host.events().options(context)
        context.settings, problems = settings.overlay(context.settings, options, source, theme_keys)
        context.problems += problems
    return context


def _use_time_zone(zone: str) -> None:
    """The caller's, for stamps. With none it is the machine's as of now, which may have travelled."""
    os.putenv("TZ", zone) if zone.isprintable() and zone else os.unsetenv("TZ")
    time.tzset()


class _AllHosts:
    def running_sessions(self, context: Context) -> list[RunningSession]:
        return [session for host in HOSTS for session in host.events().running_sessions(context)]

    def conversation(self, context: Context, host: str, transcript: str) -> Iterator[Utterance]:
        try:
            for found in (found for found in HOSTS if found.name == host and transcript):
                yield from found.events().conversation(context, transcript)
        except Exception:  # a transcript is the host's own affair, and must never cost the notes
            log.warning("A transcript of %s could not be read", host)


def _dispatch(context: Context, body: bytes) -> bytes:
    op = context.envelope.op
    for host in HOSTS:
        if op in host.ops:
            return host.events().respond(context, body)
    if op == "command":
        command = msgspec.json.decode(body, type=ShellCommand)
        context.session, context.cwd, context.actor = command.session, command.cwd, command.actor
        context.is_subagent = command.subagent
        host = next((host for host in HOSTS if host.name == command.host), HOSTS[0])
        context.surface, context.host = "shell", host.events().abilities(context)
        return encode(verbs.run(context, command))
    if op == "changed":
        take_note_of(context, *msgspec.json.decode(body, type=tuple[str, bool]))
        return b"{}"
    raise Refusal(f"Unknown op {op[:40]!r}.")
