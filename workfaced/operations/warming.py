"""What the daemon does about a change that nobody has asked about yet."""

from contextlib import suppress

from workfaced.errors import Refusal
from workfaced.notes.document import digest_of
from workfaced.operations.context import Services
from workfaced.operations.workface import locate
from workfaced.repos.checkout import Finder
from workfaced.store.history import History


def take_note_of(services: Services, name: str, is_in_use: bool) -> None:
    """Records the tranche's notes in its history and, if it is in use, has its commits counted ahead of need."""
    tranche = services.root.tranche(name)
    services.database.refresh()
    history = History(services.database, tranche.key)
    with suppress(Refusal):  # a request will say what is wrong with them
        latest = history.latest()
        if is_in_use or not latest or latest.digest != digest_of(tranche.read_bytes()[0]):
            reading = tranche.read()
            history.observe(reading)
            services.database.flush()
            if is_in_use:
                services.surveyor.warm(
                    found for _, found in locate(reading.notes, services.places.home(), Finder()) if found
                )
