"""A finding is one way in which the notes are damaged, or disagree with git or the disk."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from workfaced.gate import Gate
from workfaced.notes.text import printable

Kind = Literal[
    "behind",
    "clone behind",
    "moved",
    "head",
    "path",
    "empty",
    "skeleton",
    "conflict",
    "credential",
    "lost",
    "overwritten",
    "unchecked",
    "unfinished",
    "uncommitted",
]

# What is wrong with the file itself. The owner is told of these too.
DAMAGE: tuple[Kind, ...] = ("empty", "skeleton", "conflict", "credential", "overwritten")
_MOST_ABOUT_REPOS = 16
_MOST_OF_A_KIND = 8


class Finding(Struct, frozen=True):
    kind: Kind
    text: str
    # Counted from 1.
    line: int | None = None
    # Whether another finding says the same. This one then only marks its line.
    is_said_elsewhere: bool = False


def describe_head(branch: str, sha: str, gate: Gate) -> str:
    name = gate.clean(branch).shortened(60)
    return f"{name or 'a detached HEAD'} at {sha[:7]}" if sha else f"{name or 'a branch'} with no commit"


def format_findings(findings: Sequence[Finding]) -> list[str]:
    """Return lines that are few enough for a hand-over, and safe in a terminal: a commit's subject is anyone's text."""
    lines = []
    findings = [it for it in findings if not it.is_said_elsewhere]
    for kind in dict.fromkeys(finding.kind for finding in findings):
        texts = [finding.text for finding in findings if finding.kind == kind]
        limit = _MOST_ABOUT_REPOS if kind in ("behind", "moved") else _MOST_OF_A_KIND
        lines += [f"- {text}" for text in texts[:limit]]
        if len(texts) > limit:
            lines.append(f"- … and {len(texts) - limit} more like it.")
    return printable("\n".join(lines)).split("\n") if lines else []
