"""What is true now and is not in the notes: the state of the work trees, and what a session has done since."""

from collections.abc import Sequence

from workfaced.conversation.activity import Activity, Command
from workfaced.handover.quotes import cleaned
from workfaced.handover.templates import quote
from workfaced.notes.curated import Curated
from workfaced.notes.text import counted, fold, printable, shorten, utf16_len
from workfaced.session.facts import WorkingTree
from workfaced.session.findings import Finding, Kind, describe_head

# For both together, in UTF-16 units. The work trees get the first part of it.
MAX_UNITS = 1500
_TREE_UNITS = 750
_LONGEST_NAME = 100
_LONGEST_COMMAND = 110
_LEAST_ROOM = 150
_OUTCOMES = {True: "FAILED", False: "ok", None: "outcome unknown"}


def about_working_trees(trees: Sequence[WorkingTree]) -> list[Finding]:
    """Return a finding for each work tree that is not clean."""
    unclean = [it for it in trees if it.why_unchecked or it.operation or it.conflicted or it.uncommitted]
    return [_about(tree, _TREE_UNITS // len(unclean) - len("- \n")) for tree in unclean]


def quote_activity(activity: Activity, curated: Curated, cwd: str | None, room: int) -> str:
    """Quote what a session has done, within `room` units."""
    if not activity or room < _LEAST_ROOM:
        return ""
    room -= utf16_len(quote("activity", ""))
    names = [_one_line(path.removeprefix(f"{cwd}/"), curated, _LONGEST_NAME) for path in activity.edited]
    edited = ""
    if names:
        label = "Edited, perhaps among others" if activity.is_partial else "Edited"
        edited = f"{label}: {_listed(names, len(names), room // 3)}"
    rows = [_format_command(command, curated) for command in activity.commands]
    while True:
        commands = ["Last commands, oldest first:", *reversed(rows)] if rows else []
        text = "\n".join(filter(None, (edited, *commands)))
        if utf16_len(text) <= room or not rows:
            return quote("activity", text) if text else ""
        rows.pop()


def _about(tree: WorkingTree, room: int) -> Finding:
    where = f"{shorten(tree.path, room // 3)} ({describe_head(tree.branch, tree.sha)})"
    if tree.why_unchecked:
        return Finding("unchecked", shorten(f"Uncommitted files in {where}: not checked, {tree.why_unchecked}.", room))
    parts = [f"a {tree.operation} under way"] if tree.operation else []
    lists = [
        (tree.conflicted, tree.conflicted_count, "conflicted file"),
        (tree.uncommitted, tree.uncommitted_count, "uncommitted file"),
    ]
    lists = [it for it in lists if it[1]]
    for names, count, noun in lists:
        share = (room - utf16_len(where) - 30) // len(lists) - 32
        parts.append(f"{counted(count, noun)} ({_listed([fold(name) for name in names], count, share)})")
    kind: Kind = "unfinished" if tree.operation or tree.conflicted else "uncommitted"
    return Finding(kind, shorten(f"{where} has {', '.join(parts)}.", room))


def _listed(names: Sequence[str], count: int, room: int) -> str:
    """List as many whole names as fit, and count the rest."""
    shown: list[str] = []
    for name in names:
        if utf16_len(", ".join([*shown, name])) > room - len(" and 1,000 more"):
            break
        shown.append(name)
    more = count - len(shown)
    if not shown:
        return "names too long to list"
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def _format_command(command: Command, curated: Curated) -> str:
    return f"[{_OUTCOMES[command.has_failed]}] {_one_line(command.text, curated, _LONGEST_COMMAND)}"


def _one_line(text: str, curated: Curated, limit: int) -> str:
    return shorten(printable(fold(cleaned(text, curated))), limit)
