"""Takes one request through its steps: gather, decide, commit. A host only parses before it, and renders after it."""

import time
from collections.abc import Mapping

from workfaced.commands.running import run_verb
from workfaced.commands.verb import RefusalWithOutcome, Result
from workfaced.commit import commit, commit_now
from workfaced.data.record import Record
from workfaced.errors import Refusal, Retry
from workfaced.gather.facts import gather
from workfaced.gather.gatherer import Gatherer, Hosts, Request
from workfaced.gather.turn import ReadFill
from workfaced.services import Services
from workfaced.session import beginning, machine
from workfaced.session.caller import Caller
from workfaced.session.effects import Effect, save_record
from workfaced.session.events import Event
from workfaced.session.facts import Facts
from workfaced.session.outcome import Outcome


class Pipeline:
    """Writes are held back until `finish`, so a request that has to wait can be dropped and run again."""

    def __init__(self, services: Services, hosts: Hosts, request: Request) -> None:
        self.services = services
        self.request = request
        # For whoever sends the reply to commit, once it has been sent.
        self.on_delivery: list[Effect] = []
        self.announces_change = False
        self._hosts = hosts
        self._catch_up: list[Effect] = []
        self._pending: list[Effect] = []

    def gatherer(self, caller: Caller) -> Gatherer:
        return Gatherer(self.services, self._hosts, self.request, caller, self._catch_up)

    def run(self, caller: Caller, event: Event, read_fill: ReadFill | None = None) -> Outcome:
        return self.decide(event, self.gather(caller, event, read_fill))

    def gather(self, caller: Caller, event: Event, read_fill: ReadFill | None = None) -> Facts:
        with self.services.database.reading():
            return gather(self.gatherer(caller), event, read_fill)

    def decide(self, event: Event, facts: Facts) -> Outcome:
        outcome = machine.decide(event, facts)
        try:
            self.accept(outcome)
        except Refusal as refusal:
            outcome = beginning.without_a_marker(outcome, str(refusal))
            self.accept(outcome)
        return outcome

    def run_prelude(self, caller: Caller, event: Event) -> None:
        """Run an event that says nothing and is safe to repeat, so that the request's own event sees its writes."""
        self.run(caller, event)
        self.finish()
        self.services.writes.flush()
        self.services.timeouts.begin_request()  # so the request may still be put aside and run again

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
        self._pending.append(save_record(record, key))

    def save_on_delivery(self, record: Record, key: str) -> None:
        self.on_delivery.append(save_record(record, key))

    def accept(self, outcome: Outcome) -> None:
        """Take an outcome's writes. Raises Refusal, and takes none, if one that it promises cannot be made."""
        promised, rest = outcome.split_promised()
        if promised:
            deadline = self.request.deadline
            if deadline is not None and time.time() > deadline and not self.services.timeouts.has_written:
                raise Retry("The request has expired.")
            commit_now(self.services, promised)
        self._pending += rest.write_now
        self.on_delivery += rest.write_on_delivery
        self.announces_change |= rest.announces_change

    def finish(self) -> None:
        """Commit what gathering has found state.db to lack, and then what was decided."""
        commit(self.services, (*self._catch_up, *self._pending))
        self._catch_up.clear()
        self._pending.clear()
