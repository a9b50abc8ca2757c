"""What commits and missing paths are measured against."""

from msgspec import Struct


class KeptHead(Struct, frozen=True):
    """Where a work tree's count starts from, since a later write to the live state was another work tree's."""

    time: float
    head: tuple[str, str] | None


class Baseline(Struct, frozen=True):
    """How the world stood when the notes were written, as far as we can be sure of it."""

    # By work tree: its HEAD's commit and branch, when the live state last changed.
    heads: dict[str, tuple[str, str]] = {}
    # By a path's key: where it was, or that it was absent or that we did not see.
    paths: dict[str, str] = {}
    live_state_at: float = 0
    # By work tree. Each holds only for a session that works there.
    kept: dict[str, KeptHead] = {}
