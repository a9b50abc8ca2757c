"""What the owner has yet to hear about state.db. It is kept in a file of its own, which outlasts the database."""

import logging
import os
from contextlib import suppress
from pathlib import Path

log = logging.getLogger(__name__)

_CHOICES_LOST = "Omissions now come from each tranche's folder, and `workface trust` verifies your notes again."


class StateNotices:
    def __init__(self, local: Path) -> None:
        self._path = local / "state.notice"

    def pending(self) -> list[str]:
        if not os.access(self._path, os.F_OK):
            return []
        with suppress(OSError):
            return self._path.read_text("utf-8", errors="replace").splitlines()
        return []

    def report(self, notice: str) -> None:
        pending = self.pending()
        if notice in pending:
            return
        log.error("%s", notice)
        with suppress(OSError):
            self._path.write_text("\n".join([*pending, notice]), "utf-8")

    def report_corruption(self, set_aside_as: str) -> None:
        self.report(f"state.db was corrupt and is now {set_aside_as}. {_CHOICES_LOST}")

    def were_choices_lost(self) -> bool:
        return any(notice.endswith(_CHOICES_LOST) for notice in self.pending())

    def dismiss(self) -> None:
        with suppress(OSError):
            self._path.unlink()
