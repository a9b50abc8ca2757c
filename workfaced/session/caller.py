"""Who sent a request, and what their host can do."""

from collections.abc import Collection, Mapping
from typing import Literal

from msgspec import Struct, structs

from workfaced.conversation.message import SHELL_TOOLS
from workfaced.conversation.past import short_id

# A "user" is a script, or a person whom the route cannot tell from one.
Actor = Literal["owner", "user", "agent"]
Surface = Literal["slash", "tool", "shell"]

# The authors that history records, beside the ids of sessions. A version that came from outside has none.
BY_OWNER = "/owner"
BY_SCRIPT = "/script"
# The remote follows it.
BY_SYNC = "/sync "


class Abilities(Struct, frozen=True, kw_only=True):
    """What a route into a host can do. The rules ask this, and never which host it is."""

    # The host's name in the table of hosts.
    name: str = ""
    # For receipts only.
    route: str
    # The name of the agent's tool. Without one, the agent is taught the CLI.
    tool: str = ""
    has_shell: bool = True
    # What the owner types before a verb.
    command_prefix: str = "/workface "
    # If it cannot, the summarizer is asked for the same details.
    writes_briefs: bool = False
    # How much the summarizer can be told, in UTF-16 units, if there is a limit.
    summarizer_limit: int | None = None
    # Whether it stores nothing that we give it, so that its adapter puts the hand-over into every request.
    pins_handover: bool = False
    # Whether the hand-over of a compaction may wait for the next turn, and so may come twice or never.
    hands_over_late: bool = False
    # What to add when its agent's shell may not write the notes.
    sandbox_advice: str = ""

    def given_tools(self, names: Collection[str] | None) -> "Abilities":
        """Return the abilities of a session that has only the tools of those names, if we know them."""
        if names is None:
            return self
        has_shell = any(name.lower() in SHELL_TOOLS for name in names)
        return structs.replace(self, tool=self.tool if self.tool in names else "", has_shell=has_shell)

    def format_verb(self, verb: str) -> str:
        """Return a verb as the agent calls it."""
        return f"`{verb}`" if self.tool else f"`workface {verb}`"


class Caller(Struct, frozen=True, kw_only=True):
    host: Abilities
    session: str | None = None
    cwd: str | None = None
    # Where the host keeps the conversation.
    transcript: str = ""
    # The last message on the owner's screen, if the transcript may not show a rewind yet. It is empty for none.
    tip: str | None = None
    # The host's process, if it has no list of running sessions.
    pid: int = 0
    actor: Actor = "user"
    is_subagent: bool = False
    # Whether an agent has named a session that is not its own.
    is_anothers_session: bool = False
    surface: Surface = "slash"

    @property
    def is_agent(self) -> bool:
        return self.actor == "agent"

    @property
    def reaches_agent(self) -> bool:
        """Return whether a hand-over in the reply gets to the session's model, and not only to a person's terminal."""
        return self.is_agent or self.surface != "shell"

    @property
    def author(self) -> str:
        """Return whom history names for this caller's writes."""
        if self.is_agent and self.session:
            return self.session
        return BY_OWNER if self.actor == "owner" else BY_SCRIPT

    def format_command(self, command: str) -> str:
        """Return a command as this caller would give it."""
        prefix = {"slash": self.host.command_prefix, "tool": "", "shell": "workface "}[self.surface]
        return f"`{prefix}{command}`"

    def format_attach(self, name: str) -> str:
        if self.surface != "shell":
            return self.format_command(f"attach {name}")
        if self.session:
            return self.format_command(f"attach {name} --session {self.session}")
        return f"`{self.host.command_prefix}attach {name}`"


def is_session(author: str | None) -> bool:
    return bool(author and not author.startswith("/"))


def describe_author(author: str | None, reader: str | None, names: Mapping[str, str]) -> str:
    """Return who made a version, in words for the session `reader`, or for a person if that is None."""
    if author is None:
        return "someone outside"
    if author.startswith(BY_SYNC):
        return f"a sync with {author.removeprefix(BY_SYNC)}"
    if author in (BY_OWNER, BY_SCRIPT):
        return "the owner" if author == BY_OWNER else "a script"
    if author == reader:
        return "this session"
    name = names.get(author) or short_id(author)
    return f"another session {name}" if reader else f"session {name}"


def actor_for(is_typed: bool, is_under_agent: bool) -> Actor:
    """Return who gave a command. It is the owner only if the route knows that a person typed it, outside any agent."""
    if is_under_agent:
        return "agent"
    return "owner" if is_typed else "user"
