"""Which repos and branches a tranche belongs to, and which tranches belong to the caller's."""

import os
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress

from msgspec import structs

from workfaced.gather.gatherer import Gatherer
from workfaced.gather.looking import look
from workfaced.notes.tranche import Location, Tranche
from workfaced.reality import identity
from workfaced.reality.checkout import Finder
from workfaced.reality.disk import Disk
from workfaced.session.effects import SaveLocation
from workfaced.session.facts import Nearby, NotesSnapshot
from workfaced.tranche import notes_file

_MOST_TRANCHES_ON_THE_LOOP = 2000


def location_at(gatherer: Gatherer, folder: str | None) -> tuple[Location | None, bool]:
    """Return a folder's worktree, repo and branch, and whether it is in git."""

    def work(disk: Disk) -> tuple[Location | None, bool]:
        finder = Finder(disk)
        return finder.location_at(folder), finder.checkout_at(folder) is not None

    return look(gatherer, ("location", folder), work) if folder else (None, False)


def identified(gatherer: Gatherer, location: Location, with_roots: bool = True) -> Location:
    """Add what the location's repo is known by. For its roots, git runs once."""

    def work(disk: Disk) -> tuple[str, Hashable] | None:
        finder = Finder(disk)
        checkout = finder.checkout_at(location.worktree)
        if not checkout or checkout.problem:
            return None
        return identity.remote_of(finder, checkout), identity.signature_of(finder, checkout)

    found = look(gatherer, ("identity", location.worktree), work)
    if not found:
        return location
    remote, signature = found
    roots = gatherer.services.git.roots(location.worktree, signature) if with_roots else ()
    return structs.replace(location, remote=remote, roots=roots)


def is_same_repo(gatherer: Gatherer, known: Location, here: Location) -> bool:
    """Return whether a recorded location is in the repo of `here`, or in another clone of it."""
    if not (known.remote or known.roots):
        return known.repo == here.repo
    remote = identified(gatherer, here, with_roots=False).remote
    if are_tied_by_a_remote(known, here, remote):
        return True
    if known.repo == here.repo:
        roots = identified(gatherer, here).roots
        return not (roots and known.roots) or not set(roots).isdisjoint(known.roots)
    # Repos that were made from one template share their roots. To read them walks the whole history, so it comes last.
    if not known.roots or (known.remote and remote) or _is_a_repo(gatherer, known.repo):
        return False
    return not set(identified(gatherer, here).roots).isdisjoint(known.roots)


def are_tied_by_a_remote(known: Location, here: Location, remote: str) -> bool:
    """Return whether one was cloned from the other, or both from one place. `remote` is that of `here`."""
    return (bool(known.remote) and known.remote in (remote, here.repo)) or remote == known.repo


def record_write(gatherer: Gatherer, snapshot: NotesSnapshot, here: Location | None, is_in_git: bool) -> None:
    """Remember where the notes have just been written from.

    Once it has a location, a write from outside git does not count, nor a word that the owner types in another repo.
    """
    caller = gatherer.caller
    current = snapshot.repos.own.current
    if not here:
        return
    is_in_passing = caller.actor == "owner" and not caller.session
    if current and here.repo != current.repo and (is_in_passing or not is_in_git):
        return
    has_written_live_state = snapshot.live_state_at == snapshot.written_at
    is_detached = is_in_git and not here.branch
    is_own = not current or (has_written_live_state and not is_detached)

    here = structs.replace(here, is_own=is_own)
    recorded = [it for it in snapshot.repos.own.locations if _place(it) == _place(here)]
    is_known = any((it.roots or not is_in_git) and it.is_own >= is_own for it in recorded)
    if is_known and is_own and is_in_git:  # it may have been given a remote since
        is_known = recorded[-1].remote == identified(gatherer, here, with_roots=False).remote
    if not is_known or (is_own and not (current and _place(current) == _place(here))):
        gatherer.catch_up.append(SaveLocation(snapshot.tranche, identified(gatherer, here), gatherer.request.home))


