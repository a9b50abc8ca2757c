"""`set`, which never destroys what its caller has not seen, and `add`."""

from collections import Counter
from typing import Annotated

from msgspec import Struct

from workfaced.commands import own_live_state
from workfaced.commands.arguments import Body, Word
from workfaced.commands.call import Call
from workfaced.commands.verb import RefusalWithOutcome, Result, verb
from workfaced.errors import Refusal
from workfaced.gate import excerpt
from workfaced.handover.compose import MAX_UNITS
from workfaced.handover.templates import paragraphs, quote
from workfaced.notes import section_edits
from workfaced.notes.document import AS_OF, HEAD, LOG, OWNER, Notes, Section, section_key
from workfaced.notes.finding_sections import find_section, heading_title, sections_around, subsections
from workfaced.notes.text import counted, fold, stamp, utf16_len
from workfaced.safe_text import SafeText
from workfaced.session.effects import SaveSession, save_session
from workfaced.session.facts import NotesSnapshot
from workfaced.session.outcome import NOTHING, Outcome, on_delivery
from workfaced.store import session_states

_MAX_RETURNED_UNITS = MAX_UNITS - 10_000


class _Change(Struct, frozen=True):
    """What `set` has done to one section."""

    title: str
    existed: bool
    is_removed: bool
    removed_lines: int
    # The section that the caller now knows all of. For a `###` part, that may be the one around it.
    known_key: str

    def __str__(self) -> str:
        return f"{'removed' if self.is_removed else 'set' if self.existed else 'added'} {_describe(self.title)}"


@verb("set", "Keep the notes", "tool", writes=True, example='"Live state" < state.md')
def set_section(
    call: Call,
    section: Annotated[str, Word("The section's heading. With none, the head and each section in the text")] = "",
    *,
    text: Annotated[str, Body("Its new body")],
) -> Result:
    """Replace or add a section's body. Empty text removes it. With no section: the head and the text's sections."""
    tranche = call.choose()
    several = {} if section.strip() else section_edits.split_into_sections(text)
    bodies = _without_log_and_owner_notes(call, several) if several else {section: text}
    changes: list[_Change] = []

    def edit(before: NotesSnapshot) -> Notes:
        changes.clear()
        now = before
        for name, body in bodies.items():
            if several and not body.strip() and not find_section(now.notes, name):
                continue
            now, change = _set_one(call, now, name, body)
            changes.append(change)
        if any(change.existed for change in changes):
            call.editor.require_way_back(before)
        return now.notes

    with call.editor.locked(tranche):
        after = call.editor.rewrite(tranche, edit)

    # Saved whether or not this reply arrives: the caller knows what it wrote.
    outcome = _remember_as_seen(call, after, [change.known_key for change in changes])
    history = call.caller.format_command("history")
    removed = sum(change.removed_lines for change in changes)
    if not several and changes[0].is_removed:
        what = f"{_describe(changes[0].title)} ({counted(removed, 'line')})"
        return Result(
            f"Removed {what} from {tranche.name}, as the text was empty. {history} still has it.", None, outcome
        )
    done = ", ".join(map(str, changes)) or "changed nothing"
    said = f"{done[0].upper()}{done[1:]} in {tranche.name} ({after.size})."
    if removed:
        said += f" That removed {counted(removed, 'line')}, which {history} still has."
    return Result(said, {"removed": removed}, outcome)


@verb("add", "Keep the notes", "tool", writes=True, example="Decisions <<< '- Round half to even'")
def add(
    call: Call,
    section: Annotated[str, Word("Its heading")],
    text: Annotated[str, Body("The lines to add")],
) -> Result:
    """Add lines at the end of a section, which is made if it is missing."""
    tranche = call.choose()
    title = heading_title(section)
    known_keys = [_key_for(title)]

    def edit(now: NotesSnapshot) -> Notes:
        nonlocal title, known_keys
        now, name = own_live_state.prepare(call, now, section)
        existing = find_section(now.notes, name)
        if existing and existing.key and existing.start in now.curated.omitted:
            raise Refusal("The owner has left that section out of your notes, so nothing can be added to it.")
        if existing:
            title = existing.title
            known = _seen_around(call, now, existing)
            known_keys = [known.key] if known else []
        return section_edits.add_to_section(now.notes, name, text, now.curated.omitted, stamp(call.now))

    with call.editor.locked(tranche):
        after = call.editor.rewrite(tranche, edit)
    outcome = _remember_as_seen(call, after, known_keys)
    return Result(f"Added to {_describe(title)} in {tranche.name} ({after.size}).", None, outcome)


