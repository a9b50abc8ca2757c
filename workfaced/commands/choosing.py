"""Finds the tranche that a command is about."""

from workfaced.errors import Refusal
from workfaced.gather import locations
from workfaced.gather.gatherer import Gatherer
from workfaced.notes.text import listed
from workfaced.notes.tranche import Tranche
from workfaced.session.facts import Nearby
from workfaced.store.history import History
from workfaced.tranche import notes_file

WHAT_A_TRANCHE_IS = "one long piece of work, with notes that survive compaction"


def named(gatherer: Gatherer, name: str) -> Tranche:
    """Return the tranche of that name. Raises Refusal, with the way on, if it has no notes."""
    root = gatherer.services.root
    tranche = root.tranche(name)
    if notes_file.exists(tranche):
        return tranche
    if History(gatherer.services.database, tranche.id).latest():
        raise Refusal(f"{tranche.path} is gone. `workface undo --tranche {name}` brings it back.")
    start = gatherer.caller.format_command(f"start {name}")
    raise Refusal(f"No tranche named '{name}'.{root.suggestion_for(name)} {start} begins a new one.")


def by_folder(gatherer: Gatherer) -> Nearby | None:
    """Return the tranche that belongs to the caller's folder. Raises Refusal if several fit."""
    found = locations.tranches_here(gatherer)
    if len(found) > 1:
        caller = gatherer.caller
        how = caller.format_attach("NAME") if caller.session else "--tranche NAME"
        names = [f"{it.tranche.name} ({it.origin})" if it.origin else it.tranche.name for it in found]
        raise Refusal(f"Several tranches are kept here: {listed(names)}. {how} chooses one.")
    return found[0] if found else None


def none_chosen(gatherer: Gatherer) -> Refusal:
    """Return the refusal for a command that needs a tranche and has none, which says how to choose one."""
    caller = gatherer.caller
    names = gatherer.services.root.names()
    if not names:
        start = caller.format_command("start NAME")
        return Refusal(f"There are no tranches yet. {start} begins one: {WHAT_A_TRANCHE_IS}.")
    if caller.surface == "shell" and not caller.is_agent:
        return Refusal(f"Choose a tranche with --tranche NAME or --session ID. Tranches: {listed(names)}")
    return Refusal(f"This session is not attached. {caller.format_attach('NAME')} joins one of: {listed(names)}")
