"""What `start`, `attach` and `resume` do to a session."""

from msgspec import structs

from workfaced.data.seen import SeenSections
from workfaced.session import composing, delivery, notices, pinning
from workfaced.session.effects import Attach, SetFlag
from workfaced.session.facts import Facts, NotesSnapshot
from workfaced.session.outcome import Outcome, tell_owner


def attach(facts: Facts, snapshot: NotesSnapshot, can_hand_over: bool) -> Outcome:
    if can_hand_over:
        outcome = delivery.deliver_notes(facts, snapshot, "attach")
        if _must_pin(facts):
            outcome = pinning.pin(outcome, facts)
    else:
        outcome = _owe_notes(facts)
    outcome += tell_owner(snapshot.read_error) + notices.tell_pending(facts)
    outcome += Outcome(write_now=(Attach(facts.caller.session or "", snapshot.tranche),))
    if facts.caller.is_agent:
        return outcome
    tranche = snapshot.tranche.id
    return outcome + Outcome(write_now=(SetFlag(tranche, "known here"), SetFlag(tranche, "branch ended", is_set=False)))


def resume_earlier_session(facts: Facts) -> Outcome:
    outcome = delivery.deliver_earlier_session(facts)
    return pinning.pin(outcome, facts) if _must_pin(facts) and facts.caller.surface == "slash" else outcome


def resume(facts: Facts, snapshot: NotesSnapshot, can_hand_over: bool) -> Outcome:
    if not can_hand_over:
        return _owe_notes(facts)
    outcome = delivery.deliver_notes(facts, snapshot, "resume")
    # The agent's own call gets them as its result.
    is_pinned_already = facts.caller.surface == "tool" and pinning.holds_notes_of(facts.state, snapshot.tranche.id)
    return pinning.pin(outcome, facts) if _must_pin(facts) and not is_pinned_already else outcome


def read(facts: Facts, snapshot: NotesSnapshot) -> Outcome:
    """Give notes to someone whose own they are not: a subagent, or a session that is on another tranche."""
    text = composing.compose_handover(facts, snapshot, "reading").text
    if _must_pin(facts) and facts.caller.surface == "slash":
        return facts.remember(pending_text=text)
    return Outcome(for_agent=text)


def _must_pin(facts: Facts) -> bool:
    """Return whether the host would not store the reply, so that its adapter must put the notes into each request."""
    return facts.caller.host.pins_handover and facts.caller.surface != "shell"


def _owe_notes(facts: Facts) -> Outcome:
    """Leave the hand-over to the session's next prompt or tool result, unless a compaction brings one first."""
    return structs.replace(facts.remember(seen=SeenSections()), is_handover_owed=True)
