"""Gathers what is uncommitted where the tranche's sessions work."""

from workfaced.gather import world
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.looking import look
from workfaced.gather.running import running_ids
from workfaced.notes.tranche import Tranche
from workfaced.reality.checkout import Checkout, Finder, Head
from workfaced.reality.disk import Disk
from workfaced.reality.observation import Observation
from workfaced.session.facts import NotesSnapshot
from workfaced.store.local.attachments import Attachments

_MOST_WORKTREES = 4
# Not every host tells us whether a session is still open. One that was attached this lately is taken to be.
_RECENT_SECONDS = 12 * 3600


def start_ahead(gatherer: Gatherer, snapshot: NotesSnapshot, seconds: float) -> None:
    """Start git for a hand-over that will follow within that time."""
    observation = world.observe_notes(gatherer, snapshot)
    for checkout, head in _where_sessions_work(gatherer, snapshot.tranche, observation).items():
        gatherer.services.git.start_status_ahead(checkout, head, seconds)


def start(
    gatherer: Gatherer, tranche: Tranche, observation: Observation, is_compaction: bool = False
) -> dict[Checkout, Head]:
    """Start git where it has not been started ahead, and return those work trees for `GitQuestions.status`."""
    heads = _where_sessions_work(gatherer, tranche, observation)
    for checkout, head in heads.items():
        gatherer.services.git.start_status(checkout, head, gatherer.request.id, is_compaction)
    return heads


def _where_sessions_work(gatherer: Gatherer, tranche: Tranche, observation: Observation) -> dict[Checkout, Head]:
    """Return the caller's work tree first. A caller with no session counts only if it is in the tranche's repo."""
    own = observation.cwd_checkout
    location = None if gatherer.caller.session else observation.location
    heads = {}
    if own and not own.problem and (not location or location.repo == own.repo):
        heads[own] = observation.heads[own]
    seen = {checkout.path for checkout in heads}
    folders = [folder for folder in _folders_of_others(gatherer, tranche) if folder not in seen]

    def with_others(disk: Disk) -> dict[Checkout, Head]:
        finder = Finder(disk)
        others = (it for it in map(finder.checkout_at, folders) if it and not it.problem)
        checkouts = list(dict.fromkeys((*heads, *others)))[:_MOST_WORKTREES]
        return {checkout: heads.get(checkout) or finder.head(checkout) for checkout in checkouts}

    return look(gatherer, ("where sessions work", tranche.id), with_others) if folders else heads


def _folders_of_others(gatherer: Gatherer, tranche: Tranche) -> list[str]:
    attachments = Attachments(gatherer.services.database).of_others(tranche.id, gatherer.caller.session)
    others = [it for it in attachments if not it.until]
    old = [it for it in others if gatherer.request.now - it.since > _RECENT_SECONDS]
    running = running_ids(gatherer) if old else set()
    return [it.worktree for it in others if it not in old or it.session in running]
