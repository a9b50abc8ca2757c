"""Beginning, joining and leaving a tranche."""

import os
import re
import unicodedata
from itertools import chain, count
from typing import Annotated

from msgspec import structs

from workfaced.commands import choosing
from workfaced.commands.arguments import FileOption, Word
from workfaced.commands.call import Call, TrancheName
from workfaced.commands.first_notes import FirstNotes, first_notes
from workfaced.commands.verb import Result, verb
from workfaced.data.session_state import Unattached
from workfaced.errors import Refusal
from workfaced.gather import locations
from workfaced.gather.facts import facts_about
from workfaced.gather.handover import with_earlier_session, with_handover_facts
from workfaced.gather.owner_notices import pending_notices
from workfaced.handover.compose import Occasion
from workfaced.notes.text import counted
from workfaced.notes.tranche import Tranche
from workfaced.session import joining
from workfaced.session.effects import Detach, EndAttachment, EraseLogBackup, SetFlag, save_session
from workfaced.session.facts import Facts, NotesSnapshot
from workfaced.session.outcome import Outcome
from workfaced.tranche import notes_file
from workfaced.tranche.folder import new_id
from workfaced.tranche.root import is_tranche_name

_LONGEST_NAME = 64


@verb("start", "Join", "tool", writes=True, hands_over=True, changes_marker=True, example="orders --from HANDOFF.md")
def start(
    call: Call,
    tranche: Annotated[str | None, Word("The new tranche's name")] = None,
    source: Annotated[str | None, FileOption("Begin with a copy of this file", is_stored=False, flag="from")] = None,
) -> Result:
    """Begin a tranche and attach. With no name, begin or join the branch's."""
    existing = _of_this_branch(call) if tranche is None and source is None and not call.claim.has_landed else None
    if existing and call.caller.session:
        return _join(call, existing)
    if existing:
        return Result(
            f"This branch has the tranche {existing.name}. In a session: {call.caller.format_attach(existing.name)}"
        )
    new = call.services.root.tranche(_name_from_branch(call) if tranche is None else tranche)
    if not call.claim.has_landed:
        new = _create(call, new, first_notes(call, new, source))
    if not call.caller.session:
        return Result(f"Started {new.name} at {new.path}. In a session: {call.caller.format_attach(new.name)}")
    is_from_template = source is None and bool(call.gatherer.request.settings.template.strip())
    return _join(call, new, is_new=True, is_from_template=is_from_template)


@verb("attach", "Join", "tool", hands_over=True, changes_marker=True, example="orders --session ID")
def attach(call: Call, tranche: TrancheName = None) -> Result:
    """Join a tranche, and get its notes. With no name, this branch's."""
    _require_session(call)
    here = choosing.by_folder(call.gatherer) if tranche is None else None
    if here and here.origin:
        call.warnings.append(f"These notes are {here.origin}.")
    return _join(call, here.tranche if here else call.choose())


@verb("resume", "Join", "tool", only_reads=True, hands_over=True)
def resume(call: Call, tranche: TrancheName = None) -> Result:
    """Hand over the notes, or else where the last session stopped. With the tool, a name attaches."""
    if call.has_no_tranche or call.is_in_a_folder_with_no_tranche:
        facts = with_earlier_session(call.gatherer, facts_about(call.gatherer, None))
        if facts and not call.can_hand_over:
            raise Refusal("That cannot reach the agent just now. Ask it to call `resume` itself.")
        if facts:
            return Result(
                "Handed over where the last session on this branch stopped.",
                outcome=joining.resume_earlier_session(facts),
            )
        raise Refusal(f"No earlier session on this branch is open to you. {choosing.none_chosen(call.gatherer)}")
    chosen = call.choose()
    caller = call.caller
    if caller.surface == "tool" and not caller.is_subagent and not call.gatherer.attached():
        return _join(call, chosen)
    attached = call.gatherer.attached_quietly()
    snapshot = call.gatherer.reader.snapshot_or_last_good(chosen)
    if caller.is_subagent or (attached and attached.id != chosen.id):
        outcome = joining.read(_facts(call, snapshot, "reading"), snapshot)
    else:
        outcome = joining.resume(_facts(call, snapshot, "resume"), snapshot, call.can_hand_over)
    return Result(f"Handed over {_describe(call, snapshot)}.", outcome=outcome)


@verb("detach", "Join", "tool", writes=True, changes_marker=True)
def detach(call: Call) -> Result:
    """Leave the tranche. The files stay."""
    session = _require_session(call)
    was_attached = call.services.root.markers.exists(session)
    by_choice = save_session(session, "", unattached=Unattached(is_by_choice=True, knows_of_start=True))
    outcome = Outcome(write_now=(Detach(session), by_choice, EndAttachment(session, call.now, is_detached=True)))
    text = "Detached. The notes stay where they are." if was_attached else "This session was not attached."
    return Result(text, outcome=outcome)


def _of_this_branch(call: Call) -> Tranche | None:
    """Return the open tranche whose work is done on the caller's git branch. Raises Refusal if there are several."""
    found = [it for it in locations.tranches_here(call.gatherer) if it.is_same_branch and it.is_own and it.branch]
    nearby = choosing.by_folder(call.gatherer) if found else None
    return nearby.tranche if nearby else None


