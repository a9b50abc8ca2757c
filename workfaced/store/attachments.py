"""Which session has been on which tranche, when, and where its conversation is. It holds none of their text.

The rows outlast `delete`, since they are what keeps a tranche's conversations from other sessions.
"""

from msgspec import structs

from workfaced.data.attachment import Attachment
from workfaced.store.database import Database

_COLUMNS = ", ".join(Attachment.__struct_fields__)
_MOST_LISTED = 20
_MOST_RECENT = 60


class Attachments:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, session: str | None) -> Attachment | None:
        """Return a session's latest."""
        return next(iter(self._where("session = ? AND is_latest", session)), None)

    def all_of_session(self, session: str) -> list[Attachment]:
        return self._where("session = ? ORDER BY rowid DESC", session)

    def all_of_tranche(self, tranche: str) -> list[Attachment]:
        return self._where("tranche = ? ORDER BY rowid DESC", tranche)

    def of_others(self, tranche: str, session: str | None) -> list[Attachment]:
        """Return those of other sessions whose latest tranche is that one, the latest first."""
        where = "tranche = ? AND session IS NOT ? AND is_latest ORDER BY since DESC LIMIT ?"
        return self._where(where, tranche, session, _MOST_LISTED)

    def with_a_process(self) -> list[Attachment]:
        """Return those that have not ended, and whose host's process was there when we last looked."""
        return self._where("pid AND until IS NULL")

    def since(self, time: float) -> list[Attachment]:
        """Return the latest of those that have begun or ended after that time, the latest first."""
        where = (
            "coalesce(until, since) > ? AND is_latest AND tranche != '' ORDER BY coalesce(until, since) DESC LIMIT ?"
        )
        return self._where(where, time, _MOST_RECENT)

    def begin(self, new: Attachment, parent: str) -> None:
        """Go on with the session's attachment, or begin one. `parent` is the session that it was forked from."""
        last = self.of(new.session)
        if not last:
            # A fork has its parent's messages, from other tranches too.
            parents = self.of(parent)
            self._add(structs.replace(new, covers_from=parents.covers_until or parents.covers_from if parents else 0))
            return
        # A request from a shell or a tool may not say where the conversation is, or which process has it.
        known = new if new.transcript else last
        is_same_run = last.tranche == new.tranche and last.until is None and new.pid in (0, last.pid)
        new = structs.replace(
            new,
            host=known.host,
            transcript=known.transcript,
            pid=new.pid or last.pid,
            since=last.since if is_same_run else new.since,
            reported_at=last.reported_at,
            name=new.name or last.name,
        )
        # What it did while on no tranche belongs to its next.
        if last.tranche in ("", new.tranche) and last.covers_until is None:
            self._database.change("DELETE FROM attachments WHERE session = ? AND is_latest", new.session)
            covers_from = last.covers_from
        else:
            self.end(new.session, new.since, is_detached=True)
            covers_from = last.covers_until or new.since
        self._set("is_latest = 0, host = ?, transcript = ?", "1", known.host, known.transcript, new.session)
        self._add(structs.replace(new, covers_from=covers_from))

    def end(self, session: str, time: float, is_detached: bool) -> None:
        self._set("until = ?", "until IS NULL", time, session)
        if is_detached:
            self._set("covers_until = ?", "covers_until IS NULL AND tranche != ''", time, session)

    def drop_unattached_before(self, time: float) -> None:
        """Forget sessions that were never on a tranche. Their conversations are found without us."""
        where = "tranche = '' AND covers_from = 0 AND coalesce(until, since) < ?"
        self._database.change(f"DELETE FROM attachments WHERE {where}", time)

    def end_all_on(self, tranche: str, time: float) -> None:
        ending = "until = coalesce(until, ?1), covers_until = coalesce(covers_until, ?1)"
        self._database.change(f"UPDATE attachments SET {ending} WHERE tranche = ?2", time, tranche)

    def mark_reported(self, session: str, time: float) -> None:
        self._set("reported_at = ?", "is_latest", time, session)

    def forget_process(self, session: str, pid: int) -> None:
        self._set("pid = 0", "pid = ?", pid, session)

    def _add(self, attachment: Attachment) -> None:
        values = structs.astuple(attachment)
        self._database.change(f"INSERT INTO attachments VALUES ({'?, ' * len(values)}1)", *values)

    def _set(self, assignments: str, where: str, *values: object) -> None:
        """Change rows of the session that is the last of `values`."""
        self._database.change(f"UPDATE attachments SET {assignments} WHERE {where} AND session = ?", *values)

    def _where(self, where: str, *values: object) -> list[Attachment]:
        return self._database.select(Attachment, _COLUMNS, "attachments", where, *values)
