"""A line for the owner."""

from msgspec import Struct


class Notice(Struct, frozen=True):
    """Something to tell the owner once."""

    # The same for as long as its cause is.
    key: str
    # Empty once it has been told, or if there is nothing to tell.
    text: str
