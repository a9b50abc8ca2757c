"""A small typed record that a host or a verb keeps for itself."""

from typing import ClassVar

from msgspec import Struct


class Record(Struct, frozen=True):
    # Its name in state.db. The class may be renamed; this may not.
    kind: ClassVar[str]
