"""Finds the other sessions that are at work on a tranche, and where."""

from msgspec import structs

from workfaced.data.attachment import Attachment
from workfaced.gather import locations
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.looking import session_cwd
from workfaced.gather.running import names_of, running_ids
from workfaced.notes import live_states
from workfaced.notes.tranche import Location, Tranche
from workfaced.processes import had_started_by, start_time
from workfaced.session.facts import Facts, NotesSnapshot, OtherSession
from workfaced.store.attachments import Attachments

# Not every host tells us whether a session is still open. One that was attached this lately is taken to be.
_RECENT_SECONDS = 12 * 3600


def attachments_at_work(gatherer: Gatherer, tranche: Tranche) -> list[Attachment]:
    others = Attachments(gatherer.services.database).of_others(tranche.id, gatherer.caller.session)
    open_ones = [it for it in others if not it.until and (not it.pid or had_started_by(start_time(it.pid), it.since))]
    # A host that has named a session lists it for as long as it runs.
    doubtful = [it for it in open_ones if it.name or gatherer.request.now - it.since > _RECENT_SECONDS]
    running = running_ids(gatherer) if doubtful else set()
    return [it for it in open_ones if it not in doubtful or it.session in running]


def at_work(gatherer: Gatherer, tranche: Tranche) -> tuple[OtherSession, ...]:
    attachments = attachments_at_work(gatherer, tranche)
    names = names_of(gatherer, (it.session for it in attachments))
    found = []
    for attachment in sorted(attachments, key=lambda it: it.session):
        location, _ = locations.location_at(gatherer, attachment.worktree)
        branch = location.branch if location else ""
        found.append(
            OtherSession(attachment.session, names[attachment.session], attachment.host, attachment.worktree, branch)
        )
    return tuple(found)


def own_location(gatherer: Gatherer, tranche: Tranche) -> Location | None:
    return locations.location_at(gatherer, session_cwd(gatherer, tranche))[0]


def with_others(gatherer: Gatherer, facts: Facts, snapshot: NotesSnapshot) -> Facts:
    others = at_work(gatherer, snapshot.tranche)
    needs_own_place = others or live_states.by_label(snapshot.notes)
    return structs.replace(
        facts, others=others, here=own_location(gatherer, snapshot.tranche) if needs_own_place else None
    )
