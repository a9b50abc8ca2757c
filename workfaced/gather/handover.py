"""Gathers what a hand-over says beside the notes themselves."""

import os
from contextlib import suppress

from msgspec import structs

from workfaced.conversation.message import Span
from workfaced.data.attachment import WITHHELD
from workfaced.data.receipt import Receipt
from workfaced.files import interpreter
from workfaced.gate import Gate
from workfaced.gather import earlier_work, locations, recaps, sessions, visibility, working_trees, world
from workfaced.gather.conversations import own_reading, resumed_by
from workfaced.gather.findings import about_copies
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.looking import look, session_cwd
from workfaced.gather.lost_lines import lost_log_lines
from workfaced.gather.others import with_others
from workfaced.gather.project import project_of
from workfaced.gather.running import hosts_names
from workfaced.handover import brief as briefs
from workfaced.handover.compose import Occasion
from workfaced.handover.placeholders import is_skeleton
from workfaced.notes.tranche import Location
from workfaced.reality import check
from workfaced.reality.checkout import Checkout, Head
from workfaced.reality.disk import Disk
from workfaced.session.effects import SaveLocation
from workfaced.session.facts import Facts, HandoverFacts, NotesSnapshot
from workfaced.session.quoting import ARRIVALS, may_read
from workfaced.store.receipts import Receipts
from workfaced.store.syncs import Syncs

# What is left to quote after this long is left out, and the notes go without it.
_GATE_SECONDS = 0.5


def with_handover_facts(
    gatherer: Gatherer, facts: Facts, occasion: Occasion | None, is_compacting: bool = True, is_asked: bool = False
) -> Facts:
    """Add the facts for a hand-over. With no `occasion`, neither a conversation nor a work tree is read.

    One that `is_asked` for, with `resume`, also says where the last session stopped.
    """
    snapshot = facts.snapshot
    if snapshot:
        handover, heads = _about_the_notes(gatherer, facts, snapshot, occasion)
    elif occasion == "compaction":
        handover = HandoverFacts(cwd=gatherer.caller.cwd)
        heads = working_trees.start_own(gatherer)
    else:
        return facts
    if snapshot and (occasion in ARRIVALS or is_asked) and gatherer.caller.reaches_agent:
        handover = _with_earlier_sessions(gatherer, snapshot, handover, is_asked)
    if snapshot and occasion and gatherer.caller.session:
        facts = with_others(gatherer, facts, snapshot)
    span = handover.left_off.span if handover.left_off else handover.span
    resumed = (
        resumed_by(gatherer, gatherer.caller.session, gatherer.caller.host.name) if occasion == "compaction" else []
    )
    quoted_sessions = [*span.sessions, *(it.session for it in resumed)]
    gate = visibility.conversation_gate(gatherer, facts.tranches, quoted_sessions, _GATE_SECONDS)
    if occasion == "compaction":
        handover = _with_recap(gatherer, handover, is_compacting, resumed)
        brief = _as_brief(sessions.own_last_brief(gatherer, facts.tranche, handover.recap), gate)
        handover = structs.replace(handover, earlier_brief=brief)
    # Last, so that git has had the time that the rest took.
    trees = tuple(gatherer.services.git.status(checkout, head) for checkout, head in heads.items())
    return structs.replace(facts, conversation_gate=gate, handover=structs.replace(handover, working_trees=trees))


def with_earlier_session(gatherer: Gatherer, facts: Facts) -> Facts | None:
    """Add where the last session on this branch stopped, for a caller with no notes. Return None if there is none."""
    project = project_of(gatherer)
    found = earlier_work.last_session(gatherer, project) if project else None
    if not found:
        return None
    heads = working_trees.start_own(gatherer)
    handover = _with_only_present_files(gatherer, structs.replace(found, cwd=gatherer.caller.cwd))
    gate = visibility.conversation_gate(gatherer, [], found.span.sessions)
    receipts = Receipts(gatherer.services.database, "", found.span.session).newest(limit=1, with_brief=True)
    brief = _as_brief(next((it for it in receipts if it.time > found.span.since), None), gate)
    trees = tuple(gatherer.services.git.status(checkout, head) for checkout, head in heads.items())
    return structs.replace(
        facts, conversation_gate=gate, handover=structs.replace(handover, earlier_brief=brief, working_trees=trees)
    )


