"""The reality check: where git and the disk disagree with the notes."""

import os
import re
from collections.abc import Iterator

from msgspec import Struct

from workfaced.notes import damage
from workfaced.notes.references import head_mentions, path_references
from workfaced.notes.text import counted, printable, shorten
from workfaced.repos.checkout import Checkout
from workfaced.repos.git import MAX_COMMITS, Tip, Unknown
from workfaced.repos.survey import MAX_REPOS, Repo
from workfaced.session.anchor import places_of
from workfaced.session.workface import MAX_PATHS, Workface
from workfaced.store.local.history import ABSENT, UNSEEN

_MOST_COMMITS = 10
_MOST_OF_A_KIND = 8
_MOVES = {"reset": "a reset", "pull": "a pull", "rebase": "a rebase", "commit (amend": "an amend"}


class Finding(Struct, frozen=True):
    """`kind` is behind, moved, head, path, empty, conflict, credential, lost or unchecked; `line` counts from 1."""

    kind: str
    text: str
    line: int | None = None


def examine(workface: Workface) -> list[Finding]:
    """Omitted lines are passed over, and so is a repo that only they name."""
    omitted = workface.curated.omitted
    named = {workface.own_checkout, *(found for path, found in workface.paths if path.line not in omitted)}
    repos = [repo for repo in workface.survey.repos if repo.checkout in named]
    not_counted = [checkout for checkout in workface.survey.not_counted if checkout in named]
    return [
        *damages(workface),
        *_wrong_heads(workface),
        *_missing_paths(workface),
        *_behind(repos),
        *_unchecked(workface, repos, not_counted),
    ]


def damages(workface: Workface) -> list[Finding]:
    """What is wrong with the file itself. The owner is told of these too."""
    notes, found = workface.notes, []
    if not notes.line_count and (latest := workface.history.latest()):
        had = counted(latest.lines, "line")
        found.append(
            Finding("empty", f"The notes have been emptied; they had {had}. `workface undo` brings them back.")
        )
    if workface.as_on_disk is not notes:
        text = "The file holds redacted text again. It is not delivered, and the next write by workface takes it out."
        found.append(Finding("credential", text))
    for index in damage.conflicts(notes):
        text = f"Conflict markers start on file line {index + 1}. Keep the side that is true, and delete the markers."
        found.append(Finding("conflict", text, index + 1))
    for index, kind in damage.credential_lines(notes).items():
        text = f"File line {index + 1} seems to hold {kind}. The owner's `workface redact` takes it out."
        if not (workface.context.is_agent and index in workface.curated.omitted):
            found.append(Finding("credential", text, index + 1))
    return found


def what_was_checked(workface: Workface) -> str:
    shown = set(workface.curated.visible(range(workface.notes.line_count)))
    paths = [r for r, _ in workface.paths if r.line in shown and workface.anchor.paths.get(r.key, "")[:1] == "/"]
    counts = (
        (len(workface.survey.repos), "repo"),
        (
            sum(bool(mention.claimed) for mention in head_mentions(workface.notes) if mention.line in shown),
            "HEAD claim",
        ),
        (len(paths), "path"),
    )
    if checked := ", ".join(counted(*count) for count in counts if count[0]):
        return f"Checked {checked}: no change since the notes."
    return "Nothing was checked: the notes name no repo, HEAD or path."


def as_lines(findings: list[Finding]) -> list[str]:
    """Short enough for a hand-over, and safe in a terminal: commit subjects and branch names are anyone's text."""
    lines = []
    for kind in dict.fromkeys(finding.kind for finding in findings):
        texts = [finding.text for finding in findings if finding.kind == kind]
        limit = MAX_REPOS if kind in ("behind", "moved") else _MOST_OF_A_KIND
        lines += [f"- {text}" for text in texts[:limit]]
        if texts[limit:]:
            lines.append(f"- … and {len(texts) - limit} more like it.")
    return printable("\n".join(lines)).split("\n") if lines else []