def _create(call: Call, tranche: Tranche, first: FirstNotes) -> Tranche:
    """Write the first notes, and return the tranche that they belong to."""
    if not notes_file.exists(tranche):
        tranche = _free_the_name(call, tranche)
    call.services.root.make_folder(tranche.folder)
    with call.editor.locked(tranche):
        created = None if notes_file.exists(tranche) else call.editor.create(tranche, first.notes, first.written_at)
        if not created:
            raise Refusal(f"The tranche '{tranche.name}' exists. {call.caller.format_attach(tranche.name)} joins it.")
        notes_file.reopen(tranche)
    # If the folder had only lost its notes, it is the same tranche: an agent must not shed the owner's choices by
    # deleting a file. Only its log lines are not missed.
    call.gatherer.catch_up.extend((EraseLogBackup(tranche.id), SetFlag(tranche.id, "known here")))
    if first.written_at is not None:
        # How the repo stands now says nothing of how it stood then, so only the place is recorded.
        locations.record_write(call.gatherer, created, *locations.location_at(call.gatherer, call.caller.cwd))
    call.editor.save_to_history(created)
    return tranche


def _free_the_name(call: Call, earlier: Tranche) -> Tranche:
    """Part a name from the tranche that had it before, if its folder has gone, and return the tranche to be."""
    root = call.services.root
    moved = root.by_id(earlier.id)
    if not moved and os.path.lexists(earlier.folder):
        return earlier
    if not moved and not root.identities.is_in_use(earlier.id):
        return structs.replace(earlier, id=new_id())
    call.services.timeouts.leave_loop()
    call.database.require()
    if moved:
        root.follow_move(earlier.id, earlier.name, moved.name, call.gatherer.request.home)
        return root.tranche(earlier.name)

    # Its history may be all that is left of those notes, so it stays within reach under another name.
    spares = (root.tranche(f"{earlier.name[: _LONGEST_NAME - 8]}-{number}") for number in count(1))
    spare = next(it for it in spares if not os.path.lexists(it.folder) and not root.identities.is_in_use(it.id))
    with call.database.transaction():
        root.identities.assign(spare.name, earlier.id)
        root.identities.assign(earlier.name)
    undo = f"`workface undo --tranche {spare.name}`"
    call.warnings.append(f"The folder of an earlier {earlier.name} is gone. {undo} brings it back.")
    return root.tranche(earlier.name)


def _name_from_branch(call: Call) -> str:
    """Return the branch's name or, if another repo's tranche has that, one with this repo's name before it."""
    here, _ = locations.location_at(call.gatherer, call.caller.cwd)
    if not (here and _as_name(here.branch)):
        start = call.caller.format_command("start NAME")
        raise Refusal(
            f"There is no git branch here to take a name from. {start} begins a tranche: {choosing.WHAT_A_TRANCHE_IS}."
        )
    longer = _as_name(f"{os.path.basename(here.repo)}-{here.branch}")
    numbered = (f"{longer[: _LONGEST_NAME - 8]}-{number}" for number in count(2))
    names = filter(is_tranche_name, chain((_as_name(here.branch), longer), numbered))
    tranches = map(call.services.root.tranche, names)
    return next(
        it.name for it in tranches if not notes_file.exists(it) or locations.belongs_here(call.gatherer, it, here)
    )


def _as_name(text: str) -> str:
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return re.sub(r"[^A-Za-z0-9._]+", "-", unaccented).strip("-._")[:_LONGEST_NAME]


def _join(call: Call, tranche: Tranche, is_new: bool = False, is_from_template: bool = False) -> Result:
    snapshot = call.gatherer.reader.snapshot_or_last_good(tranche)
    snapshot = structs.replace(snapshot, is_done=False)  # to attach opens it again
    facts = _facts(call, snapshot, "attach")
    facts = structs.replace(facts, handover=structs.replace(facts.handover, is_from_template=is_from_template))
    if not call.caller.is_agent:
        facts = structs.replace(facts, notices=pending_notices(call.gatherer, snapshot))
    text = f"{'Started' if is_new else 'Attached to'} {_describe(call, snapshot)}."
    if notes_file.is_done(tranche):
        text += " It was finished, and is open again."
    return Result(text, outcome=joining.attach(facts, snapshot, call.can_hand_over), about=tranche)


def _facts(call: Call, snapshot: NotesSnapshot, occasion: Occasion) -> Facts:
    facts = facts_about(call.gatherer, snapshot)
    if not call.can_hand_over and occasion != "reading":
        return facts
    return with_handover_facts(call.gatherer, facts, occasion, is_asked=occasion == "resume")


def _require_session(call: Call) -> str:
    if not call.caller.session:
        raise Refusal("This acts on an agent's session. Type it there, as `/workface …`, or name it with --session ID.")
    return call.caller.session


def _describe(call: Call, snapshot: NotesSnapshot) -> str:
    path = snapshot.tranche.path
    home = call.gatherer.request.home
    shown = f"~{path.removeprefix(home)}" if path.startswith(f"{home}/") else path
    return f"{snapshot.tranche.name}: {counted(snapshot.notes.line_count, 'line')} in {shown}"
