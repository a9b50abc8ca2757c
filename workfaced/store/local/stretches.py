"""Which stretch of which session's conversation belongs to which tranche. It holds none of their text."""

from msgspec import Struct

from workfaced.session.effects import BeginAttachment
from workfaced.store.local.database import Database


class Stretch(Struct, frozen=True):
    session: str
    tranche: str
    host: str
    transcript: str
    since: float
    # None for as long as the session stays attached, running or not.
    until: float | None = None

    def covers(self, time: float) -> bool:
        return self.since <= time and (self.until is None or time < self.until)


class Stretches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of_tranche(self, tranche: str) -> list[Stretch]:
        """Return them with the latest to have begun first."""
        return self._where("tranche = ? ORDER BY rowid DESC", tranche)

    def of_session(self, session: str) -> list[Stretch]:
        return self._where("session = ? ORDER BY rowid DESC", session)

    def begin(self, attachment: BeginAttachment) -> None:
        """Go on with the session's stretch, or begin one. What it did while on no tranche belongs to its next."""
        session = attachment.session
        last = next(iter(self.of_session(session)), None)
        # A request from a shell or a tool may not say where the conversation is.
        known = last if last and not attachment.transcript else attachment
        self._database.change(
            "UPDATE stretches SET host = ?, transcript = ? WHERE session = ?", known.host, known.transcript, session
        )
        if last and last.tranche == attachment.tranche and last.until is None:
            return
        self.end(session, attachment.time)
        since = (last.until or attachment.time) if last else self._start_of_copied(attachment.follows)
        values = (session, attachment.tranche, known.host, known.transcript, since)
        self._database.change("INSERT INTO stretches VALUES (?, ?, ?, ?, ?, NULL)", *values)

    def end(self, session: str, time: float) -> None:
        self._database.change("UPDATE stretches SET until = ? WHERE session = ? AND until IS NULL", time, session)

    def _start_of_copied(self, parent: str) -> float:
        """Return where a fork's stretch begins: it has its parent's messages, from other tranches too."""
        return next((stretch.since for stretch in self.of_session(parent)), 0)

    def _where(self, where: str, value: str) -> list[Stretch]:
        return self._database.select(Stretch, ", ".join(Stretch.__struct_fields__), "stretches", where, value)
