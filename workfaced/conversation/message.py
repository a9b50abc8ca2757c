"""What every host's reader is asked for, and what it yields."""

from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct

Kind = Literal[
    # What the owner typed, and nothing else.
    "owner",
    "agent",
    # An agent's message that the owner answered in a few words. No reader yields it as that.
    "question",
    "call",
    "result",
    # Whatever else the host has put before the model: a file, a skill, word of a background job.
    "shown",
    "summary",
    # Text that a hook or an adapter of ours put into the conversation.
    "ours",
    # Messages were taken back at this point. Its time is no earlier than the last of them.
    "cut",
    # The reader could get no further. Its text says why.
    "unread",
]
# How a call ended. It was "refused" by the owner or by their rules, or "cancelled" by the host. Both never ran.
Ending = Literal["ok", "failed", "refused", "cancelled", "unknown"]
# In lower case, what the hosts call a tool that runs a command.
SHELL_TOOLS = ("bash", "shell", "powershell")


class Said(Struct, frozen=True):
    kind: Kind
    text: str
    time: float
    # It names the host's row, for as long as that exists. One row may give several messages.
    position: str = ""
    # Whether the model's context still holds it, in spite of any compaction. A reader may say so only of the owner's.
    is_kept: bool = False
    # Whether it is from an earlier session, which this one has resumed. No reader says so.
    is_resumed: bool = False


class Message(Said, frozen=True):
    """What was said, with what there is to know of a call or its result."""

    call_id: str = ""
    tool: str = ""
    # What the call ran in a shell, or the files that it was to write.
    command: str = ""
    edited: tuple[str, ...] = ()
    # The files, folders and patterns that its arguments name.
    paths: tuple[str, ...] = ()
    # The folder that it ran in, if the host records that.
    cwd: str = ""
    # Whether the owner ran it, and not the agent.
    is_owners: bool = False
    ending: Ending = "unknown"
    # The host's name for a command that runs in the background, where it begins and wherever there is word of it.
    job: str = ""
    # Whether it only says that the job has ended, and has none of its output.
    is_job_notice: bool = False
    # Whether most of an output was in a file that the host has deleted since.
    has_lost_output: bool = False

    # If `text` is only a part of it, this yields all of it in pieces. Call it before asking for the next message.
    whole: Callable[[], Iterator[str]] | None = None


class Reading(Struct, frozen=True, kw_only=True):
    """Which conversation to read, and how much of it. A reader yields its live branch, the newest message first."""

    host: str
    transcript: str
    # Whether to read only the conversation's first stretch, as it stood then.
    only_start: bool = False
    # As long as a hand-over can wait.
    seconds: float = 1
    # Whether to count on a summary that is not on disk yet, in working out what is kept.
    is_compacting: bool = False
    # The last message on the owner's screen, where a rewind shows there before it does in the transcript.
    tip: str | None = None
    # A quick look at a row's JSON. A reader may skip the messages of a row that this turns down.
    sieve: Callable[[bytes], bool] | None = None

    def wants(self, row: bytes) -> bool:
        return not self.sieve or self.sieve(row)


class Span(Struct, frozen=True, kw_only=True):
    """The part of a conversation that was read for a hand-over, so that the same can be read again."""

    session: str = ""
    host: str = ""
    transcript: str = ""
    # The positions of the newest reply, call or result, and of the oldest message if time ran out.
    newest: str = ""
    stopped_at: str | None = None
    # For another session's, the times between which it counts, and after which what was said counts.
    is_anothers: bool = False
    since: float = 0
    until: float | None = None
    said_since: float = 0
    cwd: str = ""
    # The earlier sessions whose owner's messages were read after it, the latest first.
    resumed: tuple["Span", ...] = ()

    @property
    def sessions(self) -> list[str]:
        return [it.session for it in (self, *self.resumed) if it.session]
