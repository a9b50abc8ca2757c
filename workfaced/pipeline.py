"""Takes one request through its steps: gather, decide, commit. A host only parses before it, and renders after it."""

import time
from collections.abc import Mapping

from workfaced.commands.running import run_verb
from workfaced.commands.verb import RefusalWithOutcome, Result
from workfaced.commit import commit
from workfaced.errors import Refusal, Retry
from workfaced.gather.facts import gather
from workfaced.gather.gatherer import Gatherer, Hosts, Request
from workfaced.gather.turn import ReadFill
from workfaced.services import Services
from workfaced.session import machine
from workfaced.session.caller import Caller
from workfaced.session.effects import Attach, Effect
from workfaced.session.events import Event
from workfaced.session.facts import Facts
from workfaced.session.outcome import Outcome
from workfaced.store.local.records import Record


class Pipeline:
    """Writes are held back until `finish`, so a request that has to wait can be dropped and run again."""

    def __init__(self, services: Services, hosts: Hosts, request: Request) -> None:
        self.services = services
        self.request = request
        # For whoever sends the reply to commit, once it has been sent.
        self.on_delivery: list[Effect] = []
        self.announces_change = False
        self._hosts = hosts
        self._pending: list[Effect] = []

    def gatherer(self, caller: Caller) -> Gatherer:
        return Gatherer(self.services, self._hosts, self.request, caller, self._pending)

    def run(self, caller: Caller, event: Event, read_fill: ReadFill | None = None) -> Outcome:
        return self.decide(event, self.gather(caller, event, read_fill))

    def gather(self, caller: Caller, event: Event, read_fill: ReadFill | None = None) -> Facts:
        with self.services.database.reading():
            return gather(self.gatherer(caller), event, read_fill)

    def decide(self, event: Event, facts: Facts) -> Outcome:
        outcome = machine.decide(event, facts)
        self.accept(outcome)
        return outcome

    def run_prelude(self, caller: Caller, event: Event) -> None:
        """Run an event that says nothing and is safe to repeat, so that the request's own event sees its writes."""
        self.run(caller, event)
        self.finish()
        self.services.writes.flush()
        self.services.timeouts.has_written = False  # so the request may still be put aside and run again

    def run_verb(
        self, caller: Caller, name: str, arguments: Mapping[str, object], can_hand_over: bool = True
    ) -> Result:
        """Run a verb, or raise Refusal. `can_hand_over` says whether notes in the reply would reach the agent."""
        try:
            result = run_verb(self.gatherer(caller), name, arguments, can_hand_over)
        except RefusalWithOutcome as refusal:
            self.accept(refusal.outcome)
            raise
        self.accept(result.outcome)
        return result

    def save(self, record: Record, key: str) -> None:
        self._pending.append(record.saved_as(key))

    def save_on_delivery(self, record: Record, key: str) -> None:
        self.on_delivery.append(record.saved_as(key))

    def accept(self, outcome: Outcome) -> None:
        """Take an outcome's writes. Raises Refusal, and takes none, if it cannot attach its session."""
        markers = [effect for effect in outcome.write_now if isinstance(effect, Attach)]
        if markers:
            self._attach(markers)
        self._pending += (effect for effect in outcome.write_now if not isinstance(effect, Attach))
        self.on_delivery += outcome.write_on_delivery
        self.announces_change |= outcome.announces_change

    def finish(self) -> None:
        commit(self.services, self._pending)
        self._pending.clear()

    def _attach(self, markers: list[Attach]) -> None:
        """Write the files that attach sessions at once, since the reply will say that it has been done."""
        deadline = self.request.deadline
        if deadline is not None and time.time() > deadline and not self.services.timeouts.has_written:
            raise Retry("The request has expired.")
        try:
            commit(self.services, markers)
        except OSError as error:
            folder = self.services.root.markers.folder
            raise Refusal(f"This session was not attached: {folder} cannot be written ({error.strerror}).") from None
