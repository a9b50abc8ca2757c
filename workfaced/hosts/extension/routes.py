"""The route into a host that stores nothing that we give it. `session/pinning.py` has the rules."""

from abc import abstractmethod
from typing import Any

import msgspec
from msgspec import Struct, structs

from workfaced.data.record import Record
from workfaced.errors import Refusal
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.status import session_status_line
from workfaced.hosts import slash, tool
from workfaced.hosts.base import Routes
from workfaced.hosts.extension import typed_words
from workfaced.notes.text import printable
from workfaced.pipeline import Pipeline
from workfaced.processes import environment_at_start
from workfaced.protocol import Id, encode, is_id
from workfaced.session import events
from workfaced.session.caller import Abilities, Caller
from workfaced.session.outcome import Outcome, tell_owner
from workfaced.store.attachments import Attachments
from workfaced.view.clipping import clip
from workfaced.view.overview import Status

# What the adapter is to do, as JSON.
Answer = dict[str, Any]

_EDITING_TOOLS = ("edit", "write")
_CHARACTERS_PER_TOKEN = 3
# For the summary itself, and the host's request for it.
_SUMMARY_TOKENS = 12_000


class Message(Struct, tag_field="event", tag=lambda name: name.lower(), rename="camel", kw_only=True):
    """What the adapter sends. Its `event` is the name of a subclass."""

    # For a subagent, its parent's.
    session: Id
    cwd: str | None = None
    transcript: str = ""
    is_subagent: bool = False
    # The names of the tools that the session has, once the adapter knows.
    tools: list[str] | None = None
    # The host's major version, where it has a route for each.
    version: int = 1

    def answer(self, pipeline: Pipeline, caller: Caller, host: "ExtensionRoutes") -> Answer:
        raise NotImplementedError


class Begin(Message, kw_only=True):
    source: events.Beginning
    previous: str = ""
    has_screen: bool = False

    def answer(self, pipeline: Pipeline, caller: Caller, host: "ExtensionRoutes") -> Answer:
        source = self.source
        previous = host.previous_session(self.previous)
        parent = host.unnamed_parent(pipeline, caller) if source == "startup" else None
        if parent:
            source = "branch"
            previous = parent
        # A fork is known as one each time that it is opened, and only the first of those is its beginning.
        if source == "branch" and Attachments(pipeline.services.database).of(caller.session):
            source = "resume"
        is_interactive = host.is_attended(caller, self.has_screen) and not slash.is_under_agent(
            environment_at_start(caller.pid)
        )
        outcome = pipeline.run(caller, events.Started(source, previous if is_id(previous) else None, is_interactive))
        return _render(outcome) | _status_line(pipeline, caller)


class End(Message, kw_only=True):
    def answer(self, pipeline: Pipeline, caller: Caller, host: "ExtensionRoutes") -> Answer:
        return _render(pipeline.run(caller, events.Ended()))


class LastStatus(Record, frozen=True):
    kind = "SessionStatus"

    status: Status = "unknown"
    # What an earlier process of the session said no longer holds.
    pid: int = 0


class State(Message, kw_only=True):
    """A turn has begun or ended, or a question to the owner has."""

    status: Status

    def answer(self, pipeline: Pipeline, caller: Caller, host: "ExtensionRoutes") -> Answer:
        pipeline.save(LastStatus(self.status, caller.pid), self.session)
        pipeline.announces_change = True
        return {}


class Slash(Message, kw_only=True):
    arguments: str
    is_typed: bool = False

    def answer(self, pipeline: Pipeline, caller: Caller, host: "ExtensionRoutes") -> Answer:
        typist = slash.with_actor(caller, self.is_typed, environment_at_start(caller.pid))
        outcome = slash.run(pipeline, typist, self.arguments)
        outcome = structs.replace(outcome, for_owner=tuple(host.fit_reply(it, caller) for it in outcome.for_owner))
        # The second is for a host in which a hand-over costs a turn.
        after = {"task": outcome.task, "request": "" if outcome.task else slash.request_after(self.arguments, outcome)}
        return _render(outcome) | after | _status_line(pipeline, caller)


