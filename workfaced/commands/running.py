"""Runs a verb: checks who may, passes its texts through the gate to disk, and applies a write exactly once."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from msgspec import structs

from workfaced.commands import replies
from workfaced.commands.arguments import convert
from workfaced.commands.call import Call
from workfaced.commands.verb import Result, Verb, find
from workfaced.commit import commit_now
from workfaced.errors import Refusal, Retry
from workfaced.gather.gatherer import Gatherer
from workfaced.notes.redaction import Fingerprint
from workfaced.store.applied_requests import Claim
from workfaced.store.redacted import EVERY_TRANCHE, Redacted
from workfaced.tranche.notes_file import is_slow_to_parse, require_within_limits
from workfaced.tranche.storable import storable


def run_verb(gatherer: Gatherer, name: str, given: Mapping[str, object], can_hand_over: bool = True) -> Result:
    """Run a verb, or raise Refusal. For an agent, result and refusal have both passed the gate to a model."""
    caller = gatherer.caller
    tranche_name = given.get("tranche")
    call = Call(
        gatherer=gatherer,
        claim=Claim(),
        tranche_name=None if tranche_name is None else str(tranche_name),
        may_choose_by_cwd=False,
        can_hand_over=can_hand_over,
    )
    try:
        verb = find(name, tool_only=caller.surface == "tool")
        _require_permission(call, verb)
        # What cannot be undone never goes by the folder.
        call = replace(
            call, may_choose_by_cwd=caller.surface == "shell" and not caller.session and verb.audience != "people"
        )
        arguments = _checked_arguments(call, verb, given)
        if verb.is_slow:
            gatherer.services.timeouts.leave_loop()
            gatherer.services.writes.flush(gatherer.services.timeouts.database_seconds)
        if not verb.writes:
            return replies.finish(call, verb.function(call, **arguments))
        return replies.finish(
            call, once(call, lambda claimed: _write_following_a_rename(claimed, verb, arguments), verb.hands_over)
        )
    except OSError as error:
        refusal = Refusal(f"{error.filename or gatherer.services.root.path}: {error.strerror}.")
        raise replies.finish_refusal(call, refusal) from None
    except Refusal as refusal:
        raise replies.finish_refusal(call, refusal) from None


def once(call: Call, write: Callable[[Call], Result], is_safe_to_repeat: bool = False) -> Result:
    """Run `write`, unless this request has been answered before, by us or by another of our processes."""
    services = call.services
    request = call.gatherer.request
    with services.applied_requests.claim(request.id) as claim:
        if claim.has_landed and not is_safe_to_repeat:
            return Result("That had been done already.")
        if claim.was_refused:
            raise Refusal("This request has been refused already, so nothing was written.")
        if request.deadline is not None and time.time() > request.deadline:
            raise Retry("The request has expired.")
        try:
            with call.locks:
                result = write(replace(call, claim=claim))
                promised, outcome = result.outcome.split_promised()
                call.warnings.extend(commit_now(services, promised))
        except Refusal:
            if request.is_last_attempt and not services.timeouts.has_written:
                claim.note_refused()
            raise
        claim.note_landed()
    return structs.replace(result, outcome=structs.replace(outcome, announces_change=True))


def _require_permission(call: Call, verb: Verb) -> None:
    if verb.audience == "owner" and call.caller.actor != "owner":
        raise Refusal(
            f"`{verb.name}` must come from you, and here we cannot tell who typed it. "
            f"Run `workface {verb.name}` in a terminal outside the agent's."
        )
    if verb.audience == "people":
        call.refuse_agents(verb.name)
    if call.caller.is_subagent and not verb.only_reads:
        raise Refusal("Only the main session may change the notes. Put what it should record in your report.")


def _checked_arguments(call: Call, verb: Verb, given: Mapping[str, object]) -> dict[str, object]:
    arguments = {}
    for argument in verb.arguments:
        if given.get(argument.name) is None:
            if not argument.is_optional:
                raise Refusal(f"{call.caller.format_command(verb.name)} needs its {argument.name}.")
            continue
        value = convert(argument, given)
        if isinstance(value, str):
            _require_within_limits(call, value)
            value = _storable(call, value) if argument.form.is_stored else value
        arguments[argument.name] = value
    return arguments


def _require_within_limits(call: Call, text: str) -> None:
    data = text.encode()
    require_within_limits(data, "that text")
    if is_slow_to_parse(data):
        call.services.timeouts.leave_loop()


def _storable(call: Call, text: str) -> str:
    text, warnings = storable(text, call.caller.is_agent, _redacted(call))
    call.warnings.extend(warnings)
    return text


def _redacted(call: Call) -> tuple[Fingerprint, ...]:
    """Return what has been redacted from the call's tranche or, if it has none, from any."""
    everywhere = Redacted(call.database, EVERY_TRANCHE).fingerprints()
    if not everywhere:
        return ()
    try:
        return Redacted(call.database, call.choose(may_be_gone=True).id).fingerprints()
    except Refusal:
        return everywhere


def _write_following_a_rename(call: Call, verb: Verb, arguments: dict[str, object]) -> Result:
    try:
        return verb.function(call, **arguments)
    except Refusal:
        tranche = call.gatherer.attached_quietly()
        was_renamed = tranche and any(it.id == tranche.id and it.path != tranche.path for it in call.chosen)
        if not was_renamed or call.services.timeouts.has_written:
            raise
    return verb.function(call, **arguments)  # it was renamed while we waited for its lock
