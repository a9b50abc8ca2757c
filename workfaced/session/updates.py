"""Tells a working session what others have changed in the notes since it last heard."""

import zlib
from collections.abc import Collection, Iterator, Sequence

from msgspec import structs

from workfaced.data.seen import SeenSections
from workfaced.data.session_state import UpdateCursor
from workfaced.gate import NO_OMISSIONS, excerpt
from workfaced.handover.compose import said_to_be_from
from workfaced.handover.templates import paragraphs, quote, render
from workfaced.notes.curated import Curated
from workfaced.notes.mark import OWNER_MARK
from workfaced.notes.memo import derived
from workfaced.notes.text import listed, utf16_len
from workfaced.safe_text import SafeText
from workfaced.session import sharing
from workfaced.session.caller import describe_author
from workfaced.session.changes import Changes
from workfaced.session.facts import Facts, NotesSnapshot, Version
from workfaced.session.outcome import NOTHING, Outcome, Routine, tell_owner

# In UTF-16 units.
_LONGEST_DIFF = 3000
_LONGEST_OWNER_NOTES = 4500
# Each is tried in turn, until the update is short enough.
_MOST_LOG_LINES = (100, 40, 20, 10, 5, 3, 2, 1, 0)
_MOST_PLACES = 12


def cursor_at(snapshot: NotesSnapshot, token: str, heard: Collection[str] = ()) -> UpdateCursor:
    """Return the cursor of a session that is up to date. An omitted note counts only if it was `heard` before."""
    curated = snapshot.curated
    verified = tuple(note for note in curated.owner_notes if note in heard or not curated.is_note_omitted(note))
    unverified = tuple(note for note in curated.choices.unverified_notes if not curated.is_note_omitted(note))
    omissions, lines = _what_is_omitted(curated)
    return UpdateCursor(
        token,
        snapshot.notes.digest,
        verified,
        unverified,
        omissions=omissions,
        is_done=snapshot.is_done,
        omitted_lines=lines,
    )


def gets_updates(facts: Facts) -> bool:
    return bool(facts.state.cursor.token) and facts.settings.updates and facts.health.can_save


def update(facts: Facts, snapshot: NotesSnapshot) -> Outcome:
    if not gets_updates(facts):
        return NOTHING
    before = facts.state.cursor
    after = cursor_at(snapshot, before.token, before.owner_notes)
    about_others = before.about_others if facts.others is None else sharing.about_others(facts, snapshot)
    after = structs.replace(after, about_others=about_others)
    if after == before:
        return NOTHING

    outcome = facts.remember(cursor=after)
    said = [*_about_owner_notes(facts, snapshot), *_about_omissions(facts, snapshot), *_about_restored(facts, snapshot)]
    if after.is_done and not before.is_done:
        said.append("The tranche has been marked as done. Ask the owner before you go on with its work.")
    if before.digest != after.digest:
        about_file, seen = _about_the_file(facts, snapshot)
        said += about_file
        outcome += facts.remember(seen=seen)
    if said or about_others != before.about_others:
        said += about_others or (["No other session is at work on these notes now."] if before.about_others else [])
    if not said:
        return outcome
    text = render("update", token=before.token, name=snapshot.tranche.name, changes=paragraphs(*said, between="\n"))
    arrived = len(set(after.owner_notes) - set(before.owner_notes))
    if arrived:
        outcome += tell_owner(
            Routine(f"{'Your note has' if arrived == 1 else f'{arrived} of your notes have'} reached the agent.")
        )
    return outcome + Outcome(for_agent=text, announces_change=True)


def _about_owner_notes(facts: Facts, snapshot: NotesSnapshot) -> Iterator[str]:
    curated = snapshot.curated
    cursor = facts.state.cursor
    standing = curated.owner_notes + curated.choices.unverified_notes

    def those_not_in(others: Collection[str], notes: Collection[str]) -> list[str]:
        return [note for note in notes if note not in others and not curated.is_note_omitted(note)]

    added = those_not_in(cursor.owner_notes, curated.owner_notes)
    withdrawn = those_not_in(standing, cursor.owner_notes)
    unverified = those_not_in(cursor.owner_notes + cursor.unverified_notes, curated.choices.unverified_notes)
    taken_back = those_not_in(standing, cursor.unverified_notes)
    if utf16_len("".join(added + withdrawn + unverified + taken_back)) > _LONGEST_OWNER_NOTES:
        yield f"The owner notes have changed at length. Read them with {facts.caller.host.format_verb('resume')}."
        return
    if added:
        yield "The owner added, in their own words:"
        yield quote("added", SafeText("\n".join(NO_OMISSIONS.clean(note) + OWNER_MARK for note in added)))
    if withdrawn:
        yield "The owner withdrew this, so it no longer holds:"
        yield quote("withdrawn", NO_OMISSIONS.clean("\n".join(withdrawn)))
    if unverified:
        yield render("unverified", notes=quote("unverified", snapshot.gate.clean("\n".join(unverified))))
        yield from filter(None, [said_to_be_from(curated, unverified)])
    if taken_back:
        yield "This unverified note has been taken back:"
        yield quote("withdrawn", snapshot.gate.clean("\n".join(taken_back)))


