"""What every host's reader is asked for, and what it yields."""

from collections.abc import Callable, Iterator
from typing import Literal, get_args

from msgspec import Struct

Kind = Literal[
    # What the owner typed, and nothing else.
    "owner",
    "agent",
    # An agent's message that the owner answered in a few words. No reader yields it as that.
    "question",
    "call",
    "result",
    "summary",
    # Text that a hook or an adapter of ours put into the conversation.
    "ours",
    # Messages were taken back at this point. Its time is no earlier than the last of them.
    "cut",
    # The reader could get no further. Its text says why.
    "unread",
]
EVERY_KIND: frozenset[Kind] = frozenset(get_args(Kind))
OWN_WORDS: frozenset[Kind] = frozenset({"owner", "agent"})
# In lower case, what the hosts call a tool that runs a command.
SHELL_TOOLS = ("bash", "shell", "powershell")


class Message(Struct, frozen=True):
    kind: Kind
    text: str
    time: float
    # It names the host's row, for as long as that exists. One row may give several messages.
    position: str = ""
    # For the owner's messages: whether the model's context still holds it, in spite of any compaction.
    is_kept: bool = False

    # The rest is for calls and their results.
    call_id: str = ""
    tool: str = ""
    # What the call ran in a shell, or the files that it was to write.
    command: str = ""
    edited: tuple[str, ...] = ()
    # None where the host does not record it.
    has_failed: bool | None = None

    # If `text` is only a part of it, this yields all of it in pieces. Call it before asking for the next message.
    whole: Callable[[], Iterator[str]] | None = None


class Reading(Struct, frozen=True, kw_only=True):
    """Which conversation to read, and how much of it. A reader yields its live branch, the newest message first."""

    host: str
    transcript: str
    # A reader may skip other kinds. It always yields "unread".
    kinds: frozenset[Kind] = EVERY_KIND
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
