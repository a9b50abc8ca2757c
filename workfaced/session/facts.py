"""What is gathered for the rules to decide on. It is all plain data, read before any rule runs."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from workfaced.conversation.activity import Activity
from workfaced.conversation.live_branch import Survey
from workfaced.conversation.message import Message, Span
from workfaced.conversation.recap import Recap
from workfaced.data.notice import Notice
from workfaced.data.session_state import SessionState
from workfaced.gate import NO_OMISSIONS, Gate, gate_of
from workfaced.handover.brief import BriefKept
from workfaced.notes.choices import Item
from workfaced.notes.curated import Curated
from workfaced.notes.document import Notes
from workfaced.notes.text import counted
from workfaced.notes.tranche import KnownRepos, Location, Tranche
from workfaced.session.caller import Caller
from workfaced.session.effects import SaveLocation, save_session
from workfaced.session.events import Fill
from workfaced.session.findings import Finding
from workfaced.session.outcome import NOTHING, Outcome, on_delivery
from workfaced.settings import Settings


class NotesSnapshot(Struct, frozen=True, kw_only=True):
    """A tranche's notes at one moment, with the owner's choices applied and redacted text taken out."""

    tranche: Tranche
    curated: Curated
    # The file's own bytes, which differ from the notes' if it holds redacted text.
    on_disk: bytes = b""
    written_at: float
    # When something other than the log or the owner notes last changed.
    substance_at: float = 0
    # Age and commits are counted from then.
    live_state_at: float = 0
    repos: KnownRepos = KnownRepos()
    is_done: bool = False
    # The length of the latest version in history; 0 if there is none.
    recorded_lines: int = 0
    # If the file cannot be read: why. The notes are then its last good version.
    read_error: str = ""
    are_omissions_unreadable: bool = False
    # What is amiss with the copy of the choices in the tranche's folder.
    folder_notices: tuple[Notice, ...] = ()
    # Whether the folder lacks choices that this machine has, or has another tranche's id.
    needs_mending: bool = False

    @property
    def notes(self) -> Notes:
        return self.curated.notes

    @property
    def gate(self) -> Gate:
        return gate_of(self.curated)

    @property
    def size(self) -> str:
        entries = counted(len(self.notes.entries), "log entry", "log entries")
        return f"{counted(self.notes.line_count, 'line')}, {entries}"

    def age_seconds(self, now: float, commits: "CommitCount") -> float:
        """Return the age of the live state that those commits are counted from."""
        return max(now - (commits.own_live_state_at or self.live_state_at), 0)


class UnreadableNotes(Struct, frozen=True):
    reason: str
    # None if it is the session's marker that cannot be read.
    tranche: Tranche | None = None


class CommitCount(Struct, frozen=True):
    """The commits made since the notes were written."""

    count: int = 0
    # Whether there are more than we count.
    is_capped: bool = False
    # Whether git could not tell for some repo.
    has_unknown: bool = False
    # When the live state of the caller's own worktree was written, if another worktree's has been since.
    own_live_state_at: float | None = None

    @property
    def is_unknown(self) -> bool:
        return self.has_unknown and not (self.count or self.is_capped)

    def __str__(self) -> str:
        """Return words such as "2 commits since". A count that leaves something out is given as a lower bound."""
        if self.is_unknown:
            return "commits since unknown"
        if self.is_capped or self.has_unknown:
            return f"{self.count}+ commits since"
        return f"{counted(self.count, 'commit')} since"


class WorkingTree(Struct, frozen=True):
    path: str
    branch: str
    sha: str
    why_unchecked: str = ""
    # A merge, a rebase or the like that is under way.
    operation: str = ""
    # The first few files of each kind, and how many there are.
    conflicted: tuple[str, ...] = ()
    conflicted_count: int = 0
    uncommitted: tuple[str, ...] = ()
    uncommitted_count: int = 0


class LeftOff(Struct, frozen=True):
    """What an ended session said after it last wrote the notes, the newest first, and did since the live state."""

    span: Span
    time: float
    messages: tuple[Message, ...]
    activity: Activity


class HandoverFacts(Struct, frozen=True, kw_only=True):
    token: str = ""
    # The session's folder.
    cwd: str | None = None
    # The path of our command, if the session needs it and its PATH lacks it.
    cli_off_path: str = ""
    # Whether the notes have just been begun from the owner's template.
    is_from_template: bool = False
    commits: CommitCount = CommitCount()
    findings: tuple[Finding, ...] = ()
    # The ids of log lines that an overwrite has dropped, and that no hand-over has mentioned yet.
    lost_log_lines: tuple[int, ...] = ()
    # Where the session is, if the tranche has no location yet.
    first_location: SaveLocation | None = None
    worktree: str = ""
    working_trees: tuple[WorkingTree, ...] = ()
    # Of the session's own conversation, at a compaction.
    recap: Recap = Recap()
    # Where it was read, and the checksums of the paths that were left out of it as gone.
    span: Span = Span()
    gone_files: frozenset[int] = frozenset()
    # For a session that is new to the work, the last that any session wrote. At a compaction, its own last one.
    earlier_brief: BriefKept | None = None
    ended_sessions: tuple[str, ...] = ()
    left_off: LeftOff | None = None
    # The same of a session that this agent may not be quoted.
    withheld: LeftOff | None = None
    # Whether `recap` and `span` are of the last session on this branch, and not the caller's own.
    is_earlier_session: bool = False
    # Whether there is such a session, for notes that have yet to be filled in.
    has_earlier_work: bool = False
    session_name: str = ""
    # When the tranche was last synced, for a session that is new to it.
    synced_at: float | None = None


class QuotedAgain(Struct, frozen=True):
    gate: Gate
    recap: Recap = Recap()
    left_off: LeftOff | None = None


class Version(Struct, frozen=True):
    author: str | None
    curated: Curated


class TurnFacts(Struct, frozen=True, kw_only=True):
    fill: Fill | None = None
    asks: tuple[Item, ...] = ()
    # From the version that the session last heard of to the present one. Empty if history lacks the first.
    versions: tuple[Version, ...] = ()
    # Whether the session has just written the file with a tool of its host's.
    is_own_edit: bool = False
    # Of the sessions among the versions' authors.
    names: Mapping[str, str] = {}


class RetractedWrites(Struct, frozen=True):
    """What the session wrote in turns that the owner has taken back, and that still stands."""

    added: tuple[str, ...]
    removed: tuple[str, ...]
    first_version: int
    # Whether bringing back the version before that would change nothing else.
    can_be_undone: bool


class LiveBranchFacts(Struct, frozen=True, kw_only=True):
    """What the session's live branch holds."""

    survey: Survey
    # The tag of the copy of the notes that the model has; empty if it has none, or if we cannot tell.
    held_tag: str
    retracted: RetractedWrites | None = None


