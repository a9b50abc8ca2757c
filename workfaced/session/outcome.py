"""What the rules decide about an event."""

from msgspec import Struct, structs

from workfaced.data.session_state import QuoteRecipe
from workfaced.handover.brief import Brief
from workfaced.handover.templates import paragraphs
from workfaced.session.effects import Effect, Promised


class BriefRequest(Struct, frozen=True):
    """What to ask a fork of the session."""

    prompt: str
    timeout_seconds: int


class PinnedText(Struct, frozen=True, rename="camel"):
    """A text for the adapter to put into every request: directly after the summary, or else after one message."""

    key: str
    follows_summary: bool
    after: float | None
    # None if the adapter has it.
    text: str | None


class IdleStep(Struct, frozen=True, rename="camel"):
    """What to do with a session that is between turns."""

    prompt: str = ""
    compacts: bool = False
    toast: str = ""
    # When to ask again, and what the status line says meanwhile.
    wake_at: float = 0
    plan: str = ""


class Routine(str):
    """A line for the owner that asks nothing of them. Where lines cost the model's attention, it is left out."""


class Outcome(Struct, frozen=True, kw_only=True):
    for_agent: str = ""
    for_owner: tuple[str, ...] = ()
    write_now: tuple[Effect, ...] = ()
    # What is true only once the reply has been sent, such as that a reminder was given.
    write_on_delivery: tuple[Effect, ...] = ()
    # Whether to tell open panels, and requests that wait, of a change that no watched file shows.
    announces_change: bool = False
    # For a hand-over: its text with placeholders for what it quotes from a conversation, which we never store.
    storable_text: str = ""
    recipe: QuoteRecipe | None = None

    # The rest answers particular events.
    summarizer_instructions: str = ""
    brief_request: BriefRequest | None = None
    brief: Brief | None = None
    pins: tuple[PinnedText, ...] = ()
    idle_step: IdleStep | None = None
    # What the owner typed after `attach NAME`. The route puts it to the model.
    task: str = ""
    # Whether the route must ask for the hand-over later, since this reply has no way to the agent.
    is_handover_owed: bool = False

    def __add__(self, other: "Outcome") -> "Outcome":
        """Return this outcome with the other's texts and writes after its own. Of two single values, its own wins."""
        if other is NOTHING:
            return self
        fields = {}
        for name in self.__struct_fields__:
            ours = getattr(self, name)
            theirs = getattr(other, name)
            fields[name] = ours + theirs if isinstance(ours, tuple) else ours or theirs
        if self.for_agent and other.for_agent:
            fields["for_agent"] = paragraphs(self.for_agent, other.for_agent)
        fields["for_owner"] = tuple(dict.fromkeys(fields["for_owner"]))
        return Outcome(**fields)

    def split_promised(self) -> tuple[list[Promised], "Outcome"]:
        """Return the writes that must be made before the reply, and the outcome without them."""
        promised: list[Promised] = [it for it in self.write_now if isinstance(it, Promised)]
        rest = tuple(it for it in self.write_now if not isinstance(it, Promised))
        return promised, structs.replace(self, write_now=rest) if promised else self


NOTHING = Outcome()


def tell_owner(*lines: str) -> Outcome:
    return Outcome(for_owner=tuple(filter(None, lines))) if any(lines) else NOTHING


def on_delivery(*effects: Effect) -> Outcome:
    return Outcome(write_on_delivery=effects)
