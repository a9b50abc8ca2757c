"""Tells a working session what others have changed in the notes since it last heard."""

from collections.abc import Collection, Iterator, Sequence

from workfaced.handover.gate import SafeText, sanitize
from workfaced.handover.templates import paragraphs, quote, render
from workfaced.notes.mark import OWNER_MARK
from workfaced.notes.text import utf16_len
from workfaced.session.caller import describe_author
from workfaced.session.changes import Changes
from workfaced.session.facts import Facts, NotesSnapshot, Version
from workfaced.session.outcome import NOTHING, Outcome
from workfaced.session.seen import SeenSections
from workfaced.session.state import UpdateCursor

# In UTF-16 units.
_LONGEST_DIFF = 3000
_LONGEST_OWNER_NOTES = 4500


def cursor_at(snapshot: NotesSnapshot, token: str, heard: Collection[str] = ()) -> UpdateCursor:
    """Return the cursor of a session that is up to date. An omitted note counts only if it was `heard` before."""
    curated = snapshot.curated
    verified = tuple(note for note in curated.owner_notes if note in heard or not curated.is_note_omitted(note))
    unverified = tuple(note for note in curated.choices.unverified_notes if not curated.is_note_omitted(note))
    return UpdateCursor(token, snapshot.notes.digest, verified, unverified)


def gets_updates(facts: Facts) -> bool:
    return bool(facts.state.cursor.token) and facts.settings.updates and facts.health.can_save


def update(facts: Facts, snapshot: NotesSnapshot) -> Outcome:
    if not gets_updates(facts):
        return NOTHING
    before = facts.state.cursor
    after = cursor_at(snapshot, before.token, before.owner_notes)
    if after == before:
        return NOTHING

    outcome = facts.remember(cursor=after)
    said = list(_about_owner_notes(facts, snapshot))
    if before.digest != after.digest:
        about_file, seen = _about_the_file(facts, snapshot)
        said += about_file
        outcome += facts.remember(seen=seen)
    if not said:
        return outcome
    text = render("update", token=before.token, name=snapshot.tranche.name, changes=paragraphs(*said, between="\n"))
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
        yield quote("added", SafeText("\n".join(sanitize(note) + OWNER_MARK for note in added)))
    if withdrawn:
        yield "The owner withdrew this, so it no longer holds:"
        yield quote("withdrawn", "\n".join(withdrawn))
    if unverified:
        yield render("unverified", notes=quote("unverified", "\n".join(unverified)))
    if taken_back:
        yield "This unverified note has been taken back:"
        yield quote("withdrawn", "\n".join(taken_back))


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

    changes = Changes(facts.turn.versions, snapshot.curated, facts.state.cursor, session)
    said = changes.describe()
    if utf16_len("".join(said)) > _LONGEST_DIFF:
        authors = ", ".join(describe_author(author, session) for author in changes.by_author)
        return [f"{too_much} They were changed by {authors}."], seen

    reordered = changes.reordered_sections()
    if reordered:
        names = ", ".join(f"'{part.name}'" for part in snapshot.notes.parts if part.key in reordered)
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
