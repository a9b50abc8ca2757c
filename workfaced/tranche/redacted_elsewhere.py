"""Catches up with a `redact` that another machine, or a container, has run on a shared folder.

The folder says only that there was one. Where a line that we hold has become one with `[redacted]` in it, that shows
what the text was.
"""

from contextlib import suppress

from workfaced.errors import Refusal
from workfaced.notes.redacted_lines import earlier_forms
from workfaced.notes.tranche import Tranche
from workfaced.store.database import Database
from workfaced.store.history import History
from workfaced.store.log_backup import LogBackup
from workfaced.tranche import archive, notes_file


def texts(database: Database, tranche: Tranche) -> tuple[str, ...]:
    """Return what we can tell to have been redacted."""
    history = History(database, tranche.id)
    if not history.latest():
        return ()
    database.timeouts.leave_loop()
    held = {line for _, data in history.contents() for line in data.decode(errors="replace").splitlines()}
    held |= {entry.line for entry in LogBackup(database, tranche.id).lines()}
    present = [line for _, lines in archive.chunks(tranche) for line in lines]
    with suppress(Refusal):
        present += notes_file.read(tranche)[0].lines
    everything = "\n".join(present)
    found = {text for form in earlier_forms(held, present) if form.is_certain for text in form.texts}
    # `redact` leaves none of it, so what still stands somewhere was not the text.
    return tuple(text for text in found if text not in everything)
