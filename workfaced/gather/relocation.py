"""Applies what was recorded in one clone of a repo to another: one that has been moved, or is on another machine."""

from collections.abc import Mapping

from msgspec import structs

from workfaced.gather import locations
from workfaced.gather.gatherer import Gatherer
from workfaced.notes.tranche import Location
from workfaced.reality.observation import Observation, Subject
from workfaced.session.facts import NotesSnapshot


def known_worktrees(snapshot: NotesSnapshot) -> dict[str, str]:
    return {location.worktree: location.repo for location in _known(snapshot)}


def in_this_clone(
    gatherer: Gatherer, snapshot: NotesSnapshot, subject: Subject, observation: Observation
) -> Subject | None:
    """Return the subject with this clone's paths and with the HEADs that the folder records, if that changes it."""
    moved = _moved_worktrees(gatherer, snapshot, observation)
    heads = _recorded_heads(gatherer, snapshot, subject, observation)
    if not (moved or heads):
        return None
    baseline = subject.baseline
    paths = {key: _in(moved, path) for key, path in baseline.paths.items()}
    return structs.replace(
        subject,
        references=[structs.replace(it, path=_in(moved, it.path)) for it in subject.references],
        baseline=structs.replace(baseline, heads=baseline.heads | heads, paths=paths),
    )


def _moved_worktrees(gatherer: Gatherer, snapshot: NotesSnapshot, observation: Observation) -> dict[str, str]:
    """Map each folder in which the caller's repo used to be, and no longer is, to the caller's work tree."""
    own = observation.own_checkout
    if not (own and observation.absent_worktrees):
        return {}
    here = Location(own.path, own.repo, "")
    homes = {machine.home: gatherer.request.home for machine in snapshot.repos.machines}
    moved: dict[str, str] = {}
    for location in _known(snapshot):
        if location.worktree in observation.absent_worktrees and locations.is_same_repo(gatherer, location, here):
            # The notes may give it as `~/…`, which has been read with this machine's home.
            under_our_home = _in(homes, location.worktree)
            moved |= {location.worktree: own.path, under_our_home: own.path}
    return moved


def _recorded_heads(
    gatherer: Gatherer, snapshot: NotesSnapshot, subject: Subject, observation: Observation
) -> dict[str, tuple[str, str]]:
    """Return the folder's HEADs for the work trees that this machine has no baseline of."""
    record = snapshot.repos.record_of(snapshot.notes.live_state)
    if not record or subject.has_written_live_state:
        return {}
    found = {}
    for checkout, remote in observation.remotes.items():
        head = observation.heads[checkout]
        here = Location(checkout.path, checkout.repo, head.branch)
        # A sibling work tree's HEAD says nothing of this one's.
        others = (it for it in record.heads if it.location.repo != here.repo or it.location.worktree == here.worktree)
        fitting = [it for it in others if _is_same_repo(gatherer, observation, it.location, here, remote)]
        if fitting:
            recorded = min(fitting, key=lambda it: it.location.branch != head.branch)
            found[checkout.path] = (recorded.sha, recorded.location.branch)
    return found


def _is_same_repo(gatherer: Gatherer, observation: Observation, known: Location, here: Location, remote: str) -> bool:
    """Two repos that have both been observed need no further look: only a remote can make one the other's clone."""
    if known.repo != here.repo and any(checkout.repo == known.repo for checkout in observation.heads):
        return locations.are_tied_by_a_remote(known, here, remote)
    return locations.is_same_repo(gatherer, known, here)


def _known(snapshot: NotesSnapshot) -> list[Location]:
    heads = (head for machine in snapshot.repos.machines for head in machine.live_state.heads)
    places = (*snapshot.repos.locations, *(head.location for head in heads))
    return [location for location in places if location.remote or location.roots]


def _in(moved: Mapping[str, str], path: str) -> str:
    old = max((old for old in moved if old and f"{path}/".startswith(f"{old}/")), key=len, default=None)
    return moved[old] + path[len(old) :] if old else path