def _without_log_and_owner_notes(call: Call, bodies: dict[str, str]) -> dict[str, str]:
    closed = [title for title in bodies if title and section_key(title) in (LOG, OWNER)]
    call.warnings.extend(f"'{title}' was left as it is, since `set` never changes it." for title in closed)
    return {title: body for title, body in bodies.items() if title not in closed}


def _set_one(call: Call, snapshot: NotesSnapshot, asked_for: str, body: str) -> tuple[NotesSnapshot, _Change]:
    snapshot, name = own_live_state.prepare(call, snapshot, asked_for)
    existing = find_section(snapshot.notes, name)
    if existing:
        _require_seen(call, snapshot, existing)
    notes = section_edits.set_section(snapshot.notes, name, body, snapshot.curated.omitted, stamp(call.now))
    title = existing.title if existing else heading_title(name)
    key = existing.key if existing else _key_for(title)
    known = _seen_around(call, snapshot, existing) if existing else None
    removed = _lines_of(snapshot.notes, existing) - _lines_of(notes, _with_key(notes, key))
    change = _Change(title, bool(existing), not body.strip(), removed.total(), known.key if known else key)
    return own_live_state.with_notes(snapshot, notes), change


def _key_for(title: str) -> str:
    return section_key(title) if title else HEAD


def _with_key(notes: Notes, key: str) -> Section | None:
    return next((it for it in (*notes.parts, *subsections(notes)) if it.key == key), None)


def _describe(title: str) -> str:
    return f"'{fold(AS_OF.sub('', title))}'" if title else "the head"


def _lines_of(notes: Notes, section: Section | None) -> Counter[str]:
    return Counter(filter(None, (notes.folded[index] for index in section.body))) if section else Counter()


def _seen_around(call: Call, snapshot: NotesSnapshot, section: Section) -> Section | None:
    """Return the largest section that the caller has seen all of, and that is or holds this one."""
    state = session_states.load(call.database, call.caller.session, snapshot.tranche.id)
    known = [state.seen] if call.caller.is_agent else [state.seen, state.seen_by_others]
    notes = snapshot.notes
    outer = sections_around(notes, section)
    omitted = snapshot.curated.omitted
    return next((it for it in (*outer, section) if any(seen.covers(notes, it, omitted) for seen in known)), None)


def _require_seen(call: Call, snapshot: NotesSnapshot, section: Section) -> None:
    """Refuse, with the section's present text, unless the caller's session has seen all that would be replaced."""
    curated = snapshot.curated
    call.database.require()  # without it, we could not know what has been seen
    if section.key and section.start in curated.omitted:
        raise Refusal("The owner has left that section out of your notes, so it cannot be set.")
    current = SafeText(excerpt(curated, section.body).strip("\n"))
    if not (call.caller.session and current.strip()) or _seen_around(call, snapshot, section):
        return

    if utf16_len(current) > _MAX_RETURNED_UNITS:
        raise Refusal(f"Nothing was written: '{section.name}' is too long to show whole. Edit {snapshot.tranche.path}.")
    reason = (
        f"Nothing was written: '{section.name}' has changed since you last saw it, or you have not seen all of it. "
        "Merge your change into its current text and set it again:"
    )
    message = paragraphs(reason, quote("section", current), between="\n")
    raise RefusalWithOutcome(message, on_delivery(_as_seen(call, snapshot, [section])))


def _remember_as_seen(call: Call, snapshot: NotesSnapshot, keys: list[str]) -> Outcome:
    sections = [section for section in (_with_key(snapshot.notes, key) for key in keys) if section]
    return Outcome(write_now=(_as_seen(call, snapshot, sections),)) if sections and call.caller.session else NOTHING


def _as_seen(call: Call, snapshot: NotesSnapshot, sections: list[Section]) -> SaveSession:
    session = call.caller.session or ""
    state = session_states.load(call.database, session, snapshot.tranche.id)
    seen = state.seen if call.caller.is_agent else state.seen_by_others
    for section in sections:
        seen = seen.with_section(snapshot.notes, section, snapshot.curated.omitted)
    return save_session(session, snapshot.tranche.id, **{"seen" if call.caller.is_agent else "seen_by_others": seen})
