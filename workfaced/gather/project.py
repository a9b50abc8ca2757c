"""The caller's *project*: a repo with all its worktrees or, outside git, the folder where it runs."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from workfaced.conversation.past import PastSession, Within
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.looking import look
from workfaced.notes.tranche import Location
from workfaced.reality import branches
from workfaced.reality.checkout import Checkout, Finder
from workfaced.reality.disk import Disk


class Project(Struct, frozen=True):
    here: Location
    folders: tuple[str, ...]
    # These are for one in git.
    checkout: Checkout | None = None
    default_branches: tuple[str, ...] = ()


def project_of(gatherer: Gatherer) -> Project | None:
    """Return None in the home folder, which is no project. A repo there is no repo."""
    cwd = gatherer.caller.cwd

    def find(disk: Disk) -> Project | None:
        finder = Finder(disk)
        with suppress(OSError):
            real = finder.resolve(cwd or "")[0]
            home = finder.resolve(gatherer.request.home)[0]
            checkout = finder.checkout_at(real)
            if checkout and checkout.path == home:
                checkout = None
            here = finder.location_at(real) if checkout else Location(real, real, "")
            if checkout and here:
                return Project(
                    here,
                    tuple(branches.worktrees(finder, checkout)),
                    checkout,
                    branches.default_branches(finder, checkout),
                )
            if here and not f"{home}/".startswith(f"{real}/"):
                return Project(here, (real,))
        return None

    return look(gatherer, ("project", cwd), find) if cwd and cwd.startswith("/") and "\0" not in cwd else None


def sessions_of(gatherer: Gatherer, project: Project, host: str | None, since: float = 0) -> Iterator[PastSession]:
    """Yield the project's sessions in one host or in all, the latest first."""
    for found in gatherer.hosts.past_sessions(gatherer, host, Within(project.folders, since)):
        if found.cwd in project.folders or (project.checkout and _is_in_repo(gatherer, project.checkout, found.cwd)):
            yield found


def was_on_this_branch(gatherer: Gatherer, project: Project, session: PastSession) -> bool:
    """Return whether a session ended on the caller's branch or, where there is none, in the caller's worktree."""

    def branch_at_its_end(disk: Disk) -> tuple[str, str]:
        finder = Finder(disk)
        checkout = finder.checkout_at(session.cwd)
        if not checkout or checkout.problem:
            return session.cwd, session.branch
        moves = branches.checkouts_since(finder, checkout, session.branch_at or session.time)
        later = [left for time, left in moves if time > session.time]
        if session.branch and (session.branch_at == session.time or len(later) == len(moves)):
            return checkout.path, session.branch
        return checkout.path, later[0] if later else finder.head(checkout).branch

    if not project.checkout:
        return True
    worktree, branch = look(gatherer, ("branch of", session.session), branch_at_its_end)
    return branch == project.here.branch if project.here.branch else worktree == project.here.worktree


def _is_in_repo(gatherer: Gatherer, repo: Checkout, folder: str) -> bool:
    """A folder below a worktree may be a submodule's, or another repo's."""
    found = look(gatherer, ("repo of", folder), lambda disk: Finder(disk).checkout_at(folder))
    return found is not None and found.common_dir == repo.common_dir
