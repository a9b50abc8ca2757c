"""Looks at the caller's folder, and at the repos and paths that the notes name."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import TypeVar

from workfaced.gather.gatherer import Gatherer
from workfaced.notes.references import path_references
from workfaced.notes.tranche import Location, Tranche
from workfaced.reality.check import Reality
from workfaced.reality.checkout import Finder
from workfaced.reality.commits import total
from workfaced.reality.disk import Disk
from workfaced.reality.observation import MAX_PATHS, Observation, Subject, Timing, observe
from workfaced.session.effects import SaveBaseline
from workfaced.session.facts import CommitCount, NotesSnapshot
from workfaced.store.local import session_states
from workfaced.store.local.history import History
from workfaced.store.local.locations import Locations
from workfaced.store.shared import notes_file

Found = TypeVar("Found")


def look(gatherer: Gatherer, question: Hashable, work: Callable[[Disk], Found]) -> Found:
    """Run `work` where a path that hangs cannot hold the request up. `question` names it within the request."""
    return gatherer.services.path_looker.look(gatherer.request.id, question, work)


def session_cwd(gatherer: Gatherer, tranche: Tranche) -> str | None:
    """Return the session's folder, also when the question comes from another terminal."""
    caller = gatherer.caller
    if not caller.session or (caller.cwd and caller.surface != "shell"):
        return caller.cwd
    return session_states.load(gatherer.services.database, caller.session, tranche.id).seen.cwd or caller.cwd


def observe_notes(
    gatherer: Gatherer, snapshot: NotesSnapshot, timing: Timing = "earlier", checks_paths: bool = True
) -> Observation:
    """Look at all that the notes concern, and add what can be added to their baseline."""
    database = gatherer.services.database
    tranche = snapshot.tranche
    subject = Subject(
        cwd=session_cwd(gatherer, tranche),
        has_session=gatherer.caller.session is not None,
        location=Locations(database).of(tranche.id),
        references=path_references(snapshot.notes, gatherer.request.home),
        baseline=History(database, tranche.id).baseline(snapshot.substance_at),
        substance_at=snapshot.substance_at,
        timing=timing if snapshot.substance_at == snapshot.written_at else "earlier",
        checks_paths=checks_paths,
    )
    observation = look(
        gatherer, (tranche.id, snapshot.notes.digest, subject.cwd, checks_paths), partial(observe, subject)
    )
    if observation.baseline != subject.baseline:
        gatherer.upkeep.append(SaveBaseline(tranche.id, snapshot.substance_at, observation.baseline))
    return observation


def read_reality(gatherer: Gatherer, snapshot: NotesSnapshot) -> Reality:
    """Look at the paths and repos that the notes concern, and count each repo's new commits."""
    observation = observe_notes(gatherer, snapshot)
    repos = gatherer.services.commit_counter.repos(observation, snapshot.substance_at)
    paths = len(path_references(snapshot.notes, gatherer.request.home))
    return Reality(observation, repos, paths_not_checked=max(paths - MAX_PATHS, 0))


def count_commits(gatherer: Gatherer, snapshot: NotesSnapshot) -> CommitCount:
    observation = observe_notes(gatherer, snapshot, checks_paths=False)
    return total(gatherer.services.commit_counter.repos(observation, snapshot.substance_at), observation)


def location_at(gatherer: Gatherer, folder: str | None) -> tuple[Location | None, bool]:
    """Return a folder's worktree, repo and branch, and whether it is in git."""

    def work(disk: Disk) -> tuple[Location | None, bool]:
        finder = Finder(disk)
        return finder.location_at(folder), finder.checkout_at(folder) is not None

    return look(gatherer, ("location", folder), work) if folder else (None, False)


def new_location(gatherer: Gatherer, tranche: Tranche, here: Location | None, is_in_git: bool) -> Location | None:
    """Return where a write from `here` moves the tranche to, or None if it stays.

    Once it has a location, it does not move out of git, nor to another repo for a word that the owner types there.
    """
    caller = gatherer.caller
    known = Locations(gatherer.services.database).of(tranche.id)
    if not here or here == known:
        return None
    is_in_passing = caller.actor == "owner" and not caller.session
    is_elsewhere = known is not None and here.repo != known.repo
    return None if is_elsewhere and (is_in_passing or not is_in_git) else here


def tranches_here(gatherer: Gatherer) -> list[Tranche]:
    """Return the open tranches last written from this worktree and branch, else from this repo. It runs no git."""
    here, _ = location_at(gatherer, gatherer.caller.cwd)
    if not here:
        return []
    in_repo = Locations(gatherer.services.database).in_repo(here.repo)
    on_branch = [identity for identity, location in in_repo.items() if location == here]
    for identities in (on_branch, in_repo):
        tranches = filter(None, map(gatherer.services.root.by_id, identities))
        found = [tranche for tranche in tranches if not notes_file.is_done(tranche)]
        if found:
            return sorted(found, key=lambda tranche: tranche.name)
    return []