def tranches_here(gatherer: Gatherer) -> list[Nearby]:
    """Return the open tranches that fit the caller's folder best; for a submodule with none, the repo around it."""
    folder = gatherer.caller.cwd
    while folder:
        here, is_in_git = location_at(gatherer, folder)
        if not here:
            break
        found = _best_fitting(gatherer, here, is_in_git)
        if found:
            return found
        folder = os.path.dirname(here.worktree) if "/.git/modules/" in here.repo else None
    return []


def belongs_here(gatherer: Gatherer, tranche: Tranche, here: Location) -> bool:
    """Return whether a tranche is of that repo, or of none that we know."""
    known = gatherer.services.root.repos.read(tranche).locations
    return not known or any(is_same_repo(gatherer, location, here) for location in known)


def tranches_of(gatherer: Gatherer, here: Location, among: Iterable[Tranche]) -> list[Tranche]:
    """Return those that have been written from that repo or folder, finished or not."""
    root = gatherer.services.root
    found = (it for it in among if any(is_same_repo(gatherer, known, here) for known in root.repos.read(it).locations))
    return [root.at(it.name) if root.holds(it) else it for it in found]


def _best_fitting(gatherer: Gatherer, here: Location, is_in_git: bool) -> list[Nearby]:
    fits: dict[str, tuple[int, Nearby]] = {}
    for tranche, locations in _all_locations(gatherer):
        if is_in_git:
            ranked = [(_rank(it, here), it) for it in locations if is_same_repo(gatherer, it, here)]
        else:
            # The innermost folder fits best.
            ranked = [(-len(it.repo), it) for it in locations if _holds(it, here.repo, gatherer.request.home)]
        if ranked and not notes_file.is_done(tranche) and notes_file.exists(tranche):
            rank, location = min(reversed(ranked), key=lambda pair: pair[0])
            is_same_branch = location.branch == here.branch and bool(here.branch or not is_in_git or rank == 0)
            tranche = gatherer.services.root.at(tranche.name) if gatherer.services.root.holds(tranche) else tranche
            written_at = gatherer.services.summaries.at(tranche).written_at
            fits[tranche.id] = (rank, Nearby(tranche, written_at, location.branch, is_same_branch, location.is_own))
    best = min((rank for rank, _ in fits.values()), default=0)
    return sorted((nearby for rank, nearby in fits.values() if rank == best), key=lambda it: it.tranche.name)


def _rank(known: Location, here: Location) -> int:
    """Return how well a location in the same repo fits. Lower is better."""
    if known.is_own and _place(known) == _place(here):
        return 0
    if here.branch and known.branch == here.branch:
        return 1 if known.is_own else 2
    return 3


def _holds(known: Location, folder: str, home: str) -> bool:
    """Return whether a location outside git is that folder or one above it. The home folder is above too much."""
    is_above = folder.startswith(f"{known.repo}/") and not f"{home}/".startswith(f"{known.repo}/")
    return known.repo == folder or (is_above and not (known.branch or known.roots))


def _all_locations(gatherer: Gatherer) -> Iterator[tuple[Tranche, list[Location]]]:
    root = gatherer.services.root
    listed = root.tranches()
    if len(listed) > _MOST_TRANCHES_ON_THE_LOOP:
        gatherer.services.timeouts.leave_loop()
    for tranche in (*listed, *root.tranches_outside()):
        yield tranche, root.repos.read(tranche).locations


def _place(location: Location) -> tuple[str, str]:
    return location.worktree, location.branch


def _is_a_repo(gatherer: Gatherer, folder: str) -> bool:
    def work(disk: Disk) -> bool:
        with suppress(OSError, ValueError):
            return bool(disk.stat(f"{folder}/.git"))
        return False

    return look(gatherer, ("is a repo", folder), work)
