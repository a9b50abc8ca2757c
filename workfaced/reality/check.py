"""The reality check: where git and the disk disagree with the notes. It works on what has been looked at already."""

from collections.abc import Iterator

from msgspec import Struct

from workfaced.handover.placeholders import is_skeleton
from workfaced.notes import damage
from workfaced.notes.references import PathReference, head_mentions
from workfaced.notes.text import ago, counted, fold, shorten
from workfaced.reality.checkout import Checkout
from workfaced.reality.commits import Repo, total
from workfaced.reality.git import MAX_COMMITS, Tip, Unknown
from workfaced.reality.observation import MAX_PATHS, MAX_REPOS, Observation
from workfaced.session.facts import CommitCount, NotesSnapshot
from workfaced.session.findings import Finding, describe_head

_MOST_COMMITS_OF_A_REPO = 10
_MOST_COMMITS = 30
_MOST_HEADS_NAMED = 4
_QUOTED_UNITS = 120
# What the reflog calls each way of moving HEAD, and what we do.
_MOVES = {"reset": "a reset", "pull": "a pull", "rebase": "a rebase", "commit (amend": "an amend"}


class Reality(Struct, frozen=True):
    observation: Observation
    repos: list[Repo]
    # How many paths the notes name past the limit.
    paths_not_checked: int

    @property
    def commits(self) -> CommitCount:
        return total(self.repos, self.observation)

    @property
    def repos_not_counted(self) -> list[Checkout]:
        return list(self.observation.heads)[MAX_REPOS:]


def findings(snapshot: NotesSnapshot, reality: Reality, is_for_agent: bool) -> list[Finding]:
    """Return all that is amiss. Omitted lines are passed over, and so is a repo that only they name."""
    omitted = snapshot.curated.omitted
    observation = reality.observation
    named = {observation.own_checkout, *(found for path, found in observation.paths if path.line not in omitted)}
    return [
        *_damage(snapshot, is_for_agent),
        *_wrong_heads(snapshot, reality),
        *(_gone(snapshot, observation, reference) for reference in observation.gone if reference.line not in omitted),
        *_behind([repo for repo in reality.repos if repo.checkout in named]),
        *_unchecked(snapshot, reality, named),
    ]


def what_was_checked(snapshot: NotesSnapshot, reality: Reality, now: float, has_edits: bool) -> str:
    """Say what was compared, for when nothing was found."""
    omitted = snapshot.curated.omitted
    whereabouts = reality.observation.baseline.paths
    paths = [it for it, _ in reality.observation.paths if whereabouts.get(it.key, "").startswith("/")]
    counts = {
        "repo": len(reality.repos),
        "HEAD claim": sum(1 for it in head_mentions(snapshot.notes) if it.claimed and it.line not in omitted),
        "path": sum(1 for it in paths if it.line not in omitted),
    }
    checked = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    if not checked:
        return "Nothing was checked: the notes name no repo, HEAD or path."
    verdict = "no new commit" if has_edits else "no change"
    return f"Checked {checked}: {verdict} since the live state was written, {ago(snapshot.age_seconds(now))}."


def _damage(snapshot: NotesSnapshot, is_for_agent: bool) -> Iterator[Finding]:
    notes = snapshot.notes
    if not notes.line_count and snapshot.recorded_lines:
        had = counted(snapshot.recorded_lines, "line")
        yield Finding("empty", f"The notes have been emptied; they had {had}. `workface undo` brings them back.")
    if is_skeleton(notes):
        yield Finding("skeleton", "The notes are still the empty skeleton: nothing has been filled in.")
    if snapshot.on_disk != notes.data:
        text = "The file holds redacted text again. It is not delivered, and the next write by workface takes it out."
        yield Finding("credential", text)
    for index in damage.conflicts(notes):
        text = f"Conflict markers start on file line {index + 1}. Keep the side that is true, and delete the markers."
        yield Finding("conflict", text, index + 1)
    for index, kind in damage.credential_lines(notes).items():
        if not (is_for_agent and index in snapshot.curated.omitted):
            text = f"File line {index + 1} seems to hold {kind}. The owner's `workface redact` takes it out."
            yield Finding("credential", text, index + 1)


def _wrong_heads(snapshot: NotesSnapshot, reality: Reality) -> Iterator[Finding]:
    heads = [repo.tip.sha for repo in reality.repos if isinstance(repo.tip, Tip)]
    recorded = [sha for sha, _ in reality.observation.baseline.heads.values()]
    knows_every_head = len(heads) == len(reality.observation.heads)
    for mention in head_mentions(snapshot.notes):
        # Whatever the words, a sha that was HEAD as they were written was meant as that.
        was_head = (sha for sha in mention.shas if any(full.startswith(sha) for full in recorded))
        claimed = mention.claimed or next(was_head, "")
        if not claimed or any(head.startswith(mention.shas) for head in heads):
            continue
        if any(index in snapshot.curated.omitted for index in snapshot.notes.item(mention.line)[:5]):
            continue
        number = mention.line + 1
        if heads and knows_every_head:
            text = f"{_quote_line(snapshot, mention.line)} HEAD is not {claimed[:12]}: {_real_heads(reality, claimed)}."
            yield Finding("head", text, number)
        else:
            why = "some repo could not be read" if reality.repos else "the notes name no repo"
            yield Finding("unchecked", f"Unchecked: the HEAD on file line {number} ({why}).")


