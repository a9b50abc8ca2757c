"""Finds out from a session's messages whether its context holds the notes, and what the owner has taken back."""

from collections.abc import Collection, Iterable

from msgspec import Struct

from workfaced.conversation.message import Message
from workfaced.notes.mark import LABEL

# Times are not quite in order around a compaction, so a search goes on for this many messages that seem too old.
_LOOK_PAST = 50


class Checkpoint(Struct, frozen=True):
    """How the branch stood when we last looked, so that the next look need read only what is new."""

    # Of its newest message.
    position: str = ""
    time: float = 0
    # The tag of the copy of the notes that the context held at that message, if it held one.
    held_tag: str = ""
    checked_at: float = 0
    # Whether the host may have shown us a branch that the owner had left already.
    is_provisional: bool = False


class Gap(Struct, frozen=True):
    """A stretch of time whose messages are no longer on the branch."""

    since: float
    until: float

    def covers(self, time: float) -> bool:
        return self.since < time < self.until


class Survey(Struct, frozen=True, kw_only=True):
    # The tag of the newest copy of the notes that is still in the context.
    held_tag: str = ""
    # Whether the search for one ended at a summary.
    is_after_summary: bool = False
    # What has been taken back since the checkpoint.
    gaps: tuple[Gap, ...] = ()
    # Of the newest message.
    position: str = ""
    time: float = 0
    # When the model last wrote a reply, a call or a summary.
    answered_at: float = 0


def survey(
    newest_first: Iterable[Message], checkpoint: Checkpoint, tags: Collection[str], first_sent_at: float, now: float
) -> Survey:
    """Read back to the checkpoint, and further only if that has gone.

    `tags` are those of the copies that the session has been sent, the earliest of them at `first_sent_at`.
    """
    newest: Message | None = None
    answered_at = 0.0
    copy = _CopyFinder(checkpoint, tags, first_sent_at)
    gaps = _GapFinder(checkpoint, first_sent_at, now)
    for message in newest_first:
        if message.kind == "unread":
            break
        gaps.read(message)
        if message.kind == "cut":
            continue
        copy.read(message)
        newest = newest or message
        if message.kind in ("agent", "call", "summary"):
            answered_at = max(answered_at, message.time)
        if copy.is_done and gaps.is_done:
            break
    else:
        gaps.reach_start()
    return Survey(
        held_tag=copy.tag,
        is_after_summary=copy.is_after_summary,
        gaps=gaps.found(),
        position=newest.position if newest else "",
        time=newest.time if newest else 0,
        answered_at=answered_at,
    )


class _CopyFinder:
    def __init__(self, checkpoint: Checkpoint, tags: Collection[str], first_sent_at: float) -> None:
        self.tag = ""
        self.is_after_summary = False
        self.is_done = False
        self._checkpoint = checkpoint
        self._tags = tags
        self._first_sent_at = first_sent_at
        self._too_old = 0

    def read(self, message: Message) -> None:
        if self.is_done:
            return
        # A copy that the owner has pasted does not count. One that `resume` gave as a tool's result does.
        if message.kind in ("ours", "result"):
            self.tag = next((tag for tag in self._tags if f"</{tag}>" in message.text), "")
        self.is_after_summary = message.kind == "summary"
        self._too_old += message.time < self._first_sent_at
        if not (self.tag or self.is_after_summary) and message.position == self._checkpoint.position:
            self.tag = self._checkpoint.held_tag
        self.is_done = bool(self.tag) or self.is_after_summary or self._too_old > _LOOK_PAST


class _GapFinder:
    """The owner has gone back if the host shows a new cut, or if the checkpoint is no longer on the branch."""

    def __init__(self, checkpoint: Checkpoint, first_sent_at: float, now: float) -> None:
        self._checkpoint = checkpoint
        self._new_after = checkpoint.checked_at or first_sent_at
        self._too_old = 0
        self._has_reached_checkpoint = False
        self._is_in_a_cut = False
        self._later_time = now
        self._cuts: list[Gap] = []
        # Where the checkpoint would have been.
        self._around_checkpoint: Gap | None = None

    @property
    def is_done(self) -> bool:
        return self._has_reached_checkpoint or self._too_old > _LOOK_PAST

    def read(self, message: Message) -> None:
        if self.is_done:
            return
        if message.kind == "cut":
            self._is_in_a_cut |= message.time > self._new_after
            return
        self._close_gap(message.time)
        self._has_reached_checkpoint = message.position == self._checkpoint.position
        self._too_old += message.time < (self._checkpoint.time or self._new_after)
        self._later_time = message.time

    def reach_start(self) -> None:
        if not self.is_done:
            self._close_gap(0)

    def found(self) -> tuple[Gap, ...]:
        if self._checkpoint.position and self._around_checkpoint and not self._has_reached_checkpoint:
            return (*self._cuts, self._around_checkpoint)
        return tuple(self._cuts)

    def _close_gap(self, earlier_time: float) -> None:
        gap = Gap(earlier_time, self._later_time)
        if self._is_in_a_cut:
            self._cuts.append(gap)
        self._is_in_a_cut = False
        if earlier_time < self._checkpoint.time and not self._around_checkpoint:
            self._around_checkpoint = gap


def is_summary_bare(newest_first: Iterable[Message], told_at: float) -> bool:
    """Return whether a summary is the last thing that the model has, with no hand-over after it or on its way."""
    for message in newest_first:
        if message.kind == "cut" and message.time > told_at:
            told_at = 0
        elif message.kind == "summary":
            return message.time > told_at
        elif message.kind in ("agent", "call", "unread") or (message.kind == "ours" and LABEL in message.text):
            break
    return False