class Tool(Message, kw_only=True):
    arguments: dict[str, Any]

    def answer(self, pipeline: Pipeline, caller: Caller, host: "ExtensionRoutes") -> Answer:
        try:
            return _render(tool.run(pipeline, caller, host.normalize_arguments(self.arguments, caller)))
        except Refusal as refusal:
            return {"failure": str(refusal)}


class Turn(Message, kw_only=True):
    """A prompt has been submitted, or a tool call has finished."""

    is_prompt: bool = False
    # The id that the prompt will be stored under, and its time in milliseconds.
    position: str = ""
    time: float = 0
    tokens: int | None = None
    limits: dict[str, Any] = {}
    tool: str = ""
    file: Any = None
    must_pin: bool = False

    def answer(self, pipeline: Pipeline, caller: Caller, host: "ExtensionRoutes") -> Answer:
        if self.is_subagent:
            return _render(pipeline.run(caller, events.SubagentStarted())) if self.is_prompt else {}
        fill = events.Fill(self.tokens, host.threshold(self.limits, pipeline, caller)) if self.tokens else None
        edited = (str(self.file),) if self.tool in _EDITING_TOOLS else ()
        event: events.Turn = events.ToolFinished(edited, fill)
        if self.is_prompt:
            event = events.Prompted(fill=fill, position=self.position, time=self.time / 1000, must_pin=self.must_pin)
        return _render(pipeline.run(caller, event)) | _status_line(pipeline, caller)


class Expanded(Message, kw_only=True):
    """The host is storing, as the user's, a text that a template or an extension has written."""

    text: str
    # In milliseconds, as the host stores it.
    time: float
    # What the owner typed after the command's name, if anything.
    typed: str = ""

    def answer(self, pipeline: Pipeline, caller: Caller, host: "ExtensionRoutes") -> Answer:
        pipeline.save(typed_words.find_typed_words(self.text, self.typed), typed_words.key_of(self.text, self.time))
        return {}


class Submitted(Message, kw_only=True):
    """A prompt is about to be stored, in a host that does not say whether a command's template has written it."""

    text: str

    def answer(self, pipeline: Pipeline, caller: Caller, host: "ExtensionRoutes") -> Answer:
        typed = host.arguments_of_template(pipeline, caller, self.text)
        if typed is not None:
            pipeline.save(typed_words.find_typed_words(self.text, typed), typed_words.key_of(self.text))
        return {}


class Unsummarized(Message, kw_only=True):
    """The request for a summary with our instructions has failed, so the host makes its own."""

    reason: str

    def answer(self, pipeline: Pipeline, caller: Caller, host: "ExtensionRoutes") -> Answer:
        line = f"The model gave no summary ({clip(self.reason, 200)}), so the host is asking again by itself."
        return _render(tell_owner(f"{line} Notes and brief still follow it."))


class Compacting(Message, kw_only=True):
    is_brief_first: bool = False
    instructions: str | None = None
    characters: int = 0
    brief: events.BriefAnswer | None = None
    # Whether the provider has refused the conversation as too long, and otherwise how near it is to that.
    has_overflowed: bool = False
    limits: dict[str, Any] = {}
    tokens: int = 0
    uncounted_characters: int = 0

    def answer(self, pipeline: Pipeline, caller: Caller, host: "ExtensionRoutes") -> Answer:
        event = events.CompactionStarting(
            owners_instructions=self.instructions or "",
            characters=self.characters if caller.host.writes_briefs else None,
            answer=self.brief,
            must_wait_for_brief=self.is_brief_first,
        )
        outcome = pipeline.run(caller, event)
        request = outcome.brief_request
        fork = {"prompt": request.prompt, "timeoutMs": request.timeout_seconds * 1000} if request else None
        text = outcome.summarizer_instructions
        return {"fork": fork, "instructions": text, "isCutShort": self.has_overflowed or not self._has_room_for(text)}

    def _has_room_for(self, text: str) -> bool:
        window = int(self.limits.get("input") or self.limits.get("context") or 0)
        needed = self.tokens + (self.uncounted_characters + len(text)) // _CHARACTERS_PER_TOKEN + _SUMMARY_TOKENS
        return not window or needed <= window


