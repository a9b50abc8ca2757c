"""The mod's messages during a compaction, in their order."""

from msgspec import Struct

from workfaced.handover.brief import Brief
from workfaced.hosts.claude_code.mod.message import Answer, Message, render
from workfaced.hosts.claude_code.relay import Relay
from workfaced.pipeline import Pipeline
from workfaced.session import events
from workfaced.session.caller import Caller

# An older hand-over would be kept across a compaction along with the command that brought it.
_OUR_COMMAND = "<command-name>/workface</command-name>"
_SUMMARY_TOKENS = 20_000
_UNITS_PER_TOKEN = 2
_FORK_FAILURES = {
    "nothing-to-fork": "the conversation had not begun",
    "api-error": "the API gave an error",
    "empty-reply": "the reply was empty",
    "aborted": "it was interrupted",
    "busy": "another is being written",
}


class _Fork(Struct, rename="camel"):
    """How the fork that was to write the brief has ended."""

    text: str = ""
    reason: str | None = None
    status: int | None = None
    timed_out: bool = False

    def as_answer(self, pipeline: Pipeline) -> events.BriefAnswer:
        if self.reason is None:
            return events.BriefAnswer(self.text)
        if self.timed_out:
            return events.BriefAnswer(failure=f"it timed out after {pipeline.request.settings.brief_timeout_seconds} s")
        failure = _FORK_FAILURES.get(self.reason, self.reason)
        return events.BriefAnswer(failure=f"{failure} ({self.status})" if self.status else failure)


class Compacting(Message, kw_only=True):
    """Answered with the summarizer's instructions, a fork to run, or both. After a fork alone, it comes again."""

    # The conversation's length.
    characters: int
    instructions: str | None = None
    free_tokens: int | None = None
    trigger: str = ""
    is_cache_warm: bool | None = None
    fork: _Fork | None = None

    def answer(self, pipeline: Pipeline, caller: Caller) -> Answer:
        event = events.CompactionStarting(
            owners_instructions=self.instructions or "",
            # A summary that the host prepares ahead of time may never be used.
            characters=None if self.trigger == "precompute" else self.characters,
            must_wait_for_brief=self.is_cache_warm is False,
            answer=self.fork.as_answer(pipeline) if self.fork else None,
            room=None if self.free_tokens is None else (self.free_tokens - _SUMMARY_TOKENS) * _UNITS_PER_TOKEN,
        )
        outcome = pipeline.run(caller, event)
        answer: Answer = {"instructions": outcome.summarizer_instructions}
        request = outcome.brief_request
        if not request:
            return answer | _report_brief(pipeline, self.session, outcome.brief)
        Relay(pipeline, self.session).report_start(is_beside_summary=bool(outcome.summarizer_instructions))
        fork = {"prompt": request.prompt, "timeoutMs": request.timeout_seconds * 1000}
        return answer | {"fork": fork, "toast": "Writing the handoff brief…"}


class BriefEnded(Message, tag="forked", kw_only=True):
    """A fork that ran beside the summary has ended."""

    fork: _Fork

    def answer(self, pipeline: Pipeline, caller: Caller) -> Answer:
        outcome = pipeline.run(caller, events.BriefAnswered(self.fork.as_answer(pipeline)))
        return _report_brief(pipeline, self.session, outcome.brief)


class Summarized(Message, kw_only=True):
    """The hand-over is due."""

    brief: Brief | None = None

    def answer(self, pipeline: Pipeline, caller: Caller) -> Answer:
        return render(pipeline.run(caller, events.Compacted(self.brief))) | {"dropped": _OUR_COMMAND}


class SummaryShown(Message, tag="compacted", kw_only=True):
    """Only now does the host show the summary."""

    summary: str

    def answer(self, pipeline: Pipeline, caller: Caller) -> Answer:
        return render(pipeline.run(caller, events.SummaryWritten(self.summary)))


Messages = Compacting | BriefEnded | Summarized | SummaryShown


def _report_brief(pipeline: Pipeline, session: str, brief: Brief | None) -> Answer:
    Relay(pipeline, session).report_end(brief)
    return {"brief": brief, "toast": f"Handoff brief {brief.outcome}" if brief else None}
