"""What is wrong with the text itself."""

from itertools import islice

from workfaced.notes.document import Notes
from workfaced.notes.memo import derived
from workfaced.notes.merge import TWO_VERSIONS
from workfaced.notes.secrets import kinds_by_line, masked

_MOST = 50


@derived
def conflicts(notes: Notes) -> list[int]:
    """Return the first line of each merge conflict, or of what is left of one."""
    found: list[int] = []
    for index, line in enumerate(notes.lines if b"<<<<<<<" in notes.data or b">>>>>>>" in notes.data else ()):
        if index not in notes.blocks.code and (
            line.startswith("<<<<<<< ") or (line.startswith(">>>>>>> ") and not found)
        ):
            found.append(index)
    return found[:_MOST]


@derived
def two_versions(notes: Notes) -> list[int]:
    """Return the lines at which a merge of ours has kept both sides' text."""
    return [index for index, line in enumerate(notes.lines) if line.startswith(TWO_VERSIONS)][:_MOST]


@derived
def credential_lines(notes: Notes) -> dict[int, str]:
    """Map each line that holds a credential to its kind."""
    return dict(islice(kinds_by_line("\n".join(notes.lines)).items(), _MOST))


@derived
def masked_lines(notes: Notes) -> list[str]:
    """Return the lines as a model may see them. They are masked as one text, since a private key has many lines."""
    return masked("\n".join(notes.lines)).split("\n") if credential_lines(notes) else notes.lines
