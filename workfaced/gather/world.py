"""Looks at the repos and paths that the notes concern, and keeps their baseline."""

from functools import partial

from msgspec import structs

from workfaced.gather import locations, relocation
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.looking import look, session_cwd
from workfaced.notes.references import path_references
from workfaced.notes.tranche import LiveStateRecord, Location, RecordedHead
from workfaced.reality.check import Reality
from workfaced.reality.commits import total
from workfaced.reality.observation import MAX_PATHS, MAX_REPOS, Observation, Subject, Timing, observe
from workfaced.session.effects import KeptHead, SaveBaseline, SaveLiveStateRecord
from workfaced.session.facts import CommitCount, NotesSnapshot
from workfaced.store.local.attachments import Attachments
from workfaced.store.local.history import History
from workfaced.store.local.locations import Locations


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
        location=Locations(database).of(tranche.id),
        references=path_references(snapshot.notes, gatherer.request.home),
        baseline=stored,
        substance_at=snapshot.substance_at,
        timing=timing if snapshot.substance_at == snapshot.written_at else "earlier",
        has_written_live_state=timing == "own write" and snapshot.live_state_at == snapshot.written_at,
        known_worktrees=relocation.known_worktrees(snapshot),
        checks_paths=checks_paths,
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
        gatherer.upkeep.append(SaveBaseline(tranche.id, snapshot.substance_at, observation.baseline))
    if checks_paths and (subject.location or timing == "own write"):
        _record_in_folder(gatherer, snapshot, observation, subject.has_written_live_state)
    return observation


def read_reality(gatherer: Gatherer, snapshot: NotesSnapshot, observation: Observation) -> Reality:
    """Add each repo's new commits to what has been observed. It may wait for git."""
    repos = gatherer.services.commit_counter.repos(observation)
    paths = len(path_references(snapshot.notes, gatherer.request.home))
    return Reality(observation, repos, paths_not_checked=max(paths - MAX_PATHS, 0))


def count_commits(gatherer: Gatherer, snapshot: NotesSnapshot) -> CommitCount:
    observation = observe_notes(gatherer, snapshot, checks_paths=False)
    return total(gatherer.services.commit_counter.repos(observation), observation)


def record_write(gatherer: Gatherer, snapshot: NotesSnapshot) -> None:
    """Record where the caller has just written from and, if that changed the substance, how the world stood."""
    if snapshot.substance_at == snapshot.written_at:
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
    if not (before.live_state_at and observation.own_checkout):
        return {}
    worktrees.discard(observation.own_checkout.path)
    return {it: before.kept.get(it) or KeptHead(before.live_state_at, before.heads.get(it)) for it in worktrees}


def _record_in_folder(gatherer: Gatherer, snapshot: NotesSnapshot, observation: Observation, is_own: bool) -> None:
    is_recorded = snapshot.whereabouts.live_state.digest == snapshot.notes.live_state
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
    gatherer.upkeep.append(SaveLiveStateRecord(snapshot.tranche, record, gatherer.request.home))
