"""Every write that a request can ask for, as data. `workfaced.commit` carries them out.

They are data so that they can travel from the worker to the process that knows whether the reply was sent.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from workfaced.notes.choices import Item
from workfaced.notes.tranche import LiveStateRecord, Location, Tranche
from workfaced.session.state import SessionState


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


class _Effect(Struct, frozen=True, tag=True):
    pass


class Attach(_Effect, frozen=True):
    """Write the session's marker, and open the tranche again if it was finished."""

    session: str
    tranche: Tranche


class RemoveFile(_Effect, frozen=True):
    path: str


class SaveSession(_Effect, frozen=True):
    """Save the named fields of `state`, and leave the others to whoever else is writing them."""

    session: str
    tranche: str
    state: SessionState
    fields: tuple[str, ...]


class SaveRecord(_Effect, frozen=True):
    """Save something that one host keeps for itself, as JSON."""

    kind: str
    key: str
    value: bytes


class SaveReceipt(_Effect, frozen=True):
    receipt: Receipt


class BeginAttachment(_Effect, frozen=True):
    session: str
    tranche: str
    host: str
    transcript: str
    pid: int
    time: float
    worktree: str
    # The session that it was forked from, if it was.
    follows: str = ""


class EndAttachment(_Effect, frozen=True):
    session: str
    time: float
    # Whether it has left the tranche, and not only stopped running.
    is_detached: bool = False


class QueueNotice(_Effect, frozen=True):
    """Have the owner told of something once, at the session's next turn."""

    tranche: str
    key: str
    text: str


class MarkLeftOffTold(_Effect, frozen=True):
    """Another session has heard what this one did up to that time."""

    session: str
    time: float


class ForgetProcess(_Effect, frozen=True):
    """The host's process has been seen to be gone, so nobody need look for it again."""

    session: str
    pid: int


class SaveLocation(_Effect, frozen=True):
    """Remember that the tranche was written from there."""

    tranche: Tranche
    location: Location
    home: str


class SaveLiveStateRecord(_Effect, frozen=True):
    tranche: Tranche
    record: LiveStateRecord
    home: str


class RecordVersion(_Effect, frozen=True):
    tranche: str
    data: bytes
    written_at: float


class SetVersionAuthor(_Effect, frozen=True):
    """Name who made a version, unless it has an author."""

    tranche: str
    digest: str
    author: str


class SaveBaseline(_Effect, frozen=True):
    tranche: str
    substance_at: float
    baseline: Baseline


class BackUpLogLine(_Effect, frozen=True):
    tranche: str
    line: str


class ForgetBackedUpLogLines(_Effect, frozen=True):
    """Stop watching over log lines that have been archived, or dropped on purpose."""

    ids: tuple[int, ...]


class MarkLogLinesTold(_Effect, frozen=True):
    ids: tuple[int, ...]


class DropAsks(_Effect, frozen=True):
    tranche: str
    session: str
    items: tuple[Item, ...]


class MarkNoticesTold(_Effect, frozen=True):
    tranche: str
    keys: tuple[str, ...]


class DismissStateNotice(_Effect, frozen=True):
    pass


class SyncFolderChoices(_Effect, frozen=True):
    tranche: Tranche


class FollowMove(_Effect, frozen=True):
    """Bring state.db and the markers up to date with a folder that was renamed by hand."""

    tranche: str
    old_place: str
    new_place: str
    home: str


Effect = (
    Attach
    | RemoveFile
    | SaveSession
    | SaveRecord
    | SaveReceipt
    | BeginAttachment
    | EndAttachment
    | QueueNotice
    | MarkLeftOffTold
    | ForgetProcess
    | SaveLocation
    | SaveLiveStateRecord
    | RecordVersion
    | SetVersionAuthor
    | SaveBaseline
    | BackUpLogLine
    | ForgetBackedUpLogLines
    | MarkLogLinesTold
    | DropAsks
    | MarkNoticesTold
    | DismissStateNotice
    | SyncFolderChoices
    | FollowMove
)
_DECODER = msgspec.msgpack.Decoder(tuple[Effect, ...])


def save_session(session: str, tranche: str, **fields: Any) -> SaveSession:
    return SaveSession(session, tranche, SessionState(**fields), tuple(fields))


def pack(effects: Sequence[Effect]) -> bytes:
    """Encode effects for another process."""
    return msgspec.msgpack.encode(effects, enc_hook=str)  # the hook is for SafeText


def unpack(data: bytes) -> tuple[Effect, ...]:
    return _DECODER.decode(data)
