"""The record of one hand-over."""

from msgspec import Struct


class Receipt(Struct, frozen=True, kw_only=True):
    """What one hand-over said."""

    # Assigned when it is stored.
    number: int = 0
    time: float
    # Its id going in, and its name of today coming out.
    tranche: str
    session: str
    occasion: str
    route: str
    brief_outcome: str
    left_out: str
    brief: str
    text: str