def _about_the_notes(
    gatherer: Gatherer, facts: Facts, snapshot: NotesSnapshot, occasion: Occasion | None
) -> tuple[HandoverFacts, dict[Checkout, Head]]:
    """Return the facts that concern the notes, and the work trees in which git has been started."""
    observation = world.observe_notes(gatherer, snapshot)
    heads = working_trees.start(gatherer, snapshot.tranche, observation, occasion == "compaction") if occasion else {}
    reality = world.read_reality(gatherer, snapshot, observation)
    syncs = Syncs(gatherer.services.database).of(snapshot.tranche.id) if occasion in ARRIVALS else []
    is_first_attach = occasion in ARRIVALS and not observation.location
    handover = HandoverFacts(
        token=facts.state.cursor.token or visibility.update_token(gatherer, gatherer.caller.session),
        cwd=session_cwd(gatherer, snapshot.tranche),
        cli_off_path=_cli_off_path(gatherer),
        commits=reality.commits,
        findings=(
            *check.findings(snapshot, reality, gatherer.caller.is_agent),
            *about_copies(gatherer, snapshot, is_for_model=True),
        ),
        lost_log_lines=tuple(line.id for line in lost_log_lines(gatherer, snapshot) if not line.told),
        first_location=_first_location(gatherer, snapshot, observation.here) if is_first_attach else None,
        worktree=observation.here.worktree if observation.here else "",
        synced_at=syncs[0].time if syncs else None,
        session_name=hosts_names(gatherer).get(gatherer.caller.session or "", "") if occasion in ARRIVALS else "",
    )
    return handover, heads


def _with_recap(gatherer: Gatherer, handover: HandoverFacts, is_compacting: bool, resumed: list[Span]) -> HandoverFacts:
    if not gatherer.request.settings.own_words:
        return handover
    reading = own_reading(gatherer, is_compacting=is_compacting)
    found = recaps.for_handover(gatherer, reading, handover.cwd or "", resumed)
    span = Span(
        host=reading.host,
        transcript=reading.transcript,
        newest=found.newest,
        stopped_at=found.stopped_at,
        cwd=handover.cwd or "",
        resumed=found.resumed,
    )
    return _with_only_present_files(gatherer, structs.replace(handover, recap=found, span=span))


def _with_only_present_files(gatherer: Gatherer, handover: HandoverFacts) -> HandoverFacts:
    gone = recaps.gone_files(gatherer, handover.recap, handover.cwd)
    found = structs.replace(handover.recap, files=tuple(it for it in handover.recap.files if it.path not in gone))
    return structs.replace(handover, recap=found, gone_files=frozenset(map(recaps.checksum_of, gone)))


def _as_brief(receipt: Receipt | None, gate: Gate) -> briefs.BriefKept | None:
    # The owner may have omitted more since it was written.
    brief = briefs.keep(receipt.brief, gate, receipt.time) if receipt else None
    return brief if isinstance(brief, briefs.BriefKept) else None


def _with_earlier_sessions(
    gatherer: Gatherer, snapshot: NotesSnapshot, handover: HandoverFacts, is_asked: bool
) -> HandoverFacts:
    caller = gatherer.caller
    ended = sessions.ended_sessions(gatherer, snapshot.tranche.id)
    found = sessions.left_off(gatherer, snapshot, ended, is_asked)
    closed = [it for it in found if not may_read(gatherer.request.settings, caller.host.name, it.span.host)]
    handover = structs.replace(
        handover,
        # What is owed stays so until it has been quoted.
        ended_sessions=tuple(
            it.session for it in ended if it.reported_at != WITHHELD or (found and found[0].span.session == it.session)
        ),
        left_off=found[0] if found else None,
        withheld=closed[0] if closed else None,
        earlier_brief=None if is_asked else _as_brief(sessions.standing_brief(gatherer, snapshot), snapshot.gate),
    )
    is_empty = is_skeleton(snapshot.notes)
    project = project_of(gatherer) if is_empty or is_asked else None
    if not project or found:
        return handover
    if not is_asked:
        return structs.replace(handover, has_earlier_work=earlier_work.latest_time(gatherer, project) is not None)
    # Notes that have just been begun are no later than anything.
    after = 0 if is_empty else snapshot.live_state_at
    has_some = is_empty or (earlier_work.latest_time(gatherer, project) or 0) > after
    earlier = earlier_work.last_session(gatherer, project, after) if has_some else None
    if not earlier:
        return handover
    return _with_only_present_files(
        gatherer, structs.replace(handover, recap=earlier.recap, span=earlier.span, is_earlier_session=True)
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
