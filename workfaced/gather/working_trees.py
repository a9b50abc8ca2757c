"""Gathers what is uncommitted where the tranche's sessions work."""

import os

from workfaced.gather import world
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.looking import look
from workfaced.gather.others import attachments_at_work
from workfaced.notes.tranche import Tranche
from workfaced.reality.checkout import Checkout, Finder, Head
from workfaced.reality.disk import Disk
from workfaced.reality.observation import Observation
from workfaced.session.facts import NotesSnapshot

_MOST_WORKTREES = 4


def start_ahead(gatherer: Gatherer, snapshot: NotesSnapshot | None, seconds: float) -> None:
    """Start git for a hand-over that will follow within that time."""
    if snapshot:
        heads = _where_sessions_work(gatherer, snapshot.tranche, world.observe_notes(gatherer, snapshot))
    else:
        heads = _own(gatherer)
    for checkout, head in heads.items():
        gatherer.services.git.start_status_ahead(checkout, head, seconds)


def start_own(gatherer: Gatherer) -> dict[Checkout, Head]:
    """As `start`, for the compaction of a session that has no notes."""
    heads = _own(gatherer)
    for checkout, head in heads.items():
        gatherer.services.git.start_status(checkout, head, gatherer.request.id, is_compaction=True)
    return heads


def start(
    gatherer: Gatherer, tranche: Tranche, observation: Observation, is_compaction: bool = False, max_age: float = 0
) -> dict[Checkout, Head]:
    """Start git where it has not been started ahead, and return those work trees for `GitQuestions.status`."""
    heads = _where_sessions_work(gatherer, tranche, observation)
    for checkout, head in heads.items():
        gatherer.services.git.start_status(checkout, head, gatherer.request.id, is_compaction, max_age)
    return heads


def _own(gatherer: Gatherer) -> dict[Checkout, Head]:
    def find(disk: Disk) -> dict[Checkout, Head]:
        finder = Finder(disk)
        checkout = finder.checkout_at(gatherer.caller.cwd)
        return {checkout: finder.head(checkout)} if checkout and _is_worth_a_look(gatherer, checkout) else {}

    return look(gatherer, ("own work tree", gatherer.caller.cwd), find)


def _where_sessions_work(gatherer: Gatherer, tranche: Tranche, observation: Observation) -> dict[Checkout, Head]:
    """Return the caller's work tree first. A caller with no session counts only if it is in the tranche's repo."""
    own = observation.cwd_checkout
    location = None if gatherer.caller.session else observation.location
    heads = {}
    if own and _is_worth_a_look(gatherer, own) and (not location or location.repo == own.repo):
        heads[own] = observation.heads[own]
    seen = {checkout.path for checkout in heads}
    folders = [it.worktree for it in attachments_at_work(gatherer, tranche) if it.worktree not in seen]

    def with_others(disk: Disk) -> dict[Checkout, Head]:
        finder = Finder(disk)
        others = (it for it in map(finder.checkout_at, folders) if it and _is_worth_a_look(gatherer, it))
        checkouts = list(dict.fromkeys((*heads, *others)))[:_MOST_WORKTREES]
        return {checkout: heads.get(checkout) or finder.head(checkout) for checkout in checkouts}

    return look(gatherer, ("where sessions work", tranche.id), with_others) if folders else heads


def _is_worth_a_look(gatherer: Gatherer, checkout: Checkout) -> bool:
    """A repo at the home folder holds the owner's own files, and not the work."""
    return not checkout.problem and checkout.path != os.path.realpath(gatherer.request.home)