class Nearby(Struct, frozen=True):
    """An open tranche that has been written from the caller's repo or folder."""

    tranche: Tranche
    written_at: float
    branch: str
    is_same_branch: bool
    # Whether the work itself is done on that branch.
    is_own: bool = True
    # Whether its branch has been merged or deleted.
    has_ended: bool = False
    # Whether it came from another machine, and the owner has yet to attach it here.
    is_foreign: bool = False

    @property
    def origin(self) -> str:
        """Say which branch it is from, unless that is the caller's."""
        return (
            "" if self.is_same_branch else f"from {f'the branch {self.branch}' if self.branch else 'a detached HEAD'}"
        )


class Arrival(Struct, frozen=True, kw_only=True):
    """The tranches that a session with none might join."""

    has_marker: bool = False
    # The tranche of the session that this one follows or copies, and that session's state.
    earlier: Tranche | None = None
    earlier_session: str = ""
    is_fork: bool = False
    earlier_state: SessionState = SessionState()
    # The one that the environment names, or else `auto_attach`; and which of those it was.
    assigned: Tranche | None = None
    assigned_by: str = ""
    nearby: tuple[Nearby, ...] = ()
    error: str = ""
    worktree: str = ""
    is_on_a_side_branch: bool = False
    # When the last session on this branch stopped, if it had no tranche and that was lately.
    earlier_work_at: float | None = None
    # By tranche: that its branch has ended.
    notices: tuple[tuple[str, Notice], ...] = ()


