"""What can happen to a session. Every route turns its host's payloads into these."""

from typing import Literal

from msgspec import Struct

from workfaced.handover.brief import Brief

Beginning = Literal["startup", "resume", "branch", "clear"]


class Fill(Struct, frozen=True):
    """How full the context is. `threshold` is where the host compacts by itself, or 0 if it does not say."""

    tokens: int
    threshold: int


class BriefAnswer(Struct, frozen=True):
    """What a fork of the session wrote when it was asked for a brief, or why it wrote nothing."""

    text: str = ""
    failure: str = ""


class Started(Struct, frozen=True):
    source: Beginning
    # The session that this one follows, after a /clear or a branch.
    previous: str | None = None
    # Whether a person is known to be at its prompt, in a host that no agent has started.
    is_interactive: bool = False


class Forked(Struct, frozen=True):
    """The session has turned out to be a copy of another's conversation."""

    parent: str


class Prompted(Struct, frozen=True):
    # If not, it came from a schedule or from another session.
    is_owners: bool = True
    fill: Fill | None = None
    # Whether a command attached the session at a moment when its hand-over could not reach the agent.
    is_owed_notes: bool = False
    # The position and time that the prompt will have, in a host that leaves no trace of what is taken back.
    position: str = ""
    time: float = 0
    # Whether the transcript may still show a branch that the owner has left, and whether there is a sign that it does.
    may_be_rewound: bool = False
    seems_rewound: bool = False
    # Whether the host cannot store a text beside it.
    must_pin: bool = False


class ToolFinished(Struct, frozen=True):
    # The paths that the tool has succeeded in writing.
    edited: tuple[str, ...] = ()
    fill: Fill | None = None
    is_owed_notes: bool = False
    # How much the agent can be told, in UTF-16 units, if that is less than a hand-over may have.
    room: int | None = None


class SubagentStarted(Struct, frozen=True):
    pass


class CompactionStarting(Struct, frozen=True, kw_only=True):
    """Answered with the summarizer's instructions, a brief to write, or both. After a brief alone, it comes again."""

    # What the owner typed after /compact.
    owners_instructions: str = ""
    # The conversation's length, or None if no brief can be written for this compaction.
    characters: int | None = None
    # On a cold cache, two requests side by side would each pay for the whole conversation. Some hosts cannot run two.
    must_wait_for_brief: bool = False
    # The second time: what the fork answered.
    answer: BriefAnswer | None = None
    # A brief that another request has seen to.
    brief: Brief | None = None
    # How much the summarizer can still be told, in UTF-16 units.
    room: int | None = None
    # Whether the host will copy our instructions into the new context.
    is_copied_to_context: bool = False


class BriefAnswered(Struct, frozen=True):
    """A fork that ran beside the summary has ended."""

    answer: BriefAnswer


class Compacted(Struct, frozen=True):
    """The summary has replaced the conversation, and the hand-over is due."""

    brief: Brief | None = None
    # Whether the summary is on disk already. A host that reports a compaction so late may report it twice.
    is_late: bool = False


class SummaryWritten(Struct, frozen=True):
    summary: str
    # Whether this host reports the summary first, and asks for the hand-over later.
    precedes_handover: bool = False


class ModelCalled(Struct, frozen=True, kw_only=True):
    """A request is about to go to the model, in a host that pins the hand-over. Ids are compared, never ordered."""

    # Of the summary that the request starts from, if there is one.
    summary_id: str = ""
    summary: str = ""
    last_message_id: float = 0
    # Whether the model has answered since that summary. What it has seen by then must stay as it was.
    is_summary_answered: bool = False
    # The keys of the pinned texts that the adapter has, and of those among them whose message has been taken back.
    held: frozenset[str] = frozenset()
    lost: frozenset[str] = frozenset()
    # Whether it is for a summary or a brief, which get what the last request had and nothing new.
    is_aside: bool = False


class Rested(Struct, frozen=True, rename="camel"):
    """The session is between turns. Times are in seconds."""

    # When the last prompt came that was not ours. It names the idle spell that follows.
    prompted_at: float
    idle_since: float
    tokens: int = 0
    threshold: int | None = None
    cache_expires_at: float = 0
    is_typing: bool = False
    was_interrupted: bool = False


class Ended(Struct, frozen=True):
    pass


Turn = Prompted | ToolFinished
Event = (
    Started
    | Forked
    | Turn
    | SubagentStarted
    | CompactionStarting
    | BriefAnswered
    | Compacted
    | SummaryWritten
    | ModelCalled
    | Rested
    | Ended
)
