"""Gathers the tranches that a session with none might join."""

import os
from contextlib import suppress

from msgspec import structs

from workface_client.hosts import TRANCHE_VARIABLE
from workfaced.data.notice import Notice
from workfaced.errors import Refusal
from workfaced.gather import earlier_work, ended_branches, locations
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.looking import look
from workfaced.gather.project import project_of
from workfaced.notes.tranche import Tranche
from workfaced.reality.checkout import Finder
from workfaced.reality.disk import Disk
from workfaced.session.events import Started
from workfaced.session.facts import Arrival
from workfaced.store import flags, session_states
from workfaced.store.owner_notices import OwnerNotices
from workfaced.tranche import notes_file

# One more than the owner is shown.
_MOST_NEARBY = 13


def arrival_at_start(gatherer: Gatherer, event: Started) -> Arrival:
    has_marker = gatherer.services.root.markers.exists(gatherer.caller.session or "")
    arrival = Arrival(has_marker=has_marker, is_fork=event.source == "branch", worktree=gatherer.caller.cwd or "")
    try:
        if event.previous and event.source != "startup":
            arrival = with_earlier_session(gatherer, arrival, event.previous)
        if event.source == "branch" or arrival.has_marker:
            return arrival
        named = _named_by_environment(gatherer)
        if named:
            return structs.replace(arrival, assigned=named, assigned_by=TRANCHE_VARIABLE)
        arrival = structs.replace(arrival, assigned=_assigned(gatherer), assigned_by="the setting auto_attach")
        arrival = _with_nearby(gatherer, arrival)
        return _with_the_project(gatherer, arrival) if event.is_interactive else arrival
    except (Refusal, OSError) as error:
        return structs.replace(arrival, error=str(error))


def with_earlier_session(gatherer: Gatherer, arrival: Arrival, session: str) -> Arrival:
    """Add the tranche and the state of the session that this one follows. Raises Refusal if its marker is bad."""
    tranche = gatherer.services.root.attached(session, gatherer.request.home)
    state = session_states.load(gatherer.services.database, session, tranche.id if tranche else "")
    return structs.replace(arrival, earlier=tranche, earlier_session=session, earlier_state=state)


def _with_nearby(gatherer: Gatherer, arrival: Arrival) -> Arrival:
    database = gatherer.services.database
    nearby = []
    notices: list[tuple[str, Notice]] = []
    for found in locations.tranches_here(gatherer)[:_MOST_NEARBY]:
        tranche = found.tranche
        known = flags.of(database, tranche.id)
        is_foreign = "known here" not in known and bool(gatherer.services.root.repos.read(tranche).others)
        nearby.append(structs.replace(found, has_ended="branch ended" in known, is_foreign=is_foreign))
        stored = OwnerNotices(database, tranche.id).stored() if "branch ended" in known else ()
        notices += ((tranche.id, it) for it in stored if it.text and it.key.startswith(ended_branches.NOTICE_PREFIX))
    return structs.replace(arrival, nearby=tuple(nearby), notices=tuple(notices))


def _with_the_project(gatherer: Gatherer, arrival: Arrival) -> Arrival:
    project = project_of(gatherer)
    if not project or gatherer.request.settings.follow_branch is False:
        return arrival
    is_on_a_side_branch = project.here.branch not in ("", *project.default_branches)
    return structs.replace(
        arrival, is_on_a_side_branch=is_on_a_side_branch, earlier_work_at=earlier_work.latest_time(gatherer, project)
    )


def _named_by_environment(gatherer: Gatherer) -> Tranche | None:
    """Return the tranche that the host's environment names. Raises Refusal if there is none of that name."""
    name = gatherer.name_in_environment()
    if not name:
        return None
    root = gatherer.services.root
    tranche = root.tranche(name)
    if not notes_file.exists(tranche):
        raise Refusal(f"{TRANCHE_VARIABLE} names '{name}', and there is no such tranche.{root.suggestion_for(name)}")
    return tranche


def _assigned(gatherer: Gatherer) -> Tranche | None:
    """Return the open tranche that `auto_attach` names for the innermost folder that holds the session's."""
    cwd = gatherer.caller.cwd
    names = gatherer.request.settings.folders()
    if not (names and cwd):
        return None

    def innermost_match(disk: Disk) -> str | None:
        finder = Finder(disk)
        real_folders = {}
        for folder in names:
            with suppress(OSError, ValueError):
                absolute = gatherer.request.home + folder[1:] if folder.startswith("~") else folder
                real_folders[os.path.join(finder.resolve(absolute)[0] or "/", "")] = folder
        with suppress(OSError, ValueError):
            here = os.path.join(finder.resolve(cwd)[0] or "/", "")
            return real_folders.get(max(filter(here.startswith, real_folders), key=len, default=""))
        return None

    folder = look(gatherer, "auto_attach", innermost_match)
    if folder is None:
        return None
    tranche = gatherer.services.root.tranche(names[folder])
    if not notes_file.exists(tranche):
        raise Refusal(f"The setting auto_attach names '{tranche.name}', and there is no such tranche.")
    return None if notes_file.is_done(tranche) else tranche
