"""What a caller may see. Whatever reads a tranche's past, another tranche or a conversation asks here."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec import structs

from workfaced.errors import Refusal
from workfaced.gate import Gate, gate_of
from workfaced.gather import locations
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.project import project_of
from workfaced.notes.choices import Choices, Item
from workfaced.notes.curated import Curated, curate
from workfaced.notes.document import Notes, digest_of
from workfaced.notes.redaction import notes_without_redacted
from workfaced.notes.tranche import Tranche
from workfaced.store.attachments import Attachments
from workfaced.store.history import History
from workfaced.store.receipts import Receipts
from workfaced.store.redacted import EVERY_TRANCHE, Redacted
from workfaced.tranche import notes_file
from workfaced.tranche.choices import ChoiceStore
from workfaced.tranche.seals import Seal, Seals

_NO_NOTES = Notes(b"")


def hidden_in(gatherer: Gatherer, tranche: Tranche, is_for_model: bool) -> Curated:
    """Return the choices that hide a tranche's text from a reader, applied to its notes if those can be read."""
    choices = ChoiceStore(gatherer.services.database, tranche).read().choices
    redacted = choices.redacted + gatherer.reader.redacted_elsewhere(tranche)
    # Omissions hide nothing from a person.
    if not (is_for_model and (choices.omissions or choices.unverified_omissions)):
        return curate(_NO_NOTES, Choices(redacted=redacted))
    notes = _NO_NOTES
    with suppress(Refusal):
        notes = notes_without_redacted(notes_file.read(tranche, gatherer.services.timeouts)[0], redacted)
    return curate(notes, structs.replace(choices, redacted=redacted))


def gate_for(gatherer: Gatherer, tranches: Iterable[Tranche]) -> Gate:
    """Return the gate for what a model is told about those tranches."""
    hidden = [hidden_in(gatherer, tranche, is_for_model=True) for tranche in set(tranches)]
    if len(hidden) == 1:
        return gate_of(hidden[0])
    return Gate(hidden, tuple({fingerprint for it in hidden for fingerprint in it.choices.redacted}))


def conversation_gate(
    gatherer: Gatherer,
    tranches: Sequence[Tranche],
    sessions: Iterable[str] = (),
    seconds: float = math.inf,
    is_for_model: bool = True,
) -> Gate:
    """Return the gate for the caller's conversation and those of `sessions`.

    A session may repeat the lines of any tranche of its project or its past, and text that was redacted anywhere.
    """
    database = gatherer.services.database
    everyone = {*sessions, gatherer.caller.session or ""}
    visited = {it.tranche for session in everyone for it in Attachments(database).all_of_session(session)}
    others = map(gatherer.services.root.by_id, visited - {"", *(it.id for it in tranches)})
    concerned = {it.id: it for it in (*_of_the_project(gatherer, tranches), *others, *tranches) if it}
    hidden = [hidden_in(gatherer, it, is_for_model) for it in concerned.values()]
    everywhere = Redacted(database, EVERY_TRANCHE).fingerprints()
    redacted = dict.fromkeys((*everywhere, *(fingerprint for it in hidden for fingerprint in it.choices.redacted)))
    return Gate(hidden, tuple(redacted), {update_token(gatherer, session) for session in everyone}, seconds)


def gate_as_it_was(gatherer: Gatherer, omitted_lines: Iterable[str], sessions: Iterable[str]) -> Gate:
    """Return the gate for quoting again what has been sent already. Only a redaction counts that has come since."""
    omitted = curate(_NO_NOTES, Choices(tuple(Item("", line) for line in omitted_lines)))
    tokens = {update_token(gatherer, it) for it in (*sessions, gatherer.caller.session)}
    return Gate([omitted], Redacted(gatherer.services.database, EVERY_TRANCHE).fingerprints(), tokens)


def history(gatherer: Gatherer, tranche: Tranche, is_for_model: bool) -> History:
    """Return a tranche's history. A model gets no text from before a redaction that was made on another machine."""
    return History(gatherer.services.database, tranche.id, _seal(gatherer, tranche, is_for_model).version)


def receipts(gatherer: Gatherer, tranche: Tranche, is_for_model: bool) -> Receipts:
    """Return a tranche's receipts, by the same rule."""
    return Receipts(gatherer.services.database, tranche.id, after=_seal(gatherer, tranche, is_for_model).receipt)


def update_token(gatherer: Gatherer, session: str | None) -> str:
    """Derive a session's update token. It is the same each time, so that a preview shows what will be sent."""
    secret = gatherer.services.database.rows("SELECT value FROM secret")
    return digest_of(f"{secret}{session}".encode())[:8]


def _of_the_project(gatherer: Gatherer, but: Sequence[Tranche]) -> list[Tranche]:
    """Return the project's tranches that may have omissions, and those whose project we do not know."""
    others = [it for it in gatherer.services.root.tranches_with_choices() if it not in but]
    project = project_of(gatherer) if others else None
    return [it for it in others if not project or locations.belongs_here(gatherer, it, project.here)]


def _seal(gatherer: Gatherer, tranche: Tranche, is_for_model: bool) -> Seal:
    return Seals(gatherer.services.database, tranche).present() if is_for_model else Seal()
