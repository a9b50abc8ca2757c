"""What the rules decide about an event."""

from msgspec import Struct, structs

from workfaced.handover.brief import Brief
from workfaced.handover.templates import paragraphs
from workfaced.session.effects import Effect


class BriefRequest(Struct, frozen=True):
    """What to ask a fork of the session."""

    prompt: str
    timeout_seconds: int


class PinnedText(Struct, frozen=True):
    """A hand-over for the adapter to put into every request from now on."""

    text: str
    version: float


class Placement(Struct, frozen=True):
    """Where the pinned text goes: directly after the summary, or else after one message."""

    follows_summary: bool
    after: float | None


class IdleStep(Struct, frozen=True, rename="camel"):
    """What to do with a session that is between turns."""

    prompt: str = ""
    compacts: bool = False
    toast: str = ""
    # When to ask again, and what the status line says meanwhile.
    wake_at: float = 0
    plan: str = ""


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

    # The rest answers particular events.
    summarizer_instructions: str = ""
    brief_request: BriefRequest | None = None
    brief: Brief | None = None
    pinned_text: PinnedText | None = None
    placement: Placement | None = None
    idle_step: IdleStep | None = None
    # What the owner typed after `attach NAME`. The route puts it to the model.
    task: str = ""
    # Whether the route must ask for the hand-over later, since this reply has no way to the agent.
    is_handover_owed: bool = False

    def __add__(self, other: "Outcome") -> "Outcome":
        """Return this outcome with the other's texts and writes after its own."""
        if other is NOTHING:
            return self
        return structs.replace(
            self,
            for_agent=paragraphs(self.for_agent, other.for_agent) if other.for_agent else self.for_agent,
            for_owner=tuple(dict.fromkeys(self.for_owner + other.for_owner)),
            write_now=self.write_now + other.write_now,
            write_on_delivery=self.write_on_delivery + other.write_on_delivery,
            announces_change=self.announces_change or other.announces_change,
            storable_text=self.storable_text or other.storable_text,
        )


NOTHING = Outcome()


def tell_owner(*lines: str) -> Outcome:
    return Outcome(for_owner=tuple(filter(None, lines))) if any(lines) else NOTHING


def on_delivery(*effects: Effect) -> Outcome:
    return Outcome(write_on_delivery=effects)
