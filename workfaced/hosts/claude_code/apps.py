"""Reaches the owner in VS Code and the desktop app, which show neither a hook's message nor its reason for a block.

There our lines go to the agent, which is asked to pass them on. So they must be what an agent may see.
"""

from msgspec import structs

from workfaced.data.record import Record
from workfaced.gather import visibility
from workfaced.handover.templates import quote, render
from workfaced.hosts import slash
from workfaced.hosts.claude_code.config import APP_ENTRYPOINTS
from workfaced.notes.text import printable
from workfaced.pipeline import Pipeline
from workfaced.session.caller import Caller
from workfaced.session.outcome import Outcome, Routine, tell_owner

_MOST_UNITS = 6000
_REDACT_IS_FOR_A_TERMINAL = (
    "`/workface redact` was not run, and its text did not go to the model. Run `workface redact` in a terminal."
)


class OwedLines(Record, frozen=True):
    """Lines for the owner, from a hook whose reply reaches no agent. They go with the next prompt."""

    kind = "OwedLines"
    lines: tuple[str, ...] = ()


def is_one(pipeline: Pipeline) -> bool:
    return pipeline.request.env.get("CLAUDE_CODE_ENTRYPOINT") in APP_ENTRYPOINTS


def run_command(pipeline: Pipeline, caller: Caller, line: str) -> Outcome:
    """Run a command with an agent's rights, since its reply goes through the model."""
    if slash.verb_of(line) == "redact":
        # Unless it is blocked, the host sends the model all that was typed.
        return keep_for_next_prompt(pipeline, caller, tell_owner(_REDACT_IS_FOR_A_TERMINAL))
    outcome = slash.run_as_prompt(pipeline, structs.replace(caller, actor="agent"), line)
    return through_the_agent(pipeline, caller, outcome)


def keep_for_next_prompt(pipeline: Pipeline, caller: Caller, outcome: Outcome) -> Outcome:
    if outcome.for_owner:
        pipeline.save_on_delivery(OwedLines(outcome.for_owner), caller.session or "")
    return outcome


def owed_lines(pipeline: Pipeline, caller: Caller) -> Outcome:
    lines = pipeline.services.records.get(OwedLines, caller.session).lines
    if lines:
        pipeline.save_on_delivery(OwedLines(), caller.session or "")
    return tell_owner(*lines)


def through_the_agent(pipeline: Pipeline, caller: Caller, outcome: Outcome) -> Outcome:
    """Add to the agent's text all that the owner must hear."""
    lines = [line for line in outcome.for_owner if not isinstance(line, Routine)]
    if not lines:
        return outcome
    gatherer = pipeline.gatherer(caller)
    gate = visibility.gate_for(gatherer, filter(None, [gatherer.attached_quietly()]))
    text = gate.clean(printable("\n".join(lines))).shortened(_MOST_UNITS, "… `workface` in a terminal has the rest.")
    return outcome + Outcome(for_agent=render("pass_on", lines=quote("for-owner", text)))
