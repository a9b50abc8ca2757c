"""Gathers the tranches that a session with none might join."""

import os
from contextlib import suppress

from msgspec import structs

from workfaced.errors import Refusal
from workfaced.gather import locations
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.looking import look
from workfaced.notes.tranche import Tranche
from workfaced.reality.checkout import Finder
from workfaced.reality.disk import Disk
from workfaced.session.events import Started
from workfaced.session.facts import Arrival
from workfaced.store.local import session_states
from workfaced.store.shared import notes_file

# One more than the owner is shown.
_MOST_NEARBY = 13


def arrival_at_start(gatherer: Gatherer, event: Started) -> Arrival:
    arrival = Arrival(has_marker=gatherer.services.root.markers.exists(gatherer.caller.session or ""))
    try:
        if event.previous and event.source != "startup":
            arrival = with_earlier_session(gatherer, arrival, event.previous)
        if event.source == "branch" or arrival.has_marker:
            return arrival
        nearby = locations.tranches_here(gatherer)[:_MOST_NEARBY]
        return structs.replace(arrival, assigned=_assigned(gatherer), nearby=tuple(nearby))
    except (Refusal, OSError) as error:
        return structs.replace(arrival, error=str(error))


def with_earlier_session(gatherer: Gatherer, arrival: Arrival, session: str) -> Arrival:
    """Add the tranche and the state of the session that this one follows. Raises Refusal if its marker is bad."""
    tranche = gatherer.services.root.attached(session, gatherer.request.home)
    state = session_states.load(gatherer.services.database, session, tranche.id if tranche else "")
    return structs.replace(arrival, earlier=tranche, earlier_session=session, earlier_state=state)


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
