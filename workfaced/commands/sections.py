"""Sections: `set`, which never destroys what its caller has not seen."""

from workfaced.commands.verb import verb
from workfaced.errors import Refusal
from workfaced.handover.compose import MAX_UNITS
from workfaced.handover.gate import SafeText, excerpt
from workfaced.handover.templates import paragraphs, quote
from workfaced.notes import edits
from workfaced.notes.document import AS_OF, Notes, Section, section_key
from workfaced.notes.text import fold, stamp, utf16_len
from workfaced.protocol import Command, Result
from workfaced.session.context import Context
from workfaced.session.sight import Sight, key_of
from workfaced.session.workface import Workface, rewrite

_MAX_RETURNED_UNITS = MAX_UNITS - 10_000


@verb("set [SECTION] <TEXT", "Keep the notes", "tool", "writes")
def set_section(context: Context, command: Command) -> Result:
    """Replace a section's whole body, or add the section. Empty text removes it; no section means the head."""
    tranche, name, done = context.choose(command.tranche), command.section or "", ""
    heading = edits.heading_title(name)
    reader = context.session and key_of(context.session, context.is_agent)

    def edit(workface: Workface) -> Notes:
        nonlocal done, heading
        if section := edits.find_section(workface.notes, name):
            _require_seen(workface, section, reader)
            workface.require_way_back()
        done, heading = ("Set", section.title) if section else ("Added", heading)
        return edits.set_section(workface.notes, name, command.text or "", workface.curated.omitted, stamp(context.now))

    with context.writer.locked(tranche):
        after = rewrite(context, tranche, edit)
    if reader and (
        section := next((s for s in after.notes.parts if s.key == (heading and section_key(heading))), None)
    ):
        # Saved whether or not this reply arrives: the caller knows what it wrote.
        _take_as_seen(after, section, reader)
    what = f"'{fold(AS_OF.sub('', heading))}'" if heading else "the head"
    if (command.text or "").strip():
        return Result(f"{done} {what} in {tranche.name} ({after.size}).")
    return Result(
        f"Removed {what} from {tranche.name}, as the text was empty. {context.spell('history')} still has it."
    )


def _require_seen(workface: Workface, section: Section, reader: str | None) -> None:
    context, curated = workface.context, workface.curated
    context.services.database.require()  # without it, omitted lines could not be told from others
    if section.key and section.start in curated.omitted:
        raise Refusal("The owner has left that section out of your notes, so it cannot be set.")
    current = SafeText(excerpt(curated, section.body).strip("\n"))
    sights = (workface.sight, workface.record(Sight, reader))
    if not reader or not current.strip() or any(s.covers(workface.notes, section, curated.omitted) for s in sights):
        return
    if utf16_len(current) > _MAX_RETURNED_UNITS:
        raise Refusal(f"Nothing was written: '{section.name}' is too long to show whole. Edit {workface.tranche.path}.")
    context.on_delivery.append(lambda: _take_as_seen(workface, section, reader))
    reason = (
        f"Nothing was written: '{section.name}' has changed since you last saw it, or you have not seen all of it. "
        "Merge your change into its current text and set it again:"
    )
    raise Refusal(paragraphs(reason, quote("section", current), between="\n"))


def _take_as_seen(workface: Workface, section: Section, reader: str) -> None:
    seen = workface.record(Sight, reader).having_seen(workface.notes, section, workface.curated.omitted)
    workface.context.services.records.put(reader, seen)