def _real_heads(reality: Reality, claimed: str) -> str:
    said = []
    for repo in reality.repos[:_MOST_HEADS_NAMED]:
        if isinstance(repo.tip, Tip):
            lacks = ", and that clone lacks the commit" if repo.tip.lacked.startswith(claimed) else ""
            said.append(f"{repo.checkout.path} is on {describe_head(repo.tip.branch, repo.tip.sha)}{lacks}")
    more = len(reality.repos) - _MOST_HEADS_NAMED
    return "; ".join(said) + (f"; nor is it in {counted(more, 'more repo')}" if more > 0 else "")


def _gone(snapshot: NotesSnapshot, observation: Observation, reference: PathReference) -> Finding:
    checkout = dict(observation.paths)[reference] if reference.path.startswith("/") else observation.own_checkout
    branch = observation.heads[checkout].branch if checkout else ""
    where = f" from {checkout.path}" + (f" on {shorten(branch, 60)}" if branch else "") if checkout else ""
    text = f"{_quote_line(snapshot, reference.line)} {shorten(reference.written, 200)} is gone{where}."
    return Finding("path", text, reference.line + 1)


def _quote_line(snapshot: NotesSnapshot, index: int) -> str:
    line = fold(damage.masked_lines(snapshot.notes)[index]).lstrip("-*+ ")
    return f'Line {index + 1} says "{shorten(line, _QUOTED_UNITS)}", but'


def _behind(repos: list[Repo]) -> Iterator[Finding]:
    behind = [(it, it.tip) for it in repos if isinstance(it.tip, Tip) and (it.new_commits or _how_it_moved(it.tip))]
    listed: set[str] = set()
    for repo, tip in behind:
        facts = [describe_head(tip.branch, tip.sha), _how_it_moved(tip)]
        if len(repo.new_commits) > MAX_COMMITS:
            facts.append(f"{MAX_COMMITS}+ commits after the notes")
        elif repo.new_commits:
            facts.append(f"{counted(len(repo.new_commits), 'commit')} after the notes")
        text = f"{repo.checkout.path} is on {', '.join(filter(None, facts))}"

        # Fewer each when there are many repos, so that the last one is still heard of.
        share = min(_MOST_COMMITS_OF_A_REPO, _MOST_COMMITS // len(behind))
        newest = [commit for commit in repo.new_commits[:share] if commit.sha not in listed]
        listed.update(commit.sha for commit in newest)
        if newest:
            text += ":" + "".join(f"\n    {commit.sha[:7]} {shorten(commit.subject, 72)}" for commit in newest)
        yield Finding("moved" if tip.dropped or not repo.new_commits else "behind", text)


def _how_it_moved(tip: Tip) -> str:
    """Say how HEAD came from where it was, unless that was by plain commits."""
    if tip.lacked:
        return f"and this clone lacks the commit {tip.lacked[:7]}, at which the live state was written"
    if not tip.base:
        return ""
    sha, branch = tip.base
    if branch != tip.branch:
        return f"a change of branch from {describe_head(branch, sha)}"
    if not tip.dropped:
        return f"after a pull from {sha[:7]}" if "pull" in tip.moves and tip.commits else ""
    named = " and ".join(name for move, name in _MOVES.items() if move in tip.moves)
    how = named or ("a rebase or other rewrite" if tip.commits else "a reset")
    return f"after {how} that dropped {counted(tip.dropped, 'commit')} (it was at {sha[:7]})"


def _unchecked(snapshot: NotesSnapshot, reality: Reality, named: set[Checkout | None]) -> Iterator[Finding]:
    not_counted = [checkout.path for checkout in reality.repos_not_counted if checkout in named]
    if not_counted:
        paths = shorten(", ".join(not_counted), 600)
        yield Finding("unchecked", f"Not counted, past the limit of {MAX_REPOS} repos: {paths}.")
    for repo in reality.repos:
        if repo.checkout in named and isinstance(repo.tip, Unknown):
            yield Finding("unchecked", f"Unchecked: {repo.checkout.path} ({repo.tip.reason}).")
    for reference in reality.observation.unanswered:
        if reference.line not in snapshot.curated.omitted:
            where = f"{shorten(reference.written, 200)} (file line {reference.line + 1})"
            yield Finding("unchecked", f"{where} could not be checked: its disk does not answer.")
    if reality.paths_not_checked:
        beyond = counted(reality.paths_not_checked, "path")
        yield Finding("unchecked", f"Unchecked: the last {beyond}, past the limit of {MAX_PATHS}.")