def _behind(repos: list[Repo]) -> Iterator[Finding]:
    behind = [(repo, repo.tip) for repo in repos if isinstance(repo.tip, Tip) and (repo.since or _move(repo.tip))]
    listed: set[str] = set()
    for repo, tip in behind:
        count = f"{MAX_COMMITS}+ commits" if len(repo.since) > MAX_COMMITS else counted(len(repo.since), "commit")
        # Fewer each when there are many repos, so that the last one is still heard of.
        newest = [c for c in repo.since[: min(_MOST_COMMITS, 30 // len(behind))] if c.sha not in listed]
        listed.update(commit.sha for commit in newest)
        subjects = "".join(f"\n    {commit.sha[:7]} {shorten(commit.subject, 72)}" for commit in newest)
        place = f"{shorten(tip.branch, 60) or 'a detached HEAD'} at {tip.sha[:7]}"
        facts = [place, *filter(None, [_move(tip), f"{count} after the notes" * bool(repo.since)])]
        text = f"{repo.checkout.path} is on {', '.join(facts)}{subjects and ':'}{subjects}"
        yield Finding("moved" if tip.dropped or not repo.since else "behind", text)


def _move(tip: Tip) -> str:
    """How HEAD came from where it was, unless by plain commits."""
    if not tip.base:
        return ""
    (sha, branch), dropped = tip.base, counted(tip.dropped, "commit")
    if branch != tip.branch:
        return f"a change of branch from {shorten(branch, 60) or 'a detached HEAD'} at {sha[:7]}"
    named = [name for move, name in _MOVES.items() if move in tip.moves]
    if not tip.dropped:
        return f"after a pull from {sha[:7]}" if "pull" in tip.moves and tip.commits else ""
    how = " and ".join(named) or ("a rebase or other rewrite" if tip.commits else "a reset")
    return f"after {how} that left {dropped} behind (it was at {sha[:7]})"


def _wrong_heads(workface: Workface) -> Iterator[Finding]:
    survey = workface.survey
    heads = [repo.tip.sha for repo in survey.repos if isinstance(repo.tip, Tip)]
    recorded = [sha for sha, _ in workface.anchor.heads.values()]
    for mention in head_mentions(workface.notes):
        # Whatever the words, a sha that was HEAD as they were written was meant as that.
        claimed = mention.claimed or next((sha for sha in mention.shas if any(r.startswith(sha) for r in recorded)), "")
        if not claimed or any(head.startswith(mention.shas) for head in heads):
            continue
        if workface.curated.omitted.keys() & set(workface.notes.item(mention.line)[:5]):
            continue
        number = mention.line + 1
        if not heads or survey.has_unknown or survey.not_counted:
            why = "some repo could not be read" if survey.repos else "the notes name no repo"
            yield Finding("unchecked", f"Unchecked: the HEAD on file line {number} ({why}).")
        else:
            real = ", ".join(dict.fromkeys(head[:7] for head in heads if head)) or "unborn"
            text = f"The notes give HEAD as {claimed[:12]} (file line {number}), but it is {real}."
            yield Finding("head", text, number)


def _missing_paths(workface: Workface) -> Iterator[Finding]:
    for reference, _ in workface.paths:
        was = workface.anchor.paths.get(reference.key, ABSENT)
        if (
            was == ABSENT
            or reference.path in workface.context.finder.present
            or reference.line in workface.curated.omitted
        ):
            continue
        if was == UNSEEN:
            is_gone = reference.path[0] == "/" and _is_missing(reference.path) and _is_gone(reference.path)
        else:
            is_gone = _is_missing(was) and all(map(_is_missing, places_of(reference, workface.folders[:1])))
        if is_gone:
            number = reference.line + 1
            yield Finding("path", f"{shorten(reference.written, 200)} is gone (file line {number}).", number)


def _is_missing(path: str) -> bool:
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def _is_gone(path: str) -> bool:
    """Whether a missing path is likely to have been there once."""
    folder = os.path.dirname(path)
    # Directly under / it is a slash command or a route.
    if folder == "/" or not os.path.isdir(folder):
        return False
    # It may be a command with its arguments, or a file with a place in it.
    return not any(os.path.lexists(path[: found.start()]) for found in re.finditer(r"(?<!/)[ :#(,]", path))


def _unchecked(workface: Workface, repos: list[Repo], not_counted: list[Checkout]) -> Iterator[Finding]:
    if not_counted:
        paths = shorten(", ".join(checkout.path for checkout in not_counted), 600)
        yield Finding("unchecked", f"Not counted, past the limit of {MAX_REPOS} repos: {paths}.")
    for repo in repos:
        if isinstance(repo.tip, Unknown):
            yield Finding("unchecked", f"Unchecked: {repo.checkout.path} ({repo.tip.reason}).")
    if (beyond := len(path_references(workface.notes, workface.context.home)) - MAX_PATHS) > 0:
        yield Finding("unchecked", f"Unchecked: the last {counted(beyond, 'path')}, past the limit of {MAX_PATHS}.")
