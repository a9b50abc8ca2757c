"""Finds the commits that a tranche's work has made."""

from workfaced.gather.gatherer import Gatherer
from workfaced.gather.looking import look
from workfaced.notes.text import stamp
from workfaced.notes.tranche import Location
from workfaced.reality import branches
from workfaced.reality.checkout import Finder
from workfaced.reality.disk import Disk
from workfaced.reality.git import Commit
from workfaced.session.facts import NotesSnapshot
from workfaced.store.history import History
from workfaced.tranche import archive, notes_file


def commits_of(gatherer: Gatherer, snapshot: NotesSnapshot, location: Location) -> list[Commit]:
    """Return them, the oldest first: a side branch's own, or else the user's from while the work was open."""

    def default_branches(disk: Disk) -> tuple[str, ...]:
        finder = Finder(disk)
        checkout = finder.checkout_at(location.worktree)
        return branches.default_branches(finder, checkout) if checkout else ()

    defaults = look(gatherer, ("default branches", location.worktree), default_branches)
    commits, are_its_own = (
        branches.own_commits(location.worktree, location.branch, defaults) if defaults else ([], True)
    )
    if are_its_own:
        return commits[::-1]
    versions = History(gatherer.services.database, snapshot.tranche.id).versions()
    first_seen = min((it.written_at for it in versions), default=snapshot.written_at)
    first_logged = _first_stamp(snapshot)
    finished = notes_file.done_at(snapshot.tranche) or float("inf")

    def is_since_it_began(commit: Commit) -> bool:
        # Our history may be younger than the work, as on a second machine.
        if first_logged and first_logged < stamp(first_seen):
            return stamp(commit.time) >= first_logged
        return commit.time >= int(first_seen)

    return [it for it in reversed(commits) if is_since_it_began(it) and it.time <= finished]


def _first_stamp(snapshot: NotesSnapshot) -> str:
    chunks = (archive.as_notes("\n".join(lines).encode()) for _, lines in archive.chunks(snapshot.tranche))
    stamps = [chunk.entry_stamp(entry) for chunk in chunks for entry in chunk.entries_in(range(chunk.line_count))]
    return min((*stamps, *map(snapshot.notes.entry_stamp, snapshot.notes.entries)), default="")
