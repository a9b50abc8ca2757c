"""Facts for the session's rules, made by hand. They need no daemon, no database and no disk."""

from msgspec import structs

from support.notes import ORDERS
from workfaced.notes.choices import Choices
from workfaced.notes.curated import Curated
from workfaced.notes.document import Notes
from workfaced.notes.tranche import Tranche
from workfaced.session.caller import Abilities, Caller
from workfaced.session.effects import SaveSession
from workfaced.session.facts import Facts, HandoverFacts, NotesSnapshot
from workfaced.settings import Settings

NOW = 1_800_000_000.0
TRANCHE = Tranche("orders", "orders", "/notes/orders/workface.md")
HOST = Abilities(name="any", route="any", tool="workface", writes_briefs=True)
PINNING_HOST = structs.replace(HOST, pins_handover=True)


def snapshot(text=ORDERS, written_at=NOW - 60, **choices):
    curated = Curated(Notes(text.encode()), Choices(**choices))
    return NotesSnapshot(tranche=TRANCHE, curated=curated, written_at=written_at, live_state_at=written_at)


def facts(host=HOST, settings=None, **changes):
    """A session that is attached, and has been told nothing."""
    fields = {"notes": snapshot(), "now": NOW, "handover": HandoverFacts(token="t0ken")} | changes
    return Facts(caller=Caller(host=host, session="s"), settings=Settings(**settings or {}), **fields)


def delivered(before, outcome, **changes):
    """The facts of the next request, once the outcome's reply has arrived."""
    state = before.state
    for effect in (*outcome.write_now, *outcome.write_on_delivery):
        if isinstance(effect, SaveSession):
            state = structs.replace(state, **{name: getattr(effect.state, name) for name in effect.fields})
    return structs.replace(before, state=state, **changes)
