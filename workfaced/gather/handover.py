"""Gathers what a hand-over says beside the notes themselves."""

import os
from contextlib import suppress

from msgspec import structs

from workfaced.files import interpreter
from workfaced.gather import sessions, world
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.lost_lines import lost_log_lines
from workfaced.handover.compose import Occasion
from workfaced.notes.document import digest_of
from workfaced.reality import check
from workfaced.reality.disk import Disk
from workfaced.session.facts import Facts, HandoverFacts, NotesSnapshot
from workfaced.session.quoting import ARRIVALS


def with_handover_facts(
    gatherer: Gatherer, facts: Facts, occasion: Occasion | None, is_compacting: bool = True
) -> Facts:
    """Add the facts for a hand-over. With no `occasion`, no conversation is read, so nothing can be quoted."""
    snapshot = facts.snapshot
    if not snapshot:
        return facts
    reality = world.read_reality(gatherer, snapshot)
    handover = HandoverFacts(
        token=facts.state.cursor.token or _new_token(gatherer),
        cwd=world.session_cwd(gatherer, snapshot.tranche),
        cli_off_path=_cli_off_path(gatherer),
        commits=reality.commits,
        findings=tuple(check.findings(snapshot, reality, gatherer.caller.is_agent)),
        lost_log_lines=tuple(line.id for line in lost_log_lines(gatherer, snapshot) if not line.told),
        first_location=None if reality.observation.location else reality.observation.here,
    )
    return structs.replace(facts, handover=_with_quotes(gatherer, snapshot, handover, occasion, is_compacting))


def _with_quotes(
    gatherer: Gatherer, snapshot: NotesSnapshot, handover: HandoverFacts, occasion: Occasion | None, is_compacting: bool
) -> HandoverFacts:
    if occasion == "compaction":
        return structs.replace(handover, own_words=sessions.own_words(gatherer, is_compacting))
    if occasion not in ARRIVALS or not gatherer.caller.reaches_agent:
        return handover
    ended = sessions.ended_sessions(gatherer, snapshot.tranche.id)
    left_off = sessions.left_off(gatherer, snapshot.tranche.id, ended)
    return structs.replace(handover, ended_sessions=tuple(it.session for it in ended), left_off=left_off)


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

    return "" if world.look(gatherer, "cli", is_on_path) or not os.path.exists(ours) else ours


def _new_token(gatherer: Gatherer) -> str:
    """Derive the session's update token. It is the same each time, so that a preview shows what will be sent."""
    secret = gatherer.services.database.rows("SELECT value FROM secret")
    return digest_of(f"{secret}{gatherer.caller.session}".encode())[:8]
