"""The verbs that attach a session to a tranche, and detach it."""

from contextlib import suppress

from workfaced.errors import Refusal
from workfaced.handover.voice import say
from workfaced.notes.text import counted, stamp
from workfaced.operations.context import Context
from workfaced.operations.delivery import hand_over, keep_receipt
from workfaced.operations.workface import Workface
from workfaced.protocol import Command, Result
from workfaced.store.logged import Logged
from workfaced.store.tranche import Tranche
from workfaced.store.writer import AlreadyApplied


def start(context: Context, command: Command) -> Result:
    tranche = context.services.root.tranche(command.tranche or "")
    database = context.services.database
    tranche.folder.mkdir(parents=True, exist_ok=True)
    with suppress(AlreadyApplied), context.writer.locked(tranche):
        skeleton = say("skeleton", name=tranche.name, now=stamp(context.now)) + "\n"
        if tranche.exists() or not context.writer.replace(tranche, b"", skeleton.encode()):
            raise Refusal(f"The tranche '{tranche.name}' exists. {context.how_to_attach(tranche.name)} joins it.")
        # An earlier tranche of this name leaves its history and the owner's choices: the agent must not be able to
        # shed those by starting again. Only its log lines are not missed.
        database.later(Logged(database, tranche).erase)
    database.flush()
    if not context.session:
        return Result(f"Started {tranche.name} at {tranche.path}. In Claude Code: /workface attach {tranche.name}")
    return _join(context, tranche, "Started")


def attach(context: Context, command: Command) -> Result:
    return _join(context, context.choose(command.tranche), "Attached to")


def resume(context: Context, command: Command) -> Result:
    workface = Workface(context, context.choose(command.tranche))
    handover = hand_over(workface, "resume")
    keep_receipt(context, workface.tranche.key, "resume", handover)
    return Result(f"Handed over {_describe(workface)}.", handover=handover.text)


def detach(context: Context, _: Command) -> Result:
    if context.services.root.detach(_session(context)):
        return Result("Detached. The notes stay where they are.")
    return Result("This session was not attached.")


def _join(context: Context, tranche: Tranche, done: str) -> Result:
    workface = Workface(context, tranche)
    context.services.root.attach(_session(context), tranche)
    handover = hand_over(workface, "attach")
    keep_receipt(context, tranche.key, "attach", handover)
    return Result(f"{done} {_describe(workface)}.", handover=handover.text)


def _session(context: Context) -> str:
    if not context.session:
        raise Refusal("Name the session with --session ID, or give this command as /workface in Claude Code.")
    return context.session


def _describe(workface: Workface) -> str:
    path, home = workface.tranche.path, workface.context.home
    shown = f"~{path[len(home) :]}" if path.startswith(f"{home}/") else path
    return f"{workface.tranche.name}: {counted(workface.notes.line_count, 'line')} in {shown}"
