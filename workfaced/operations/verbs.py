"""Every verb, declared once. The slash command, the agent's tool and the CLI all come through `run`."""

import difflib
from collections.abc import Callable
from typing import Literal

from msgspec import Struct, structs

from workfaced.errors import Refusal
from workfaced.notes.mark import defuse
from workfaced.operations import choosing, joining, keeping, looking, past, search
from workfaced.operations.context import Context
from workfaced.protocol import Command, Result
from workfaced.store.writer import AlreadyApplied


class Verb(Struct, frozen=True):
    run: Callable[[Context, Command], Result]
    # "agent" verbs are anyone's, "user" verbs are missing from the tool, and "owner" verbs must be typed by the owner.
    audience: Literal["agent", "user", "owner"]
    # The field that the words after the verb go to, and whether it may be left out.
    argument: str = ""
    is_optional: bool = False
    # Whether a repeated request would do something twice.
    writes: bool = False
    hands_over: bool = False


VERBS = {
    "start": Verb(joining.start, "agent", "tranche", hands_over=True),
    "attach": Verb(joining.attach, "agent", "tranche", hands_over=True),
    "resume": Verb(joining.resume, "agent", hands_over=True),
    "detach": Verb(joining.detach, "agent", writes=True),
    "log": Verb(keeping.log, "agent", "entry", writes=True),
    "set": Verb(keeping.set_section, "agent", "text", writes=True),
    "archive": Verb(keeping.archive, "agent", "summary", writes=True),
    "recover": Verb(keeping.recover, "agent", writes=True),
    "search": Verb(search.search, "agent", "query"),
    "history": Verb(past.history, "agent", "number", is_optional=True),
    "check": Verb(looking.check, "agent"),
    "list": Verb(looking.list_tranches, "agent"),
    "status": Verb(looking.status, "user"),
    "show": Verb(looking.show, "user"),
    "preview": Verb(looking.preview, "user"),
    "brief": Verb(past.brief, "user"),
    "receipts": Verb(past.receipts, "user", "number", is_optional=True),
    "undo": Verb(past.undo, "user", "number", is_optional=True, writes=True),
    "forget": Verb(past.forget, "user", writes=True),
    "omit": Verb(choosing.omit, "owner", "number", writes=True),
    "restore": Verb(choosing.restore, "owner", "number", is_optional=True, writes=True),
    "ask": Verb(choosing.ask, "owner", "number", writes=True),
    "note": Verb(choosing.note, "owner", "text", writes=True),
    "withdraw": Verb(choosing.withdraw, "owner", "number", writes=True),
}
AGENT_VERBS = [name for name, verb in VERBS.items() if verb.audience == "agent"]


def find(name: str, among: list[str]) -> Verb:
    if name not in among:
        near = [verb for verb in among if name and verb.startswith(name)] or difflib.get_close_matches(name, among)
        hint = f" Did you mean `{near[0]}`?" if near else ""
        raise Refusal(f"There is no verb {name[:40]!r} here.{hint} Verbs: {', '.join(among)}.")
    return VERBS[name]


def run(context: Context, command: Command) -> Result:
    """Raises Refusal with what to tell the caller."""
    verb = find(command.action, AGENT_VERBS if context.surface == "tool" else list(VERBS))
    if verb.audience == "owner" and context.actor != "owner":
        raise Refusal(
            f"`{command.action}` is the owner's to type, and here we cannot tell who typed it. "
            f"Run `workface {command.action}` in a terminal outside the agent's."
        )
    if verb.argument and not verb.is_optional and getattr(command, verb.argument) is None:
        raise Refusal(f"{context.spell(command.action)} needs its {verb.argument}.")
    try:
        result = once(context, lambda: verb.run(context, command)) if verb.writes else verb.run(context, command)
    except OSError as error:
        raise Refusal(f"{error.filename or context.services.root.path}: {error.strerror}.") from None
    # A preview is a hand-over, whose marks are real.
    if context.actor == "agent" and command.action not in ("preview", "receipts"):
        result = structs.replace(result, text=defuse(result.text))
    return structs.replace(result, warnings=context.warnings())


def once(context: Context, write: Callable[[], Result]) -> Result:
    """Runs `write`, unless this request has been applied before."""
    journal, request_id = context.services.journal, context.writer.request_id
    try:
        if journal.has_landed(request_id):
            raise AlreadyApplied
        result = write()
    except AlreadyApplied:
        return Result("Done: it had landed already.")
    if not journal.has_landed(request_id):
        journal.record(request_id)
    context.services.database.later(journal.prune)
    context.has_changed_state = True
    return result