def _about_omissions(facts: Facts, snapshot: NotesSnapshot) -> Iterator[str]:
    """Name the lines that the owner has omitted since the session saw them, by their place and never by their text."""
    heard = facts.state.cursor.omissions
    curated = snapshot.curated
    notes = snapshot.notes
    new = {index for index, omission in curated.omitted.items() if omission.id not in heard and notes.folded[index]}
    if facts.state.cursor.digest != notes.digest:
        versions = facts.turn.versions
        known = [it.curated.notes for it in versions if it is versions[0] or it.author == facts.caller.session]
        new = {index for index in new if not versions or any(notes.folded[index] in it.folded for it in known)}

    places = []
    # Lines and sections are counted as the session saw them.
    parts = [it for it in notes.parts if not it.level or it.start in new or it.start not in curated.omitted]
    for number, part in enumerate(parts):
        seen = [index for index in part.body if notes.folded[index] and (index in new or index not in curated.omitted)]
        numbers = [str(place) for place, index in enumerate(seen, 1) if index in new]
        if part.level and part.start in new:
            places.append(f"all of section {number}, counted from the top")
        elif numbers:
            name = f"'{snapshot.gate.clean(part.name).shortened(60)}'" if part.level else part.name
            places.append(f"{'line' if len(numbers) == 1 else 'lines'} {listed(numbers)} of {name}")
    if places:
        where = "; ".join(places[:_MOST_PLACES]) + ("; and more" if len(places) > _MOST_PLACES else "")
        yield f"The owner has cut {where} (blank lines are not counted). Do not rely on that text, or repeat it."


def _about_restored(facts: Facts, snapshot: NotesSnapshot) -> Iterator[str]:
    cursor = facts.state.cursor
    curated = snapshot.curated
    if set(cursor.omissions) <= set(_what_is_omitted(curated)[0]):
        return
    # An owner note that the session has yet to hear is told as a new one.
    unheard = {index for index, note in curated.note_lines.items() if note not in cursor.owner_notes}
    was_omitted = (it for it in curated.items if zlib.crc32(curated.notes.folded[it].encode()) in cursor.omitted_lines)
    text = excerpt(curated, (index for index in was_omitted if index not in unheard))
    if utf16_len(text) > _LONGEST_DIFF or not cursor.omitted_lines:
        yield f"The owner has restored text that was cut. Read it with {facts.caller.host.format_verb('resume')}."
    elif text:
        yield "The owner has restored this, so it counts as part of the notes again:"
        yield quote("restored", text)


@derived
def _what_is_omitted(curated: Curated) -> tuple[tuple[str, ...], frozenset[int]]:
    """Return the omissions' ids, and the checksums of their lines."""
    checksums = frozenset(zlib.crc32(line.encode()) for line in curated.omitted_text)
    return tuple(omission.id for omission in curated.omissions), checksums


def _about_the_file(facts: Facts, snapshot: NotesSnapshot) -> tuple[list[str], SeenSections]:
    """Return what to say of the changes to the file, and what the session has seen once that is said."""
    session = facts.caller.session
    seen = facts.state.seen
    resume = facts.caller.host.format_verb("resume")
    too_much = f"The notes have changed too much to show here. Read them again with {resume}."
    if not snapshot.notes.line_count:
        emptied = (
            "The file has been emptied. `workface undo` brings the notes back; ask the owner whether it was meant."
        )
        return [emptied], seen
    if not facts.turn.versions:
        return [too_much], seen

    changes = Changes(facts.turn.versions, snapshot.curated, facts.state.cursor, session, facts.turn.names)
    attempts = (changes.describe(most) for most in _MOST_LOG_LINES)
    said = next((it for it in attempts if utf16_len("".join(it)) <= _LONGEST_DIFF), None)
    if said is None:
        authors = ", ".join(describe_author(author, session, facts.turn.names) for author in changes.by_author)
        return [f"{too_much} They were changed by {snapshot.gate.clean(authors)}."], seen

    reordered = changes.reordered_sections()
    if reordered:
        names = snapshot.gate.clean(", ".join(f"'{it.name}'" for it in snapshot.notes.parts if it.key in reordered))
        said.append(f"Lines were put in another order in {names}; {resume} shows it.")
    return said, _seen_after_diff(seen, facts.turn.versions, snapshot, but=reordered)


def _seen_after_diff(
    seen: SeenSections, versions: Sequence[Version], snapshot: NotesSnapshot, but: set[str]
) -> SeenSections:
    """Count as seen each section that the session knew in one of the versions, or that is new since the first."""
    old_keys = {part.key for part in versions[0].curated.notes.parts}
    known_keys = {
        part.key
        for curated in (version.curated for version in versions)
        for part in curated.notes.parts
        if seen.covers(curated.notes, part, curated.omitted)
    }
    for part in snapshot.notes.parts:
        if part.key not in but and (part.key in known_keys or part.key not in old_keys):
            seen = seen.with_section(snapshot.notes, part, snapshot.curated.omitted)
    return seen