class Briefed(Message, kw_only=True):
    brief: events.BriefAnswer | None = None

    def answer(self, pipeline: Pipeline, caller: Caller, host: "ExtensionRoutes") -> Answer:
        if self.brief:
            pipeline.run(caller, events.BriefAnswered(self.brief))
        return {}


class Requesting(Message, kw_only=True):
    """A request is about to go to the model. These hosts' messages have no ids here, so their times stand in."""

    summary: str = ""
    summarized_at: float = 0
    last_at: float = 0
    is_answered: bool = False
    held: frozenset[str] = frozenset()
    lost: frozenset[str] = frozenset()
    is_aside: bool = False

    def answer(self, pipeline: Pipeline, caller: Caller, host: "ExtensionRoutes") -> Answer:
        event = events.ModelCalled(
            summary_id=str(self.summarized_at) if self.summarized_at else "",
            summary=self.summary,
            last_message_id=self.last_at,
            is_summary_answered=self.is_answered,
            held=self.held,
            lost=self.lost,
            is_aside=self.is_aside,
        )
        return _render(pipeline.run(caller, event))


_DECODER = msgspec.json.Decoder(
    Begin | End | State | Slash | Tool | Turn | Expanded | Submitted | Unsummarized | Compacting | Briefed | Requesting
)


class ExtensionRoutes(Routes):
    ABILITIES: Abilities

    @abstractmethod
    def threshold(self, limits: dict[str, Any], pipeline: Pipeline, caller: Caller) -> int:
        """Return the fill at which the host compacts, from what its adapter says of the model and the settings."""

    def normalize_arguments(self, arguments: dict[str, Any], caller: Caller) -> dict[str, Any]:
        """Return a tool call's arguments as any other host would give them."""
        return arguments

    def arguments_of_template(self, pipeline: Pipeline, caller: Caller, text: str) -> str | None:
        """Return what was typed after a command, if that text is what its template makes of it."""
        return None

    def unnamed_parent(self, pipeline: Pipeline, caller: Caller) -> str | None:
        """Return the session that a new one was forked from, in a host that does not say."""
        return None

    def is_attended(self, caller: Caller, has_screen: bool) -> bool:
        """Return whether a person is known to be at the prompt. `has_screen` is what the adapter says."""
        return has_screen

    def fit_reply(self, reply: str, caller: Caller) -> str:
        """Return as much of a command's reply as the host can show."""
        return reply

    def status_of(self, gatherer: Gatherer, session: str, pid: int) -> Status:
        last = gatherer.services.records.get(LastStatus, session)
        return last.status if last.pid == pid else "unknown"

    def abilities_in(self, version: int) -> Abilities:
        return self.ABILITIES

    def previous_session(self, named: str) -> str:
        """Return the id of the session that a new one follows, from the host's name for it."""
        return named

    def abilities(self, pipeline: Pipeline) -> Abilities:
        return self.ABILITIES

    def respond(self, pipeline: Pipeline, op: str, body: bytes) -> bytes:
        try:
            message: Message = _DECODER.decode(body)
        except msgspec.ValidationError as error:
            raise Refusal(
                f"Malformed request: {str(error)[:200]}. If workfaced was upgraded, restart the host."
            ) from None
        caller = Caller(
            host=self.abilities_in(message.version).given_tools(message.tools),
            session=message.session,
            cwd=message.cwd,
            transcript=message.transcript,
            pid=pipeline.request.parent_pid,
            is_subagent=message.is_subagent,
        )
        return encode(message.answer(pipeline, caller, self))


def _render(outcome: Outcome) -> Answer:
    return {"text": outcome.for_agent, "told": [printable(line) for line in outcome.for_owner], "pins": outcome.pins}


def _status_line(pipeline: Pipeline, caller: Caller) -> Answer:
    is_shown = pipeline.request.settings.status_line
    return {"status": session_status_line(pipeline.gatherer(caller)) if is_shown else ""}
