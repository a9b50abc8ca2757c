"""Gathers what a hand-over says beside the notes themselves."""

import os
from contextlib import suppress

from msgspec import structs

from workfaced.files import interpreter
from workfaced.gather import locations, sessions, working_trees, world
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.looking import look, session_cwd
from workfaced.gather.lost_lines import lost_log_lines
from workfaced.handover import brief as briefs
from workfaced.handover.compose import Occasion
from workfaced.notes.tranche import Location
from workfaced.reality import check
from workfaced.reality.disk import Disk
from workfaced.session.effects import SaveLocation
from workfaced.session.facts import Facts, HandoverFacts, NotesSnapshot
from workfaced.session.quoting import ARRIVALS


def with_handover_facts(
    gatherer: Gatherer, facts: Facts, occasion: Occasion | None, is_compacting: bool = True, until: float | None = None
) -> Facts:
    """Add the facts for a hand-over. With no `occasion`, neither a conversation nor a work tree is read.

    `until` is for making an earlier hand-over again: what the session has done since that time is left out.
    """
    snapshot = facts.snapshot
    if not snapshot:
        return facts
    observation = world.observe_notes(gatherer, snapshot)
    heads = working_trees.start(gatherer, snapshot.tranche, observation, occasion == "compaction") if occasion else {}
    reality = world.read_reality(gatherer, snapshot, observation)
    handover = HandoverFacts(
        token=facts.state.cursor.token or sessions.update_token(gatherer, gatherer.caller.session),
        cwd=session_cwd(gatherer, snapshot.tranche),
        cli_off_path=_cli_off_path(gatherer),
        commits=reality.commits,
        findings=tuple(check.findings(snapshot, reality, gatherer.caller.is_agent)),
        lost_log_lines=tuple(line.id for line in lost_log_lines(gatherer, snapshot) if not line.told),
        first_location=None if observation.location else _first_location(gatherer, snapshot, observation.here),
        worktree=observation.here.worktree if observation.here else "",
    )
    if occasion == "compaction":
        done = sessions.own_activity(gatherer, snapshot, until or gatherer.request.now)
        handover = structs.replace(handover, own_words=sessions.own_words(gatherer, is_compacting), activity=done)
    elif occasion in ARRIVALS and gatherer.caller.reaches_agent:
        handover = _with_earlier_sessions(gatherer, snapshot, handover)
    # Last, so that git has had the time that the rest took.
    trees = tuple(gatherer.services.git.status(checkout, head) for checkout, head in heads.items())
    return structs.replace(facts, handover=structs.replace(handover, working_trees=trees))


def _with_earlier_sessions(gatherer: Gatherer, snapshot: NotesSnapshot, handover: HandoverFacts) -> HandoverFacts:
    ended = sessions.ended_sessions(gatherer, snapshot.tranche.id)
    receipt = sessions.standing_brief(gatherer, snapshot)
    # The owner may have omitted more since it was written.
    brief = briefs.keep(receipt.brief, snapshot.curated, receipt.time) if receipt else None
    return structs.replace(
        handover,
        ended_sessions=tuple(it.session for it in ended),
        left_off=sessions.left_off(gatherer, snapshot, ended),
        earlier_brief=brief if isinstance(brief, briefs.BriefKept) else None,
    )


def _first_location(gatherer: Gatherer, snapshot: NotesSnapshot, here: Location | None) -> SaveLocation | None:
    if not (here and gatherer.caller.session):
        return None
    location = structs.replace(locations.identified(gatherer, here), is_own=True)
    return SaveLocation(snapshot.tranche, location, gatherer.request.home)


def _cli_off_path(gatherer: Gatherer) -> str:
    search_path = gatherer.request.env.get("PATH")
    ours = os.path.join(os.path.dirname(interpreter()), "workface")
    if gatherer.caller.host.tool or search_path is None or os.path.dirname(ours) in search_path.split(":"):
        return ""

    def is_on_path(disk: Disk) -> bool:
        for folder in search_path.split(":"):
            with suppress(OSError, ValueError):
                return bool(disk.stat(os.path.join(folder, "workface")))
        return False

    return "" if look(gatherer, "cli", is_on_path) or not os.path.exists(ours) else ours
