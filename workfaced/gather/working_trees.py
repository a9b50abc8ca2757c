"""Gathers what is uncommitted where the tranche's sessions work."""

from workfaced.gather.gatherer import Gatherer
from workfaced.gather.looking import look, session_cwd
from workfaced.gather.running import running_ids
from workfaced.notes.tranche import Tranche
from workfaced.reality.checkout import Checkout, Finder, Head
from workfaced.reality.disk import Disk
from workfaced.store.local.attachments import Attachments
from workfaced.store.local.locations import Locations

_MOST_WORKTREES = 4
# Not every host tells us whether a session is still open. One that was attached this lately is taken to be.
_RECENT_SECONDS = 12 * 3600


def start_ahead(gatherer: Gatherer, tranche: Tranche, seconds: float) -> None:
    """Start git for a hand-over that will follow within that time."""
    for checkout, head in where_sessions_work(gatherer, tranche).items():
        gatherer.services.git.start_status_ahead(checkout, head, seconds)


def start(gatherer: Gatherer, tranche: Tranche, is_compaction: bool = False) -> dict[Checkout, Head]:
    """Start git where it has not been started ahead, and return those work trees for `GitQuestions.status`."""
    heads = where_sessions_work(gatherer, tranche)
    for checkout, head in heads.items():
        gatherer.services.git.start_status(checkout, head, gatherer.request.id, is_compaction)
    return heads


def where_sessions_work(gatherer: Gatherer, tranche: Tranche) -> dict[Checkout, Head]:
    """Return the caller's work tree first. A caller with no session counts only if it is in the tranche's repo."""
    database = gatherer.services.database
    others = [it for it in Attachments(database).of_others(tranche.id, gatherer.caller.session) if not it.until]
    is_old = [it for it in others if gatherer.request.now - it.since > _RECENT_SECONDS]
    running = running_ids(gatherer) if is_old else set()
    folders = [it.worktree for it in others if it not in is_old or it.session in running]
    cwd = session_cwd(gatherer, tranche)
    location = None if gatherer.caller.session else Locations(database).of(tranche.id)

    def work(disk: Disk) -> dict[Checkout, Head]:
        finder = Finder(disk)
        own = finder.checkout_at(cwd)
        if own and location and own.repo != location.repo:
            own = None
        checkouts = dict.fromkeys(it for it in (own, *map(finder.checkout_at, folders)) if it and not it.problem)
        return {checkout: finder.head(checkout) for checkout in list(checkouts)[:_MOST_WORKTREES]}

    return look(gatherer, ("where sessions work", tranche.id), work)
