"""Every write that a request can ask for, as data. `workfaced.commit` carries them out.

They are data so that they can travel from the worker to the process that knows whether the reply was sent.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from workfaced.conversation.recap import Recap
from workfaced.data.attachment import Attachment, Flag
from workfaced.data.baseline import Baseline
from workfaced.data.receipt import Receipt
from workfaced.data.record import Record
from workfaced.data.session_state import SessionState
from workfaced.notes.choices import Entry, Item
from workfaced.notes.tranche import LiveStateRecord, Location, Tranche
from workfaced.protocol import encode


class _Effect(Struct, frozen=True, tag=True):
    pass


class Promised(_Effect, frozen=True):
    """A write that the reply reports as done. It is made before the reply, which is a refusal if it fails."""


class Detach(Promised, frozen=True):
    session: str


class MarkDone(Promised, frozen=True):
    tranche: Tranche


class SaveChoices(Promised, frozen=True):
    tranche: Tranche
    entries: dict[str, Entry]


class SaveAsk(Promised, frozen=True):
    tranche: str
    session: str
    item: Item
    is_wanted: bool


class Attach(Promised, frozen=True):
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
    attachment: Attachment
    # The session that it was forked from, if it was.
    parent: str = ""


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
    # The number of the latest version when the file was read.
    follows: int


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


class MendFolder(_Effect, frozen=True):
    """Give the folder this machine's choices, and an id of its own if it has another tranche's."""

    tranche: Tranche


class RecordPlace(_Effect, frozen=True):
    tranche: Tranche


class ExpectId(_Effect, frozen=True):
    """Another id has turned up in the tranche's folder."""

    tranche: str
    next_id: str


class ExtendLineage(_Effect, frozen=True):
    """Say in the folder which versions a write has followed from, by the digests of their substance."""

    tranche: Tranche
    substances: tuple[str, ...]


class EraseLogBackup(_Effect, frozen=True):
    tranche: str


class FollowMove(_Effect, frozen=True):
    """Bring state.db and the markers up to date with a folder that was renamed by hand."""

    tranche: str
    old_place: str
    new_place: str
    home: str


class FollowRedaction(_Effect, frozen=True):
    """Another machine has redacted something, and left those signs. `texts` are what we could tell of it."""

    tranche: Tranche
    signs: tuple[str, ...]
    texts: tuple[str, ...]


class SetFlag(_Effect, frozen=True):
    tranche: str
    flag: Flag
    is_set: bool = True


class CheckBranches(_Effect, frozen=True):
    """Find out, once the hook has been answered, whether the branches of that folder's tranches have ended."""

    cwd: str


class ReadAhead(_Effect, frozen=True):
    """Have the daemon read a conversation while its summary is being written."""

    host: str
    transcript: str
    tip: str | None
    cwd: str
    session: str | None


class KeepRecap(_Effect, frozen=True):
    """Hold what has been read ahead, in memory, until the hand-over."""

    transcript: str
    recap: Recap


Effect = (
    Attach
    | Detach
    | MarkDone
    | SaveChoices
    | SaveAsk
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
    | MendFolder
    | RecordPlace
    | ExpectId
    | ExtendLineage
    | EraseLogBackup
    | FollowMove
    | FollowRedaction
    | ReadAhead
    | KeepRecap
    | SetFlag
    | CheckBranches
)
# The effects that are requests of our own, each with its op.
FOLLOW_UPS: dict[type[Effect], str] = {ReadAhead: "read-ahead", CheckBranches: "check-branches"}
_DECODER = msgspec.msgpack.Decoder(tuple[Effect, ...])


def save_session(session: str, tranche: str, **fields: Any) -> SaveSession:
    return SaveSession(session, tranche, SessionState(**fields), tuple(fields))


def save_record(record: Record, key: str) -> SaveRecord:
    return SaveRecord(record.kind, key, encode(record))


def pack(effects: Sequence[Effect]) -> bytes:
    """Encode effects for another process."""
    return msgspec.msgpack.encode(effects, enc_hook=str)  # the hook is for SafeText


def unpack(data: bytes) -> tuple[Effect, ...]:
    return _DECODER.decode(data)