class OtherSession(Struct, frozen=True):
    """A session that is at work on the same tranche."""

    id: str
    name: str
    host: str
    worktree: str
    branch: str


class Health(Struct, frozen=True, kw_only=True):
    """How our own settings and state are."""

    setting_problems: tuple[str, ...] = ()
    state_problems: tuple[str, ...] = ()
    # Whether one of those is a notice that is told only once.
    has_state_notice: bool = False
    # Whether what is said now can be marked as said. If not, it would be said again after every tool call.
    can_save: bool = True

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.setting_problems + self.state_problems


class Facts(Struct, frozen=True, kw_only=True):
    caller: Caller
    settings: Settings
    now: float
    health: Health = Health()
    state: SessionState = SessionState()
    # None for a session that is on no tranche.
    notes: NotesSnapshot | UnreadableNotes | None = None

    # The rest is gathered only for the events that need it.
    notices: tuple[Notice, ...] = ()
    # For text from a conversation, which may repeat the lines of any tranche that its session has been on.
    conversation_gate: Gate | None = None
    arrival: Arrival | None = None
    live_branch: LiveBranchFacts | None = None
    # For a session with no tranche: whether it has been compacted, and the hand-over has yet to follow.
    is_summary_bare: bool = False
    handover: HandoverFacts = HandoverFacts()
    # For the pins that the adapter lacks, by their versions: what they had quoted.
    quoted_again: Mapping[float, QuotedAgain] = {}
    # How many redactions there have been. Only a new one may change a pinned text.
    redactions: int = 0
    turn: TurnFacts = TurnFacts()
    # None if we have not looked. `here` is the caller's own worktree and branch.
    others: tuple[OtherSession, ...] | None = None
    here: Location | None = None

    @property
    def tranche(self) -> Tranche | None:
        return self.notes.tranche if self.notes else None

    @property
    def tranches(self) -> list[Tranche]:
        return [self.tranche] if self.tranche else []

    @property
    def tranche_id(self) -> str:
        return self.tranche.id if self.tranche else ""

    @property
    def snapshot(self) -> NotesSnapshot | None:
        return self.notes if isinstance(self.notes, NotesSnapshot) else None

    @property
    def live_state_at(self) -> float | None:
        """Return when the live state of the caller's own worktree was written."""
        if not self.snapshot:
            return None
        return self.handover.commits.own_live_state_at or self.snapshot.live_state_at

    @property
    def gate(self) -> Gate:
        return self.conversation_gate or (self.snapshot.gate if self.snapshot else NO_OMISSIONS)

    @property
    def held_tag(self) -> str:
        return self.live_branch.held_tag if self.live_branch else ""

    @property
    def lacks_handover_after_summary(self) -> bool:
        """Return whether the branch has been compacted, with no hand-over since."""
        return self.is_summary_bare or bool(
            self.live_branch and self.live_branch.survey.is_after_summary and not self.held_tag
        )

    def remember(self, **fields: Any) -> Outcome:
        """Return an outcome that saves those fields of the session's state, provided that the reply arrives."""
        changed = {name: value for name, value in fields.items() if value != getattr(self.state, name)}
        if not (self.caller.session and changed):
            return NOTHING
        return on_delivery(save_session(self.caller.session, self.tranche_id, **changed))
