"""Tranches: beginning, joining and leaving them."""

import os
import re
import unicodedata
from contextlib import suppress
from itertools import count
from pathlib import Path

from workfaced.commands.verb import verb
from workfaced.errors import Refusal
from workfaced.files import mode_for_file_in
from workfaced.handover.templates import paragraphs, render
from workfaced.notes.text import counted, stamp
from workfaced.protocol import Command, Result
from workfaced.session import owner_notices, visits
from workfaced.session.context import WHAT_A_TRANCHE_IS, Context
from workfaced.session.delivery import hand_over, prepare
from workfaced.session.notices import Unattached
from workfaced.session.workface import Workface
from workfaced.store.local.log_backup import LogBackup
from workfaced.store.shared.notes_file import Tranche
from workfaced.store.shared.writer import AlreadyApplied


@verb("start [TRANCHE]", "Join", "tool", "hands over", "attaches")
def start(context: Context, command: Command) -> Result:
    """Begin a tranche (one long piece of work, with its notes) and attach. With no name it takes the branch's."""
    root, database = context.services.root, context.services.database
    tranche = root.tranche(_branch_name(context) if command.tranche is None else command.tranche)
    if not tranche.exists():
        tranche = _free_the_name(context, tranche)
    root.make_folder(tranche.folder)
    with suppress(AlreadyApplied), context.writer.locked(tranche):
        skeleton = render("skeleton", name=tranche.name, now=stamp(context.now)) + "\n"
        mode = mode_for_file_in(tranche.folder)
        if tranche.exists() or not context.writer.replace(tranche, b"", skeleton.encode(), mode):
            raise Refusal(f"The tranche '{tranche.name}' exists. {context.how_to_attach(tranche.name)} joins it.")
        # If the folder had only lost its notes, it is the same tranche: an agent must not shed the owner's choices by
        # deleting a file. Only its log lines are not missed.
        database.later(LogBackup(database, tranche).erase)
        Path(tranche.done_mark).unlink(missing_ok=True)
        workface = Workface(context, tranche)
        workface.take_as_written()
        database.later(workface.choices.mend_quietly)
    database.flush()
    if not context.session:
        return Result(f"Started {tranche.name} at {tranche.path}. In a session: {context.how_to_attach(tranche.name)}")
    joined = _join(context, tranche, "Started")
    return Result(joined.text, handover=paragraphs(joined.handover, render("started")))


@verb("attach [TRANCHE]", "Join", "tool", "hands over", "attaches")
def attach(context: Context, command: Command) -> Result:
    """Join a tranche, and be given its notes. With no name, the one that was last written from here."""
    _session(context)
    tranche = context.choose_here() if command.tranche is None else None
    return _join(context, tranche or context.choose(command.tranche), "Attached to")


@verb("resume [TRANCHE]", "Join", "tool", "hands over", "reads")
def resume(context: Context, command: Command) -> Result:
    """Be given the notes again. Through the tool, naming a tranche also attaches a session that has none."""
    workface = Workface.or_last_good(context, context.choose(command.tranche))
    if context.surface == "tool" and not (context.is_subagent or context.attached()):
        return _join(context, workface.tranche, "Attached to")
    is_own = not context.is_subagent and context.attached_quietly() in (None, workface.tranche)
    text = hand_over(workface, "resume") if is_own else prepare(workface, "reading").text
    return Result(f"Handed over {_describe(workface)}.", handover=text)


@verb("detach", "Join", "tool", "writes", "attaches")
def detach(context: Context, _: Command) -> Result:
    """Leave the tranche. The files stay."""
    context.services.records.put(session := _session(context), Unattached(is_by_choice=True, knows_of_start=True))
    visits.leave(context)
    if context.services.root.detach(session):
        return Result("Detached. The notes stay where they are.")
    return Result("This session was not attached.")


def _free_the_name(context: Context, earlier: Tranche) -> Tranche:
    """Part a name from the tranche that had it before, if its folder has gone, and return the tranche to be."""
    root = context.services.root
    moved = root.by_id(earlier.id)
    if not moved and (os.path.lexists(earlier.folder) or not root.identities.is_in_use(earlier.id)):
        return earlier
    context.services.timeouts.leave_loop()
    context.services.database.require()
    if moved:
        root.follow_move(earlier.id, earlier.name, moved.name, context.home)
        return root.tranche(earlier.name)

    # Its history may be all that is left of those notes, so it stays within reach under another name.
    names = (root.tranche(f"{earlier.name[:56]}-{number}") for number in count(1))
    spare = next(it for it in names if not os.path.lexists(it.folder) and not root.identities.is_in_use(it.id))
    with context.services.database.transaction():
        root.identities.assign(spare.name, earlier.id)
        root.identities.assign(earlier.name)
    context.remarks.append(
        f"The folder of an earlier {earlier.name} is gone. `workface undo --tranche {spare.name}` brings it back."
    )
    return root.tranche(earlier.name)


def _branch_name(context: Context) -> str:
    branch = unicodedata.normalize("NFKD", checkout.branch() if (checkout := context.checkout_at(context.cwd)) else "")
    if not (name := re.sub(r"[^A-Za-z0-9._]+", "-", re.sub("[\u0300-\u036f]", "", branch)).strip("-._")[:64]):
        raise Refusal(
            f"No branch here can name it. {context.spell('start NAME')} begins a tranche: {WHAT_A_TRANCHE_IS}."
        )
    return name


def _join(context: Context, tranche: Tranche, done: str) -> Result:
    workface = Workface.or_last_good(context, tranche)
    context.remarks += filter(None, [workface.trouble])
    text = hand_over(workface, "attach")  # first, since it may put the request aside to be run again
    if not context.is_agent:
        context.remarks += owner_notices.take(workface)
    context.services.root.attach(_session(context), tranche)
    if was_done := tranche.is_done():
        Path(tranche.done_mark).unlink()
    return Result(f"{done} {_describe(workface)}.{' It was finished, and is open again.' * was_done}", handover=text)


def _session(context: Context) -> str:
    if not context.session:
        raise Refusal("Name the session with --session ID, or give this command as /workface inside it.")
    return context.session


def _describe(workface: Workface) -> str:
    path, home = workface.tranche.path, workface.context.home
    shown = f"~{path[len(home) :]}" if path.startswith(f"{home}/") else path
    return f"{workface.tranche.name}: {counted(workface.notes.line_count, 'line')} in {shown}"
