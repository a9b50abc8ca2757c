"""Declares a verb. The slash command, the tool, the CLI, `help` and the docs' table all follow from the declaration."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar, get_args

from msgspec import Struct

from workfaced.commands.arguments import Argument, Internal, declared_by
from workfaced.errors import Refusal
from workfaced.notes.highlight import Span
from workfaced.notes.tranche import Tranche
from workfaced.session.outcome import NOTHING, Outcome

Group = Literal["Join", "Keep the notes", "Look", "Choose what survives", "Go back", "Finish"]
# Anyone may use the first two, and only the first is in the agent's tool. "people" are the owner and scripts, and get
# the verbs that cannot be undone. "owner" is someone who is known to have typed the verb.
Audience = Literal["tool", "anyone", "people", "owner"]


class Result(Struct, frozen=True):
    """A verb's reply: `text` for a person, and `data` for a program."""

    text: str
    data: Any = None
    # Its `for_agent` is the hand-over, if the verb gives one.
    outcome: Outcome = NOTHING
    warnings: tuple[str, ...] = ()
    # For `show`: the lines of `text` as pieces with roles, and the colours that the owner has given to roles.
    styled: list[list[Span]] = []
    colors: dict[str, str] = {}
    # A tranche that the reply is about, other than the one that the call chose. Its omissions apply too.
    about: Tranche | None = None


class RefusalWithOutcome(Refusal):
    """A refusal that shows the caller something, which counts as seen once it has been delivered."""

    def __init__(self, message: str, outcome: Outcome) -> None:
        super().__init__(message)
        self.outcome = outcome


def ask_to_confirm(question: str, command: str) -> Result:
    """Return a reply that does nothing yet. A terminal asks the question; anyone else is told to give `command`."""
    return Result(question, {"ok": False, "confirm": command})


@dataclass(kw_only=True)
class Verb:
    name: str
    function: Callable[..., Result]
    group: Group
    audience: Audience
    # Whether a subagent may use it.
    only_reads: bool
    # Whether it writes by itself, and so must be applied exactly once.
    writes: bool
    # Whether it always leaves the daemon's loop.
    is_slow: bool
    hands_over: bool
    # In a shell, such a verb needs an explicit --session.
    changes_marker: bool
    # Switches of the shell's own, which change only how the reply is printed.
    shell_switches: tuple[str, ...]
    # Whether a pipe gets its text byte for byte.
    is_verbatim: bool
    # What might follow its name in a shell.
    example: str

    @cached_property
    def arguments(self) -> list[Argument]:
        return declared_by(self.function)

    @property
    def typed_arguments(self) -> list[Argument]:
        return [argument for argument in self.arguments if not isinstance(argument.form, Internal)]

    @property
    def usage(self) -> str:
        return " ".join([self.name, *(argument.usage for argument in self.typed_arguments)])

    @property
    def shell_usage(self) -> str:
        return " ".join([self.usage, *(f"[--{switch}]" for switch in self.shell_switches)])

    @property
    def meaning(self) -> str:
        return " ".join((self.function.__doc__ or "").split())


VERBS: dict[str, Verb] = {}
Function = TypeVar("Function", bound=Callable[..., Result])


def verb(
    name: str,
    group: Group,
    audience: Audience,
    *,
    only_reads: bool = False,
    writes: bool = False,
    is_slow: bool = False,
    hands_over: bool = False,
    changes_marker: bool = False,
    shell_switches: tuple[str, ...] = (),
    is_verbatim: bool = False,
    example: str = "",
) -> Callable[[Function], Function]:
    """Declare a function as a verb. Its docstring is the verb's help, and its parameters are the verb's arguments."""

    def declare(function: Function) -> Function:
        VERBS[name] = Verb(
            name=name,
            function=function,
            group=group,
            audience=audience,
            only_reads=only_reads,
            writes=writes,
            is_slow=is_slow,
            hands_over=hands_over,
            changes_marker=changes_marker,
            shell_switches=shell_switches,
            is_verbatim=is_verbatim,
            example=example,
        )
        return function

    return declare


def in_order(tool_only: bool = False) -> list[Verb]:
    """Return the verbs in the order in which `help` lists them."""
    found = (verb for verb in VERBS.values() if verb.audience == "tool" or not tool_only)
    return sorted(found, key=lambda verb: get_args(Group).index(verb.group))


def find(name: str, tool_only: bool = False) -> Verb:
    """Return the verb of that name. Raises Refusal, with the nearest name, if there is none."""
    if name in VERBS and (VERBS[name].audience == "tool" or not tool_only):
        return VERBS[name]
    if name == "sync":
        raise Refusal("Only the owner can sync, with `workface sync` in a terminal.")
    names = [verb.name for verb in in_order(tool_only)]
    near = [it for it in names if name and it.startswith(name)] or difflib.get_close_matches(name, names)
    hint = f" Did you mean `{near[0]}`?" if near else ""
    raise Refusal(f"There is no verb {name[:40]!r} here.{hint} Verbs: {', '.join(names)}.")
