"""Request in, reply out. The daemon calls this, and so does the fallback."""

import logging
import math
from functools import partial

import msgspec
from msgspec import Struct

from workface_client.transport import ERROR, MAX_REQUEST_BYTES, OK, PROTOCOL, RETRY, TOO_LARGE
from workfaced import settings
from workfaced.errors import Refusal, Retry
from workfaced.files import read_or_empty
from workfaced.hosts.claude_code import config, hooks, mod
from workfaced.hosts.claude_code.plugin import Installation
from workfaced.operations import verbs
from workfaced.operations.context import Context, Services
from workfaced.protocol import Envelope, ShellCommand
from workfaced.store.writer import Writer

log = logging.getLogger(__name__)


class Reply(Struct, frozen=True):
    status: bytes
    body: bytes
    # Present if the request got as far as an operation. It holds what is left to do once the reply has gone.
    context: Context | None = None


def open_envelope(frame: bytes) -> Envelope:
    try:
        envelope = msgspec.json.decode(frame, type=Envelope)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refusal(f"Malformed envelope: {str(error)[:200]}") from None
    return envelope


def handle(services: Services, envelope: Envelope, body: bytes) -> Reply:
    """Never raises."""
    context = None
    try:
        if envelope.v != PROTOCOL:
            raise Refusal(f"This daemon speaks protocol {PROTOCOL}, not {envelope.v}.")
        if len(body) > MAX_REQUEST_BYTES:
            raise Refusal(TOO_LARGE)
        services.database.refresh()
        context = new_context(services, envelope)
        return Reply(OK, _dispatch(context, envelope, body), context)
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
    home = envelope.env.get("HOME") or services.places.home()
    host = config.config_dir(envelope.env, home)
    try:
        from_file, problems = settings.from_toml(read_or_empty(services.root.config), str(services.root.config))
    except OSError as error:
        from_file, problems = settings.Settings(), (f"{services.root.config} is ignored: {error.strerror}.",)
    chosen, more_problems = settings.overlay(from_file, config.plugin_options(host), "/config")
    return Context(
        services=services,
        writer=Writer(services.journal, services.patience, envelope.id, envelope.deadline or math.inf),
        settings=chosen,
        problems=problems + more_problems,
        home=home,
        running_sessions=partial(config.running_sessions, host),
    )


def _dispatch(context: Context, envelope: Envelope, body: bytes) -> bytes:
    match envelope.op:
        case "hook":
            return hooks.respond(context, envelope, body)
        case "status-line":
            return hooks.status_line(context, body)
        case "mod":
            return mod.respond(context, body)
        case "command":
            command = msgspec.json.decode(body, type=ShellCommand)
            context.session, context.cwd, context.actor = command.session, command.cwd, command.actor
            installed = Installation.read(context.services.places.local)
            context.surface, context.route = "shell", installed.route if installed else "hooks"
            return msgspec.json.encode(verbs.run(context, command))
    raise Refusal(f"Unknown op {envelope.op[:40]!r}.")
