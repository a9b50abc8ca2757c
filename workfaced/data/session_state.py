"""What a session has been told. It is stored field by field, since three processes write it."""

from msgspec import Struct

from workfaced.conversation.live_branch import Checkpoint
from workfaced.conversation.message import Span
from workfaced.data.seen import SeenSections
from workfaced.handover.brief import Brief


class UpdateCursor(Struct, frozen=True):
    """The notes as the agent last heard of them. The next update starts from here."""

    # Empty until a hand-over has announced one.
    token: str = ""
    digest: str = ""
    owner_notes: tuple[str, ...] = ()
    unverified_notes: tuple[str, ...] = ()
    # Why the notes cannot be read, once the session has heard it.
    reported_error: str = ""
    # The ids of the omissions.
    omissions: tuple[str, ...] = ()
    is_done: bool = False
    # Checksums of the lines that they leave out, by which to know one that has been restored.
    omitted_lines: frozenset[int] = frozenset()
    # What it was last told of the other sessions at work.
    about_others: tuple[str, ...] = ()


class SentCopy(Struct, frozen=True):
    """One hand-over of the notes. If the owner goes back to it, updates start again from its cursor."""

    tag: str
    time: float
    cursor: UpdateCursor


class Reminders(Struct, frozen=True):
    # The notes' time of writing when the flush reminder went out. It is None until then, in each compaction cycle.
    written_at_when_reminded: float | None = None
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
    prompted_at: float = 0
    has_acted: bool = False
    # The fill when we asked for a flush that is to be followed by a compaction; else 0.
    tokens_at_flush: int = 0
    # The lowest fill since our last compaction. It is None before the first, and 0 until it has been measured.
    floor: int | None = None


class QuoteTerms(Struct, frozen=True, kw_only=True):
    """All that decides how a hand-over words what it quotes."""

    now: float
    cwd: str | None
    # In UTF-16 units: for files, commands and ids; for messages; and for both, beside the rest of the hand-over.
    work_room: int
    message_room: int
    spare: int = 0
    # None for a session that has no notes.
    live_state_at: float | None
    notes_path: str
    # Whether the recap is of another session, which had no tranche.
    is_earlier_session: bool = False


class QuoteRecipe(Struct, frozen=True, kw_only=True):
    """What it takes to quote the same again, byte for byte. It holds positions, and none of the conversation."""

    terms: QuoteTerms
    span: Span
    # The lines that were omitted then, and checksums of the paths that were gone.
    omitted_lines: tuple[str, ...]
    gone_files: frozenset[int]
    # Of the whole hand-over, as it was sent.
    checksum: int = 0


class Pin(Struct, frozen=True, kw_only=True):
    """A text that an adapter puts into every request, less what it quotes from a conversation."""

    version: float
    text: str
    # The tranche that the session was on.
    tranche: str = ""
    # The summary that its requests start from; "" for none, and None until its first request.
    summary_id: str | None = None
    # It directly follows the summary; or else the message `after`, which its first request sets.
    follows_summary: bool = False
    after: float | None = None
    recipe: QuoteRecipe | None = None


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
    # The oldest first.
    pins: tuple[Pin, ...] = ()
    # The summary that the last request started from.
    summary_id: str = ""
    next_brief: Brief | None = None
    # It goes with the next prompt.
    pending_text: str = ""


# These hold only for as long as the session is on the tranche that they were saved for.
FIELDS_OF_A_TRANCHE = frozenset(("seen", "seen_by_others", "cursor", "sent_copies", "checkpoint", "reminders"))
