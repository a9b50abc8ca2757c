"""Which session has been on which tranche, from when, and where its conversation is."""

from msgspec import Struct, structs

from workfaced.session.effects import BeginAttachment
from workfaced.store.local.database import Database
from workfaced.store.local.records import MAX_AGE_SECONDS

# A hand-over to a session that is still on its tranche, in the same process, continues the attachment.
_BEGIN = """
    INSERT INTO visits VALUES (?1, ?2, ?3, ?4, ?5, ?6, NULL, 0, ?7) ON CONFLICT (session) DO UPDATE SET
        since = iif(tranche = ?2 AND until IS NULL AND ?5 IN (0, pid), since, ?6), until = NULL, tranche = ?2,
        host = iif(?4 = '', host, ?3), transcript = iif(?4 = '', transcript, ?4), pid = iif(?5, ?5, pid),
        worktree = ?7
"""
_MOST_LISTED = 20
_MOST_RECENT = 60


class Attachment(Struct, frozen=True):
    session: str
    host: str
    transcript: str
    pid: int
    since: float
    until: float | None
    # When another session last heard where this one left off.
    reported_at: float
    # As of its last hand-over.
    worktree: str


class Attachments:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, session: str | None) -> Attachment | None:
        return next(iter(self._where("session = ?", session)), None)

    def of_others(self, tranche: str, session: str | None) -> list[Attachment]:
        """Return the latest attachments of other sessions to a tranche, the latest first."""
        return self._where(
            "tranche = ? AND session IS NOT ? ORDER BY since DESC LIMIT ?", tranche, session, _MOST_LISTED
        )

    def with_a_process(self) -> list[Attachment]:
        """Return those that have not ended, and whose host's process was there when we last looked."""
        return self._where("pid AND until IS NULL")

    def since(self, time: float) -> list[Attachment]:
        """Return the latest of those that have begun or ended after that time, the latest first."""
        return self._where(
            "coalesce(until, since) > ? ORDER BY coalesce(until, since) DESC LIMIT ?", time, _MOST_RECENT
        )

    def begin(self, attachment: BeginAttachment) -> None:
        self._database.change(_BEGIN, *structs.astuple(attachment)[:7])
        expired = attachment.time - MAX_AGE_SECONDS
        self._database.change("DELETE FROM visits WHERE tranche = ? AND since < ?", attachment.tranche, expired)

    def end(self, session: str, time: float) -> None:
        self._database.change("UPDATE visits SET until = ? WHERE session = ? AND until IS NULL", time, session)

    def mark_reported(self, session: str, time: float) -> None:
        self._database.change("UPDATE visits SET reported_at = ? WHERE session = ?", time, session)

    def forget_process(self, session: str, pid: int) -> None:
        self._database.change("UPDATE visits SET pid = 0 WHERE session = ? AND pid = ?", session, pid)

    def _where(self, where: str, *values: object) -> list[Attachment]:
        return self._database.select(Attachment, ", ".join(Attachment.__struct_fields__), "visits", where, *values)
