"""Looks at notes that the watcher has seen change, before any request asks for them."""

from contextlib import suppress

from workfaced.errors import Refusal
from workfaced.gather import world
from workfaced.gather.gatherer import Gatherer
from workfaced.notes.document import digest_of
from workfaced.notes.tranche import Tranche
from workfaced.store.history import History
from workfaced.tranche import notes_file

# Within this, the repos and paths are taken to be as they were when the notes were written.
_JUST_NOW_SECONDS = 1


def notice_change(gatherer: Gatherer, name: str, is_news: bool) -> None:
    """Have the new version recorded. If the change `is_news`, and not found by a rescan, start counting commits."""
    services = gatherer.services
    with suppress(Refusal):  # a request will say what is wrong with them
        tranche = services.root.tranche(name)
        services.summaries.at(tranche)
        if not (is_news or tranche.moved or _is_unrecorded(gatherer, tranche)):
            return
        snapshot = gatherer.reader.snapshot(tranche)
        if is_news:
            is_fresh = gatherer.request.now - snapshot.written_at < _JUST_NOW_SECONDS
            observation = world.observe_notes(gatherer, snapshot, "just now" if is_fresh else "earlier")
            services.commit_counter.start(observation)


def _is_unrecorded(gatherer: Gatherer, tranche: Tranche) -> bool:
    latest = History(gatherer.services.database, tranche.id).latest()
    data, _ = notes_file.read_bytes(tranche)
    return latest is None or latest.digest != digest_of(data)
