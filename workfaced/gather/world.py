"""Looks at the repos and paths that the notes concern, and keeps their baseline."""

from functools import partial

from msgspec import structs

from workfaced.data.baseline import KeptHead
from workfaced.gather import locations, relocation
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.looking import look, session_cwd
from workfaced.notes import live_states
from workfaced.notes.references import head_mentions, path_references
from workfaced.notes.tranche import LiveStateRecord, Location, RecordedHead
from workfaced.reality.branches import has_commit
from workfaced.reality.check import Reality
from workfaced.reality.checkout import Checkout
from workfaced.reality.commits import total
from workfaced.reality.observation import MAX_PATHS, MAX_REPOS, Observation, Subject, Timing, observe
from workfaced.session.effects import ExtendLineage, MendFolder, SaveBaseline, SaveLiveStateRecord
from workfaced.session.facts import CommitCount, NotesSnapshot
from workfaced.store.attachments import Attachments
from workfaced.store.history import History

_MOST_CLAIMS = 4
_SECONDS_UNTIL_A_FETCH_SHOWS = 30


def observe_notes(
    gatherer: Gatherer, snapshot: NotesSnapshot, timing: Timing = "earlier", checks_paths: bool = True
) -> Observation:
    """Look at all that the notes concern, and add what can be added to their baseline."""
    database = gatherer.services.database
    tranche = snapshot.tranche
    stored = History(database, tranche.id).baseline(snapshot.substance_at, snapshot.live_state_at)
    subject = Subject(
        cwd=session_cwd(gatherer, tranche),
        has_session=gatherer.caller.session is not None,
        location=snapshot.repos.own.current,
        references=path_references(snapshot.notes, gatherer.request.home),
        baseline=stored,
        substance_at=snapshot.substance_at,
        timing=timing if snapshot.substance_at == snapshot.written_at else "earlier",
        has_written_live_state=timing == "own write" and snapshot.live_state_at == snapshot.written_at,
        known_worktrees=relocation.known_worktrees(snapshot),
        checks_paths=checks_paths,
        wants_siblings=checks_paths and bool(head_mentions(snapshot.notes)),
    )
    question = (tranche.id, snapshot.notes.digest, subject.cwd, checks_paths, timing)
    observation = look(gatherer, question, partial(observe, subject))
    in_this_clone = relocation.in_this_clone(gatherer, snapshot, subject, observation)
    if in_this_clone:
        observation = look(gatherer, (*question, "in this clone"), partial(observe, in_this_clone))
    if subject.has_written_live_state:
        baseline = structs.replace(observation.baseline, kept=_others_heads(gatherer, snapshot, observation))
        observation = structs.replace(observation, baseline=baseline)

    if observation.baseline != stored:
        gatherer.catch_up.append(SaveBaseline(tranche.id, snapshot.substance_at, observation.baseline))
    # Only a write puts anything into the folder. A look never does.
    if timing == "own write" or (timing == "just now" and subject.location):
        _record_in_folder(gatherer, snapshot, observation, subject.has_written_live_state)
    return observation


def read_reality(gatherer: Gatherer, snapshot: NotesSnapshot, observation: Observation) -> Reality:
    """Add each repo's new commits to what has been observed. It may wait for git."""
    repos = gatherer.services.commit_counter.repos(observation)
    paths = len(path_references(snapshot.notes, gatherer.request.home))
    return Reality(observation, repos, max(paths - MAX_PATHS, 0), _absent_commits(gatherer, snapshot, observation))


def _absent_commits(gatherer: Gatherer, snapshot: NotesSnapshot, observation: Observation) -> frozenset[str]:
    """Return the commits that the notes give as HEAD, and that none of their repos has."""
    heads = {checkout: head for checkout, head in observation.heads.items() if head.sha}
    known = [sha for sha, _ in observation.baseline.heads.values()]
    known += (head.sha for head in (*heads.values(), *observation.sibling_heads.values()))

    def is_absent(sha: str, checkout: Checkout) -> bool:
        question = (checkout, heads[checkout].signature, sha, gatherer.request.now // _SECONDS_UNTIL_A_FETCH_SHOWS)
        return gatherer.services.git.ask(question, partial(has_commit, checkout.path, sha)) is False

    claimed = {it.claimed for it in head_mentions(snapshot.notes)[:_MOST_CLAIMS] if it.claimed and heads}
    unknown = (sha for sha in claimed if not any(it.startswith(sha) for it in known))
    return frozenset(sha for sha in unknown if all(is_absent(sha, checkout) for checkout in heads))


def count_commits(gatherer: Gatherer, snapshot: NotesSnapshot) -> CommitCount:
    observation = observe_notes(gatherer, snapshot, checks_paths=False)
    return total(gatherer.services.commit_counter.repos(observation), observation)


def record_write(gatherer: Gatherer, snapshot: NotesSnapshot) -> None:
    """Record where the caller has just written from and, if that changed the substance, how the world stood."""
    if snapshot.needs_mending:
        gatherer.catch_up.append(MendFolder(snapshot.tranche))
    if snapshot.substance_at == snapshot.written_at:
        earlier = History(gatherer.services.database, snapshot.tranche.id).versions(limit=2)
        substances = dict.fromkeys((*(it.substance for it in reversed(earlier)), snapshot.notes.substance))
        gatherer.catch_up.append(ExtendLineage(snapshot.tranche, tuple(substances)))
        observation = observe_notes(gatherer, snapshot, "own write")
        locations.record_write(gatherer, snapshot, observation.here, observation.cwd_checkout is not None)
    else:
        locations.record_write(
            gatherer, snapshot, *locations.location_at(gatherer, session_cwd(gatherer, snapshot.tranche))
        )


def _others_heads(gatherer: Gatherer, snapshot: NotesSnapshot, observation: Observation) -> dict[str, KeptHead]:
    """Return where the count stood in each work tree in which only other sessions work. This write leaves it so."""
    database = gatherer.services.database
    before = History(database, snapshot.tranche.id).last_baseline_before(snapshot.live_state_at)
    others = Attachments(database).of_others(snapshot.tranche.id, gatherer.caller.session)
    worktrees = {it.worktree for it in others if it.worktree and not it.until}
    labels = live_states.by_label(snapshot.notes)
    worktrees |= {
        it.worktree for it in snapshot.repos.own.locations if live_states.label_for(it.worktree, it.branch) in labels
    }
    if not (before.live_state_at and observation.own_checkout):
        return {}
    worktrees.discard(observation.own_checkout.path)
    return {it: before.kept.get(it) or KeptHead(before.live_state_at, before.heads.get(it)) for it in worktrees}


def _record_in_folder(gatherer: Gatherer, snapshot: NotesSnapshot, observation: Observation, is_own: bool) -> None:
    is_recorded = snapshot.repos.record_of(snapshot.notes.live_state) is not None
    if (is_recorded and not is_own) or snapshot.read_error or not gatherer.services.root.holds(snapshot.tranche):
        return
    heads = []
    for checkout in list(observation.heads)[:MAX_REPOS]:
        if checkout.path in observation.baseline.heads and checkout.repo.isprintable():
            sha, branch = observation.baseline.heads[checkout.path]
            heads.append(
                RecordedHead(locations.identified(gatherer, Location(checkout.path, checkout.repo, branch)), sha)
            )
    record = LiveStateRecord(snapshot.notes.live_state, snapshot.live_state_at, tuple(heads))
    gatherer.catch_up.append(SaveLiveStateRecord(snapshot.tranche, record, gatherer.request.home))
