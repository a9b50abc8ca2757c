"""Finds the tranches whose branches have been merged or deleted. It runs git, so no hook waits for it."""

from functools import partial

from workfaced.gather import locations
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.project import project_of
from workfaced.reality.branches import how_they_ended
from workfaced.session.effects import Effect, QueueNotice, SetFlag
from workfaced.store.owner_notices import OwnerNotices
from workfaced.tranche import notes_file

NOTICE_PREFIX = "ended "
_GIT_SECONDS = 10


def find(gatherer: Gatherer) -> tuple[Effect, ...]:
    """Return the effects that stop sessions from attaching to them, and suggest `done` once."""
    project = project_of(gatherer)
    if not (project and project.checkout):
        return ()
    services = gatherer.services
    branches_of = {}
    for tranche in locations.tranches_of(gatherer, project.here, services.root.tranches()):
        # Another machine's branch may never have been checked out here.
        own = services.root.repos.read(tranche).own.locations
        names = {it.branch for it in own if it.is_own and it.repo == project.here.repo}
        if names and names.isdisjoint(("", *project.default_branches)) and not notes_file.is_done(tranche):
            branches_of[tranche] = sorted(names)
    wanted = {branch for branches in branches_of.values() for branch in branches}
    ask = partial(how_they_ended, project.here.worktree, wanted, project.default_branches)
    endings = (services.git.ask(("endings", gatherer.request.id), ask, _GIT_SECONDS) if wanted else None) or {}
    # A branch that is checked out and has no commit yet has no ref either.
    if endings.get(project.here.branch) == "deleted":
        del endings[project.here.branch]
    effects: list[Effect] = []
    for tranche, branches in branches_of.items():
        key = NOTICE_PREFIX + " ".join(branches)
        is_known = any(it.key == key for it in OwnerNotices(services.database, tranche.id).stored())
        if all(map(endings.get, branches)) and not is_known:
            text = (
                f"The branch {branches[-1]} has been {endings[branches[-1]]}, so new sessions no longer attach to "
                f"{tranche.name} by themselves. If that work is finished, run `workface done {tranche.name}`."
            )
            effects += (SetFlag(tranche.id, "branch ended"), QueueNotice(tranche.id, key, text))
    return tuple(effects)
