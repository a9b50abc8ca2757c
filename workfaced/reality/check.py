"""The reality check: where git and the disk disagree with the notes. It works on what has been looked at already."""

import re
from collections.abc import Iterator

from msgspec import Struct, structs

from workfaced.gate import Gate
from workfaced.handover.placeholders import is_skeleton
from workfaced.notes import damage, live_states
from workfaced.notes.references import HeadMention, PathReference, head_mentions
from workfaced.notes.text import ago, counted
from workfaced.reality.checkout import Checkout
from workfaced.reality.commits import Repo, total
from workfaced.reality.git import MAX_COMMITS, MOST_SUBJECTS, Tip, Unknown
from workfaced.reality.observation import MAX_PATHS, MAX_REPOS, Observation
from workfaced.session.facts import CommitCount, NotesSnapshot
from workfaced.session.findings import Finding, describe_head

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
    # Those that the notes give as HEAD, and that no repo here has.
    absent_commits: frozenset[str] = frozenset()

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
    moved = [repo for repo in reality.repos if repo.checkout in named and _has_moved(repo, snapshot.gate)]
    wrong_heads = []
    stale_lines: dict[Checkout, list[int]] = {}
    for claimed, finding in _wrong_heads(snapshot, reality):
        repo = next((it for it in moved if claimed and _was_at(it, claimed, len(reality.repos) == 1)), None)
        if repo and finding.line and (finding.kind == "head" or (isinstance(repo.tip, Tip) and repo.tip.lacked)):
            stale_lines.setdefault(repo.checkout, []).append(finding.line)
            finding = structs.replace(finding, is_said_elsewhere=True)
        wrong_heads.append(finding)
    return [
        *_damage(snapshot, is_for_agent),
        *wrong_heads,
        *(_gone(snapshot, observation, reference) for reference in observation.gone if reference.line not in omitted),
        *_behind(snapshot, moved, stale_lines),
        *_unchecked(snapshot, reality, named),
    ]


def what_was_checked(snapshot: NotesSnapshot, reality: Reality, now: float, has_edits: bool) -> str:
    """Say what was compared, for when nothing was found."""
    omitted = snapshot.curated.omitted
    found_at = reality.observation.baseline.paths
    paths = [it for it, _ in reality.observation.paths if found_at.get(it.key, "").startswith("/")]
    counts = {
        "repo": len(reality.repos),
        "HEAD claim": sum(1 for it in head_mentions(snapshot.notes) if it.claimed and it.line not in omitted),
        "path": sum(1 for it in paths if it.line not in omitted),
    }
    checked = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    if not checked:
        return "Nothing was checked: the notes name no repo, HEAD or path."
    verdict = "no new commit" if has_edits else "no change"
    when = ago(snapshot.age_seconds(now, reality.commits))
    return f"Checked {checked}: {verdict} since the live state was written, {when}."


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
    for index in damage.two_versions(notes):
        text = f"Two versions of a text stand from file line {index + 1} on. Keep what is true, and delete the labels."
        yield Finding("conflict", text, index + 1)
    for index, kind in damage.credential_lines(notes).items():
        if not (is_for_agent and index in snapshot.curated.omitted):
            text = f"File line {index + 1} seems to hold {kind}. The owner's `workface redact` takes it out."
            yield Finding("credential", text, index + 1)


