"""Holds the recaps that were made while a summary was being written. They stay in memory, and only for minutes."""

import time

from workfaced.conversation.recap import Recap

_KEPT_SECONDS = 900
_MOST_KEPT = 8


class RecapsAhead:
    def __init__(self) -> None:
        # By transcript: when the reading began, and its result once there is one.
        self._readings: dict[str, tuple[float, Recap | None]] = {}

    def expect(self, transcript: str) -> None:
        now = time.monotonic()
        recent = [it for it in self._readings.items() if now - it[1][0] < _KEPT_SECONDS and it[0] != transcript]
        self._readings = dict([*recent[1 - _MOST_KEPT :], (transcript, (now, None))])

    def keep(self, transcript: str, recap: Recap) -> None:
        if transcript in self._readings:
            self._readings[transcript] = (self._readings[transcript][0], recap)

    def get(self, transcript: str) -> tuple[float, Recap | None]:
        """Return when the reading began, or 0 if none did, and its result."""
        return self._readings.get(transcript, (0, None))
