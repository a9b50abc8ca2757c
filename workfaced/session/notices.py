"""Things that a session, or its owner, is told once."""

import re

from workfaced.data.session_state import Unattached
from workfaced.handover.templates import render
from workfaced.session.effects import MarkNoticesTold
from workfaced.session.facts import Facts
from workfaced.session.outcome import NOTHING, Outcome, Routine, on_delivery, tell_owner

_SUMMARY = re.compile(r"<summary>(.*)</summary>", re.DOTALL)
_MOST_LINES_NAMED = 20


def tell_both(text: str) -> Outcome:
    return Outcome(for_agent=render("notice", text=text), for_owner=(text,))


def tell_pending(facts: Facts) -> Outcome:
    """Tell the owner what has become of their choices for the tranche."""
    if not facts.notices:
        return NOTHING
    told = MarkNoticesTold(facts.tranche_id, tuple(notice.key for notice in facts.notices))
    return tell_owner(*(notice.text for notice in facts.notices)) + on_delivery(told)


def tell_unattached(facts: Facts) -> Outcome:
    """Say why the session has lost its tranche, if it has yet to hear."""
    notice = facts.state.unattached.notice
    if not notice:
        return NOTHING
    return tell_both(notice) + facts.remember(unattached=Unattached(is_by_choice=True, knows_of_start=True))


def suggest_start(facts: Facts) -> Outcome:
    if facts.state.unattached.knows_of_start or not facts.health.can_save:
        return NOTHING
    start = f"{facts.caller.host.command_prefix}start"
    line = f"This session has no notes. {start} begins some, and they survive every compaction."
    return tell_owner(Routine(line)) + facts.remember(unattached=Unattached(knows_of_start=True))


def leak_warning(facts: Facts, summary: str) -> str:
    """Warn if a summary repeats omitted lines. It names them by number, since a host may show it to the model too."""
    snapshot = facts.snapshot
    if not snapshot:
        return ""
    tagged = _SUMMARY.search(summary)
    echoed = snapshot.curated.echoes.find(tagged[1] if tagged else summary)
    numbers = sorted({index + 1 for _, index in echoed if index is not None})
    if not numbers:
        return ""
    where = f"{snapshot.tranche.name}, line {', '.join(map(str, numbers[:_MOST_LINES_NAMED]))}"
    return f"The summary repeats what you omitted ({where}), so the agent still has it."