def _wrong_heads(snapshot: NotesSnapshot, reality: Reality) -> Iterator[tuple[str, Finding]]:
    """Yield each finding with the sha that its line claims, if that is about one of the repos that are counted."""
    heads = [repo.tip.sha for repo in reality.repos if isinstance(repo.tip, Tip)]
    recorded = [sha for sha, _ in reality.observation.baseline.heads.values()]
    knows_every_head = len(heads) == len(reality.observation.heads)
    own_labels = {live_states.label_for(it.path, head.branch) for it, head in reality.observation.heads.items()}
    for mention in head_mentions(snapshot.notes):
        # Whatever the words, a sha that was HEAD as they were written was meant as that.
        was_head = (sha for sha in mention.shas if any(full.startswith(sha) for full in recorded))
        claimed = mention.claimed or next(was_head, "")
        if not claimed or any(head.startswith(mention.shas) for head in heads):
            continue
        if any(index in snapshot.curated.omitted for index in snapshot.notes.item(mention.line)[:5]):
            continue
        number = mention.line + 1
        sibling = _sibling_meant(snapshot, reality.observation, mention)
        is_lacked = any(isinstance(it.tip, Tip) and it.tip.lacked.startswith(claimed) for it in reality.repos)
        if sibling:
            head = reality.observation.sibling_heads[sibling]
            if not head.sha.startswith(mention.shas):
                real = f"{sibling.path} is on {describe_head(head.branch, head.sha, snapshot.gate)}"
                text = f"{_quote_line(snapshot, mention.line)} HEAD is not {claimed[:12]}: {real}."
                yield "", Finding("head", text, number)
        elif live_states.label_of(snapshot.notes.part_at(mention.line)) not in ("", *own_labels):
            continue  # it is about a branch that is checked out nowhere here
        elif heads and (is_lacked or claimed in reality.absent_commits):
            real = _real_heads(reality, snapshot.gate)
            text = (
                f"{_quote_line(snapshot, mention.line)} HEAD is not {claimed[:12]}: {real}, and that clone lacks the "
                "commit. Unless the sha is wrong, the clone is behind the notes: fetch before you change them."
            )
            yield claimed, Finding("clone behind", snapshot.gate.clean(text), number)
        elif heads and knows_every_head:
            real = _real_heads(reality, snapshot.gate)
            text = f"{_quote_line(snapshot, mention.line)} HEAD is not {claimed[:12]}: {real}."
            yield claimed, Finding("head", text, number)
        else:
            why = "some repo could not be read" if reality.repos else "the notes name no repo"
            yield "", Finding("unchecked", f"Unchecked: the HEAD on file line {number} ({why}).")


def _sibling_meant(snapshot: NotesSnapshot, observation: Observation, mention: HeadMention) -> Checkout | None:
    """Return the other worktree that a line is about: by its heading, its words, its sha or where it was written."""
    label = live_states.label_of(snapshot.notes.part_at(mention.line))
    words = re.findall(r"\b(?:on|branch) `?([\w./-]*\w)", snapshot.notes.lines[mention.line])
    own = {head.branch for head in observation.heads.values()}
    for checkout, head in observation.sibling_heads.items():
        if label:
            is_meant = label == live_states.label_for(checkout.path, head.branch)
        elif own.intersection(words):
            is_meant = False
        else:
            was_written_there = observation.location is not None and observation.location.worktree == checkout.path
            is_meant = head.branch in words or (was_written_there and head.sha.startswith(mention.shas))
        if is_meant:
            return checkout
    return None


def _real_heads(reality: Reality, gate: Gate) -> str:
    said = []
    for repo in reality.repos[:_MOST_HEADS_NAMED]:
        if isinstance(repo.tip, Tip):
            said.append(f"{repo.checkout.path} is on {describe_head(repo.tip.branch, repo.tip.sha, gate)}")
    more = len(reality.repos) - _MOST_HEADS_NAMED
    return "; ".join(said) + (f"; nor is it in {counted(more, 'more repo')}" if more > 0 else "")


def _gone(snapshot: NotesSnapshot, observation: Observation, reference: PathReference) -> Finding:
    checkout = dict(observation.paths)[reference] if reference.path.startswith("/") else observation.own_checkout
    branch = observation.heads[checkout].branch if checkout else ""
    where = (
        f" from {checkout.path}" + (f" on {snapshot.gate.clean(branch).shortened(60)}" if branch else "")
        if checkout
        else ""
    )
    text = f"{_quote_line(snapshot, reference.line)} {_as_written(snapshot, reference)} is gone{where}."
    return Finding("path", text, reference.line + 1)


def _quote_line(snapshot: NotesSnapshot, index: int) -> str:
    line = snapshot.gate.clean(damage.masked_lines(snapshot.notes)[index].lstrip("-*+ \t")).on_one_line()
    return f'Line {index + 1} says "{line.shortened(_QUOTED_UNITS)}", but'


def _as_written(snapshot: NotesSnapshot, reference: PathReference) -> str:
    # What stands around it on its line may be what shows it to be a credential.
    is_masked = reference.line in damage.credential_lines(snapshot.notes)
    return "a path on it" if is_masked else snapshot.gate.clean(reference.written).shortened(200)


