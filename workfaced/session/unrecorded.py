"""What is true of the work trees now, and is not in the notes."""

from collections.abc import Sequence

from workfaced.gate import Gate, as_safe
from workfaced.notes.text import counted, fold, utf16_len
from workfaced.session.facts import WorkingTree
from workfaced.session.findings import Finding, Kind, describe_head

# For all the work trees together, in UTF-16 units.
_TREE_UNITS = 750


def state_of(trees: Sequence[WorkingTree], gate: Gate) -> list[Finding]:
    """Describe each work tree, clean or not, for a session that has no notes to compare it with."""
    clean = [
        Finding("uncommitted", f"{_path_and_head(tree, gate, _TREE_UNITS)} has nothing uncommitted.")
        for tree in trees
        if not _is_unclean(tree)
    ]
    return clean + about_working_trees(trees, gate)


def about_working_trees(trees: Sequence[WorkingTree], gate: Gate) -> list[Finding]:
    """Return a finding for each work tree that is not clean."""
    unclean = [it for it in trees if _is_unclean(it)]
    return [_about(tree, gate, _TREE_UNITS // len(unclean) - len("- \n")) for tree in unclean]


def _is_unclean(tree: WorkingTree) -> bool:
    return bool(tree.why_unchecked or tree.operation or tree.conflicted or tree.uncommitted)


def _path_and_head(tree: WorkingTree, gate: Gate, room: int) -> str:
    return f"{gate.clean(tree.path).shortened(room // 3)} ({describe_head(tree.branch, tree.sha, gate)})"


def _about(tree: WorkingTree, gate: Gate, room: int) -> Finding:
    where = _path_and_head(tree, gate, room)
    if tree.why_unchecked:
        text = gate.clean(f"Uncommitted files in {where}: not checked, {tree.why_unchecked}.")
        return Finding("unchecked", text.shortened(room))
    parts = [f"a {tree.operation} under way"] if tree.operation else []
    lists = [
        (tree.conflicted, tree.conflicted_count, "conflicted file"),
        (tree.uncommitted, tree.uncommitted_count, "uncommitted file"),
    ]
    lists = [it for it in lists if it[1]]
    for names, count, noun in lists:
        share = (room - utf16_len(where) - 30) // len(lists) - 32
        parts.append(f"{counted(count, noun)} ({_listed([fold(gate.clean(name)) for name in names], count, share)})")
    kind: Kind = "unfinished" if tree.operation or tree.conflicted else "uncommitted"
    return Finding(kind, as_safe(f"{where} has {', '.join(parts)}.").shortened(room))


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
