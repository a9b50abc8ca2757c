"""`export`: the notes for someone who does not use workface."""

import re

from workfaced.commands.call import Call, TrancheName
from workfaced.commands.verb import Result, verb
from workfaced.handover.placeholders import blanked
from workfaced.notes import edits
from workfaced.notes.curated import Curated, curate
from workfaced.notes.damage import masked_lines
from workfaced.notes.mark import DEFUSED, OWNER_MARK

# What the skeleton put there.
_TITLES_END = re.compile(r"^(# .*) — workface\s*$")
_BARE_LABEL = re.compile(r"\W*(\w+:)?\s*")
_FIRST_ENTRY = re.compile(r"[-*+] [\d :-]+ — tranche started\s*")


@verb("export", "Finish", "anyone", is_verbatim=True, example="orders > notes.md")
def export(call: Call, tranche: TrancheName = None) -> Result:
    """Print the notes as clean Markdown, without omitted lines or credentials."""
    curated = _with_every_owner_note(call.snapshot().curated)
    notes = curated.notes
    texts = masked_lines(notes)
    ours = {*edits.pointers(notes), *(index for index, text in enumerate(texts) if _is_the_skeletons(text))}

    lines: list[str] = []
    for part in notes.parts:
        kept = [index for index in curated.visible(part.lines) if index not in ours]
        has_lost_lines = len(kept) < len(part.lines)
        if part.level and has_lost_lines and not any(notes.folded[index] for index in kept if index in part.body):
            continue
        for index in kept:
            # The blank lines on both sides of what is gone become one.
            follows_a_gap = index - 1 in curated.omitted or index - 1 in ours
            if notes.folded[index] or not (follows_a_gap and not "".join(lines[-1:]).strip()):
                lines.append(_cleaned(texts[index]))
    return Result("\n".join(lines).strip("\n"))


def _with_every_owner_note(curated: Curated) -> Curated:
    """Put back the owner's notes that have been deleted from the file, since they still hold."""
    for note in curated.deleted_notes:
        if not curated.is_note_omitted(note):
            curated = curate(edits.append_owner_note(curated.notes, note, curated.omitted), curated.choices)
    return curated


def _is_the_skeletons(line: str) -> bool:
    rest = blanked(line, "")
    return bool(_FIRST_ENTRY.fullmatch(line) or (rest != line and _BARE_LABEL.fullmatch(rest)))


def _cleaned(line: str) -> str:
    return _TITLES_END.sub(r"\1", blanked(line, "")).replace(OWNER_MARK, "").replace(DEFUSED, "")