def _has_moved(repo: Repo, gate: Gate) -> bool:
    return isinstance(repo.tip, Tip) and bool(repo.new_commits or _how_it_moved(repo.tip, gate))


def _was_at(repo: Repo, sha: str, is_the_only_repo: bool) -> bool:
    if not isinstance(repo.tip, Tip):
        return False
    return is_the_only_repo or (repo.tip.base[0] if repo.tip.base else repo.tip.lacked).startswith(sha)


def _behind(snapshot: NotesSnapshot, repos: list[Repo], stale_lines: dict[Checkout, list[int]]) -> Iterator[Finding]:
    """Report each move once, with the lines that still give the old HEAD."""
    gate = snapshot.gate
    behind = [(it, it.tip) for it in repos if isinstance(it.tip, Tip)]
    listed: set[str] = set()
    for repo, tip in behind:
        facts = [describe_head(tip.branch, tip.sha, gate), _how_it_moved(tip, gate)]
        if len(repo.new_commits) > MAX_COMMITS:
            facts.append(f"{MAX_COMMITS}+ commits after the notes")
        elif repo.new_commits:
            least = "at least " if tip.is_cut_off else ""
            facts.append(f"{least}{counted(len(repo.new_commits), 'commit')} after the notes")
        text = f"{repo.checkout.path} is on {', '.join(filter(None, facts))}"
        if repo.checkout in stale_lines:
            first, *others = stale_lines[repo.checkout]
            also = f" (see also line {', '.join(map(str, others[:_MOST_HEADS_NAMED]))})" if others else ""
            text = f"{_quote_line(snapshot, first - 1)} {text}{also}"

        # Fewer each when there are many repos, so that the last one is still heard of.
        share = min(MOST_SUBJECTS, _MOST_COMMITS // len(behind))
        newest = [commit for commit in repo.new_commits[:share] if commit.sha not in listed]
        listed.update(commit.sha for commit in newest)
        if newest:
            text += ":" + "".join(
                f"\n    {it.sha[:7]} {gate.clean(it.subject, 0, 1000).shortened(72)}" for it in newest
            )
        if tip.lacked:
            yield Finding(
                "clone behind", gate.clean(f"{text}\nSo the clone is behind the notes: fetch before you change them.")
            )
        else:
            yield Finding("moved" if tip.dropped or not repo.new_commits else "behind", text)


def _how_it_moved(tip: Tip, gate: Gate) -> str:
    """Say how HEAD came from where it was, unless that was by plain commits."""
    if tip.lacked:
        return f"and this clone lacks the commit {tip.lacked[:7]}, at which the live state was written"
    if not tip.base:
        return ""
    sha, branch = tip.base
    if branch != tip.branch:
        return f"a change of branch from {describe_head(branch, sha, gate)}"
    if tip.is_cut_off:
        return f"and this shallow clone does not show how it came there from {sha[:7]}"
    if not tip.dropped:
        return f"after a pull from {sha[:7]}" if "pull" in tip.moves and tip.commits else ""
    named = " and ".join(name for move, name in _MOVES.items() if move in tip.moves)
    how = named or ("a rebase or other rewrite" if tip.commits else "a reset")
    return f"after {how} that dropped {counted(tip.dropped, 'commit')} (it was at {sha[:7]})"


def _unchecked(snapshot: NotesSnapshot, reality: Reality, named: set[Checkout | None]) -> Iterator[Finding]:
    not_counted = [checkout.path for checkout in reality.repos_not_counted if checkout in named]
    if not_counted:
        paths = snapshot.gate.clean(", ".join(not_counted)).shortened(600)
        yield Finding("unchecked", f"Not counted, past the limit of {MAX_REPOS} repos: {paths}.")
    for repo in reality.repos:
        if repo.checkout in named and isinstance(repo.tip, Unknown):
            yield Finding("unchecked", f"Unchecked: {repo.checkout.path} ({repo.tip.reason}).")
    for reference in reality.observation.unanswered:
        if reference.line not in snapshot.curated.omitted:
            where = f"{_as_written(snapshot, reference)} (file line {reference.line + 1})"
            yield Finding("unchecked", f"{where} could not be checked: its disk does not answer.")
    if reality.paths_not_checked:
        beyond = counted(reality.paths_not_checked, "path")
        yield Finding("unchecked", f"Unchecked: the last {beyond}, past the limit of {MAX_PATHS}.")
