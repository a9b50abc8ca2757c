"""While sessions work in different worktrees, each has a live state of its own: `## Live state: BRANCH`."""

import os
import re

from workfaced.notes.document import AS_OF, Notes, Section, heading_as_read

PLAIN = "live state"
_LABELLED = re.compile(r"Live state: `([^`]+)`")


def label_for(worktree: str, branch: str) -> str:
    return (branch or os.path.basename(worktree)).replace("`", "'")


def title_for(label: str) -> str:
    return f"Live state: `{label}`"


def label_of(section: Section) -> str:
    """Return the branch that a section is the live state of, or nothing."""
    found = _LABELLED.match(section.title)
    return found[1] if found else ""


def by_label(notes: Notes) -> dict[str, Section]:
    return {label_of(section): section for section in notes.sections if label_of(section)}


def shared(notes: Notes) -> Section | None:
    """Return the live state that names no branch."""
    return next((it for it in notes.sections if it.is_live_state and not label_of(it)), None)


def is_plain_name(name: str) -> bool:
    return heading_as_read(name.removeprefix("## ")) == PLAIN


def retitled(notes: Notes, section: Section, title: str) -> Notes:
    """Give a section another title. Its "as of" stays."""
    stamp = AS_OF.search(section.title)
    return notes.splice(section.start, section.body_start, [f"## {title} {stamp[0] if stamp else ''}".rstrip()])
