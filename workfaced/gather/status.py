"""How long, how old and how far behind a tranche's notes are."""

from workfaced.errors import Refusal
from workfaced.gather import world
from workfaced.gather.gatherer import Gatherer
from workfaced.notes.document import LINE_BUDGET
from workfaced.notes.text import age, printable
from workfaced.session.facts import CommitCount, NotesSnapshot
from workfaced.view.notes import Status


def status_of(snapshot: NotesSnapshot, commits: CommitCount, now: float) -> Status:
    return Status(
        tranche=snapshot.tranche.name,
        path=snapshot.tranche.path,
        lines=snapshot.notes.line_count,
        log_entries=len(snapshot.notes.entries),
        age_seconds=int(max(now - snapshot.written_at, 0)),
        live_state_age_seconds=int(snapshot.age_seconds(now, commits)),
        commits_since=None if commits.has_unknown else commits.count,
        commits_capped=commits.is_capped,
    )


def format_status_line(snapshot: NotesSnapshot, commits: CommitCount, now: float) -> str:
    """Return a line such as `orders · 42/120L · 7m old · 2 commits since`. Other tools share its format."""
    lines = snapshot.notes.line_count
    over_budget = "!" if lines > LINE_BUDGET else ""
    parts = [
        snapshot.tranche.name,
        f"{lines}{over_budget}/{LINE_BUDGET}L",
        f"{age(snapshot.age_seconds(now, commits))} old",
    ]
    if commits.count:
        parts.append(str(commits))
    return _one_line(" · ".join(parts))


def session_status_line(gatherer: Gatherer) -> str:
    """Return the status line of the caller's session: empty if it is not attached, and the error if there is one."""
    try:
        tranche = gatherer.attached()
        if not tranche:
            return ""
        snapshot = gatherer.reader.snapshot(tranche)
    except Refusal as refusal:
        return _one_line(f"workface: {refusal}")
    return format_status_line(snapshot, world.count_commits(gatherer, snapshot), gatherer.request.now)


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ")
