"""`set`, which never destroys what its caller has not seen, and `add`."""

from collections import Counter
from typing import Annotated

from workfaced.commands.arguments import Body, Word
from workfaced.commands.call import Call
from workfaced.commands.verb import RefusalWithOutcome, Result, verb
from workfaced.errors import Refusal
from workfaced.handover.compose import MAX_UNITS
from workfaced.handover.gate import SafeText, excerpt
from workfaced.handover.templates import paragraphs, quote
from workfaced.notes import section_edits
from workfaced.notes.document import AS_OF, HEAD, Notes, Section, section_key
from workfaced.notes.text import counted, fold, stamp, utf16_len
from workfaced.session.effects import SaveSession, save_session
from workfaced.session.facts import NotesSnapshot
from workfaced.session.outcome import NOTHING, Outcome, on_delivery
from workfaced.store.local import session_states

_MAX_RETURNED_UNITS = MAX_UNITS - 10_000


@verb("set", "Keep the notes", "tool", writes=True, example='"Live state" < state.md')
def set_section(
    call: Call,
    section: Annotated[str, Word("The section's heading. With none, the text above the first section")] = "",
    *,
    text: Annotated[str, Body("Its new body")],
) -> Result:
    """Replace a section's whole body, or add the section. Empty text removes it; no section means the head."""
    tranche = call.choose()
    existing: Section | None = None
    old_lines = Counter[str]()

    def edit(now: NotesSnapshot) -> Notes:
        nonlocal existing, old_lines
        existing = section_edits.find_section(now.notes, section)
        if existing:
            _require_seen(call, now, existing)
            call.editor.require_way_back(now)
            old_lines = _lines_of(now.notes, existing)
        return section_edits.set_section(now.notes, section, text, now.curated.omitted, stamp(call.now))

    with call.editor.locked(tranche):
        after = call.editor.rewrite(tranche, edit)

    title = existing.title if existing else section_edits.heading_title(section)
    written = _section_titled(after.notes, title)
    # Saved whether or not this reply arrives: the caller knows what it wrote.
    outcome = Outcome(write_now=(_as_seen(call, after, written),)) if written and call.caller.session else NOTHING
    history = call.caller.format_command("history")
    removed = (old_lines - _lines_of(after.notes, written)).total()
    if not text.strip():
        what = f"{_describe(title)} ({counted(removed, 'line')})"
        return Result(
            f"Removed {what} from {tranche.name}, as the text was empty. {history} still has it.", None, outcome
        )
    said = f"{'Set' if existing else 'Added'} {_describe(title)} in {tranche.name} ({after.size})."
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
    title = section_edits.heading_title(section)
    had_seen = True

    def edit(now: NotesSnapshot) -> Notes:
        nonlocal title, had_seen
        existing = section_edits.find_section(now.notes, section)
        if existing and existing.key and existing.start in now.curated.omitted:
            raise Refusal("The owner has left that section out of your notes, so nothing can be added to it.")
        if existing:
            title = existing.title
            had_seen = _has_seen(call, now, existing)
        return section_edits.add_to_section(now.notes, section, text, now.curated.omitted, stamp(call.now))

    with call.editor.locked(tranche):
        after = call.editor.rewrite(tranche, edit)
    written = _section_titled(after.notes, title)
    outcome = NOTHING
    if written and had_seen and call.caller.session:
        outcome = Outcome(write_now=(_as_seen(call, after, written),))
    return Result(f"Added to {_describe(title)} in {tranche.name} ({after.size}).", None, outcome)


def _section_titled(notes: Notes, title: str) -> Section | None:
    return next((part for part in notes.parts if part.key == (section_key(title) if title else HEAD)), None)


def _describe(title: str) -> str:
    return f"'{fold(AS_OF.sub('', title))}'" if title else "the head"


def _lines_of(notes: Notes, section: Section | None) -> Counter[str]:
    return Counter(filter(None, (notes.folded[index] for index in section.body))) if section else Counter()


def _has_seen(call: Call, snapshot: NotesSnapshot, section: Section) -> bool:
    state = session_states.load(call.database, call.caller.session, snapshot.tranche.id)
    known = [state.seen] if call.caller.is_agent else [state.seen, state.seen_by_others]
    return any(seen.covers(snapshot.notes, section, snapshot.curated.omitted) for seen in known)


def _require_seen(call: Call, snapshot: NotesSnapshot, section: Section) -> None:
    """Refuse, with the section's present text, unless the caller's session has seen all that would be replaced."""
    curated = snapshot.curated
    call.database.require()  # without it, we could not know what has been seen
    if section.key and section.start in curated.omitted:
        raise Refusal("The owner has left that section out of your notes, so it cannot be set.")
    current = SafeText(excerpt(curated, section.body).strip("\n"))
    if not (call.caller.session and current.strip()) or _has_seen(call, snapshot, section):
        return

    if utf16_len(current) > _MAX_RETURNED_UNITS:
        raise Refusal(f"Nothing was written: '{section.name}' is too long to show whole. Edit {snapshot.tranche.path}.")
    reason = (
        f"Nothing was written: '{section.name}' has changed since you last saw it, or you have not seen all of it. "
        "Merge your change into its current text and set it again:"
    )
    message = paragraphs(reason, quote("section", current), between="\n")
    raise RefusalWithOutcome(message, on_delivery(_as_seen(call, snapshot, section)))


def _as_seen(call: Call, snapshot: NotesSnapshot, section: Section) -> SaveSession:
    session = call.caller.session or ""
    state = session_states.load(call.database, session, snapshot.tranche.id)
    before = state.seen if call.caller.is_agent else state.seen_by_others
    after = before.with_section(snapshot.notes, section, snapshot.curated.omitted)
    return save_session(session, snapshot.tranche.id, **{"seen" if call.caller.is_agent else "seen_by_others": after})
