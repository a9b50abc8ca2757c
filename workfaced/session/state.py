"""What a session has been told. It is stored field by field, since three processes write it."""

from msgspec import Struct, field

from workfaced.conversation.branch import Checkpoint
from workfaced.handover.brief import Brief
from workfaced.session.seen import SeenSections


class UpdateCursor(Struct, frozen=True):
    """The notes as the agent last heard of them. The next update starts from here."""

    # Empty until a hand-over has announced one.
    token: str = ""
    digest: str = ""
    owner_notes: tuple[str, ...] = ()
    unverified_notes: tuple[str, ...] = ()
    # Why the notes cannot be read, once the session has heard it.
    reported_error: str = field(default="", name="trouble")
    # The ids of the omissions; None if a release that did not record them has stored it.
    omissions: tuple[str, ...] | None = None
    is_done: bool = False


class SentCopy(Struct, frozen=True):
    """One hand-over of the notes. If the owner goes back to it, updates start again from its cursor."""

    tag: str
    time: float
    cursor: UpdateCursor


class Reminders(Struct, frozen=True):
    # The notes' time of writing when the flush reminder went out. It is None until then, in each compaction cycle.
    written_at_when_reminded: float | None = field(default=None, name="flush_found_written_at")
    over_lines: bool = False
    over_entries: bool = False


class Unattached(Struct, frozen=True):
    """What matters while the session is on no tranche."""

    # It was detached on purpose, which holds against attaching by folder.
    is_by_choice: bool = False
    # What agent and owner have yet to hear.
    notice: str = ""
    knows_of_start: bool = False


class AutoCompactState(Struct, frozen=True):
    # The time of the prompt before this idle period. We act once in each.
    prompted_at: float = field(default=0, name="spell")
    has_acted: bool = False
    # The fill when we asked for a flush that is to be followed by a compaction; else 0.
    tokens_at_flush: int = field(default=0, name="compacts_from")
    # The lowest fill since our last compaction. It is None before the first, and 0 until it has been measured.
    floor: int | None = None


class PinnedHandover(Struct, frozen=True):
    """The hand-over that an adapter puts into every request, less what it quotes from a conversation."""

    tranche: str = ""
    text: str = ""
    version: float = field(default=0, name="made_at")
    # The summary that it was made for; "" for none. If None, it belongs to whichever the next request has.
    summary_id: str | None = ""
    # It directly follows the summary; or else the message `after`, which its first request sets.
    follows_summary: bool = False
    after: float | None = None
    # What it takes to make the same hand-over again with newer notes.
    brief: Brief | None = None


class SessionState(Struct, frozen=True, kw_only=True):
    seen: SeenSections = SeenSections()
    # What a person or a script has read in the session's name. Its agent has not seen that.
    seen_by_others: SeenSections = SeenSections()
    cursor: UpdateCursor = UpdateCursor()
    # The latest few, the newest first.
    sent_copies: tuple[SentCopy, ...] = ()
    # When it was last sent an update or a reminder.
    told_at: float = 0
    checkpoint: Checkpoint = Checkpoint()
    reminders: Reminders = Reminders()
    unattached: Unattached = Unattached()
    auto_compact: AutoCompactState = AutoCompactState()
    # The rest is only for hosts that pin the hand-over.
    pinned: PinnedHandover = PinnedHandover()
    next_brief: Brief | None = None
    # It goes with the next prompt.
    pending_text: str = ""


# These hold only for as long as the session is on the tranche that they were saved for.
FIELDS_OF_A_TRANCHE = frozenset(("seen", "seen_by_others", "cursor", "sent_copies", "checkpoint", "reminders"))
