"""Gives a session a live state of its own while others work on the tranche in other worktrees."""

from msgspec import structs

from workfaced.commands.call import Call
from workfaced.errors import Refusal
from workfaced.gather import others
from workfaced.notes import live_states
from workfaced.notes.curated import curate
from workfaced.notes.document import LOG, OWNER, Notes
from workfaced.notes.finding_sections import find_section
from workfaced.notes.splicing import append
from workfaced.notes.text import stamp
from workfaced.session.facts import NotesSnapshot


def prepare(call: Call, snapshot: NotesSnapshot, name: str) -> tuple[NotesSnapshot, str]:
    """Return the notes with the headings that a write to the section `name` needs, and the section that it means.

    Raises Refusal for the live state of another session that is still at work.
    """
    notes = snapshot.notes
    labelled = live_states.by_label(notes)
    if not (labelled or (call.caller.session and live_states.is_plain_name(name))):
        return snapshot, name
    here = others.own_location(call.gatherer, snapshot.tranche)
    if not here:
        return snapshot, name
    own = live_states.label_for(here.worktree, here.branch)
    at_work = others.at_work(call.gatherer, snapshot.tranche) if call.caller.session else ()
    elsewhere = {
        it.worktree: live_states.label_for(it.worktree, it.branch)
        for it in at_work
        if it.worktree not in ("", here.worktree)
    }
    if not live_states.is_plain_name(name):
        named = find_section(notes, name)
        if named and call.caller.is_agent and live_states.label_of(named) in set(elsewhere.values()) - {own}:
            raise Refusal('That is the live state of another session, which is still at work. Yours is "Live state".')
        return snapshot, name
    shared = live_states.shared(notes)
    if any(it.start in snapshot.curated.omitted for it in (shared, labelled.get(own)) if it):
        return snapshot, labelled[own].title if own in labelled else name  # which the verb refuses
    if not elsewhere and set(labelled) == {own} and not shared:
        return with_notes(snapshot, live_states.retitled(notes, labelled[own], "Live state")), name
    if own in labelled or (shared and not elsewhere) or not (elsewhere or call.caller.session):
        return snapshot, labelled[own].title if own in labelled else name
    if shared:
        last_writer = snapshot.repos.own.current
        label = elsewhere.get(last_writer.worktree if last_writer else "", own)
        if label not in labelled:
            notes = live_states.retitled(notes, shared, live_states.title_for(label))
    if own not in live_states.by_label(notes):
        notes = _with_new_section(notes, f"{live_states.title_for(own)} (as of {stamp(call.now)})")
    return with_notes(snapshot, notes), live_states.by_label(notes)[own].title


def _with_new_section(notes: Notes, title: str) -> Notes:
    """Add an empty section after the last live state or, with none, before the owner's notes and the log."""
    ends = [it.end for it in notes.sections if it.is_live_state]
    following = (it for it in notes.parts[1:] if (it.start >= ends[-1] if ends else it.key in (OWNER, LOG)))
    return append(notes, None, title, [], before=next(following, None))


def with_notes(snapshot: NotesSnapshot, notes: Notes) -> NotesSnapshot:
    return structs.replace(snapshot, curated=curate(notes, snapshot.curated.choices))
