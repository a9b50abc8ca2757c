"""Finds the part of the notes that a caller means by a heading's name."""

from collections.abc import Iterator

from workfaced.errors import Refusal
from workfaced.notes.document import LOG, OWNER, Notes, Section, heading_as_read, section_key
from workfaced.notes.memo import derived

# It joins a heading to the one above it, as in "Phase 2 > Tasks".
PATH_SIGN = " > "

_TAILS = (" and ", " & ", " (", ":", " - ", " – ", " — ")
_MOST_CANDIDATES = 8


def find_section(notes: Notes, name: str) -> Section | None:
    """Find the section or the `###` part that `name` means; with no name, the head. Raises Refusal if several fit."""
    title = heading_title(name)
    if not title:
        return notes.parts[0]
    key = section_key(title)
    if key == LOG:
        raise Refusal("The log cannot be set. `log` adds an entry.")
    if key == OWNER:
        raise Refusal("Only the owner can change the owner notes.")
    sections = [] if name.lstrip().startswith("### ") else [it for it in notes.sections if it.key not in (LOG, OWNER)]
    deeper = [] if name.lstrip().startswith("## ") else subsections(notes)
    matches = (
        [it for it in sections if it.key == key]
        or [it for it in sections if _is_named(it, title)]
        or [it for it in deeper if it.key == key]
        or [it for it in deeper if _is_named(it, title)]
        or [it for it in sections if _begins_with(it, title)]
        or [it for it in deeper if _begins_with(it, title)]
        or _by_path(notes, title)
    )
    if len(matches) > 1:
        raise Refusal(_describe_candidates(notes, title, matches))
    return matches[0] if matches else None


def heading_title(name: str) -> str:
    marks, _, rest = " ".join(name.split()).partition(" ")
    return rest if rest and len(marks) > 1 and set(marks) == {"#"} else f"{marks} {rest}".strip()


@derived
def subsections(notes: Notes) -> list[Section]:
    """Return what stands under each heading of level 3 or more. A key is the path of keys that leads there."""
    return [it for part in notes.parts if part.key not in (LOG, OWNER) for it in _subsections_of(notes, part)]


def sections_around(notes: Notes, section: Section) -> list[Section]:
    """Return those that hold it, the largest first."""
    return [it for it in (*notes.parts, *subsections(notes)) if section.start in it.body] if section.level > 2 else []


def _subsections_of(notes: Notes, part: Section) -> Iterator[Section]:
    headings = notes.blocks.headings
    starts = [index for index in part.body if index in headings]
    path = [(0, part.key)]
    for position, start in enumerate(starts):
        level, body_start = headings[start]
        later = (starts[index] for index in range(position + 1, len(starts)))
        end = next((it for it in later if headings[it][0] <= level), part.end)
        title = notes.lines[start].strip()[level:].strip()
        path = [*(step for step in path if step[0] < level), (level, section_key(title))]
        yield Section(title, PATH_SIGN.join(key for _, key in path), start, body_start, end, level)


def _is_named(section: Section, title: str) -> bool:
    read = heading_as_read(title)
    return bool(read) and heading_as_read(section.title) == read


def _begins_with(section: Section, title: str) -> bool:
    read = heading_as_read(title)
    # After a number, as in "Phase 1 DONE", the name has plainly ended.
    tails = (*_TAILS, " ", ". ") if read[-1:].isdigit() else _TAILS
    return bool(read) and heading_as_read(section.title).startswith(tuple(read + tail for tail in tails))


def _by_path(notes: Notes, title: str) -> list[Section]:
    outer_title, _, own_title = title.rpartition(PATH_SIGN)
    outer = find_section(notes, outer_title) if outer_title else None
    if not outer:
        return []
    inside = [it for it in subsections(notes) if it.start in outer.body]
    matches = [it for it in inside if _is_named(it, own_title)] or [it for it in inside if _begins_with(it, own_title)]
    if not matches:
        raise Refusal(f"There is no heading '{own_title}' under '{outer.title}'. `add` can put one there.")
    return matches


def _describe_candidates(notes: Notes, title: str, matches: list[Section]) -> str:
    def path_to(section: Section) -> str:
        outer = [it for it in sections_around(notes, section) if it.key]
        return PATH_SIGN.join(it.title for it in (*outer[-1:], section))

    named = [f"'{path_to(it)}' (line {it.start + 1})" for it in matches[:_MOST_CANDIDATES]]
    more = f", and {len(matches) - len(named)} more," if len(matches) > len(named) else ""
    quantity = "both" if len(matches) == 2 else "all"
    return (
        f"The headings {' and '.join(named)}{more} {quantity} match '{title}'. "
        "Give one in full, or rename one in the file."
    )
