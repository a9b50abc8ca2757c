"""Reads the owner's view of the notes."""

from collections.abc import Collection

from workfaced.gather.findings import all_findings
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.status import status_of
from workfaced.notes.choices import Item
from workfaced.notes.damage import masked_lines
from workfaced.notes.document import LINE_BUDGET, OWNER
from workfaced.notes.highlight import Span
from workfaced.notes.mark import defuse
from workfaced.notes.text import ago, fold, how_old, printable
from workfaced.session.facts import CommitCount, NotesSnapshot
from workfaced.session.findings import Finding
from workfaced.store import session_states
from workfaced.store.asks import ANY_SESSION, Asks
from workfaced.store.receipts import Receipts
from workfaced.store.syncs import Syncs
from workfaced.tranche import shared_files
from workfaced.view.notes import Row, SectionView, View, age_role, size_role

# A panel asks again every few seconds, which is too often for `git status`.
_PANEL_GIT_SECONDS = 30


def read_view(gatherer: Gatherer, snapshot: NotesSnapshot, git_age: float = _PANEL_GIT_SECONDS) -> View:
    """Build the view. An agent's has no omitted lines and no credentials."""
    now = gatherer.request.now
    findings, reality = all_findings(gatherer, snapshot, git_age)
    rows = _Rows(gatherer, snapshot, findings)
    head, *sections = snapshot.notes.parts
    receipts = Receipts(gatherer.services.database, snapshot.tranche.id, gatherer.caller.session).newest(limit=1)
    return View(
        status=status_of(snapshot, reality.commits, now),
        header=header(gatherer, snapshot, reality.commits),
        last_handover=f"last hand-over {ago(now - receipts[0].time)}" if receipts else "",
        head=rows.within(head.lines),
        sections=[
            SectionView(printable(defuse(section.name)), rows.at(section.start), rows.within(section.body))
            for section in sections
            if section.start not in rows.hidden
        ],
        deleted_notes=rows.absent_notes(),
        omitted=snapshot.curated.omitted_count,
        findings=findings,
    )


class _Rows:
    def __init__(self, gatherer: Gatherer, snapshot: NotesSnapshot, findings: list[Finding]) -> None:
        caller = gatherer.caller
        database = gatherer.services.database
        state = session_states.load(database, caller.session, snapshot.tranche.id)
        lines = masked_lines(snapshot.notes) if caller.is_agent else snapshot.notes.lines
        self.hidden: Collection[int] = snapshot.curated.omitted if caller.is_agent else ()
        self._curated = snapshot.curated
        self._is_for_agent = caller.is_agent
        self._texts = defuse("\n".join(lines)).split("\n")
        self._flags = {finding.line: printable(finding.text) for finding in findings}
        self._asked = set(Asks(database, snapshot.tranche.id).of(caller.session or ANY_SESSION))
        self._seen = state.seen
        self._notes_heard: Collection[str] = state.cursor.owner_notes
        if not caller.session and snapshot.curated.owner_notes:
            self._notes_heard = session_states.owner_notes_heard(database, snapshot.tranche.id)

    def within(self, lines: range) -> list[Row]:
        return [self.at(index) for index in lines if index in self._curated.items and index not in self.hidden]

    def at(self, index: int) -> Row:
        curated = self._curated
        item = curated.items[index]
        omission = curated.omitted.get(index)
        note = curated.recorded.get(index)
        return Row(
            number=index + 1,
            text=printable(self._texts[index].rstrip().expandtabs(4)),
            id=item.id,
            omitted_by=omission.id if omission else "",
            new=self._seen.is_new(item.line),
            owner=note is not None,
            waiting=note is not None and note not in self._notes_heard,
            unverified=note is None and index in curated.note_lines,
            author="" if note else curated.choices.author_of(curated.note_lines.get(index, "")),
            asked=item in self._asked,
            flag=self._flags.get(index + 1, ""),
        )

    def absent_notes(self) -> list[Row]:
        rows = []
        for index, note in self._curated.absent_notes.items():
            if self._is_for_agent and self._curated.is_note_omitted(note):
                continue
            is_verified = note in self._curated.owner_notes
            text = printable(defuse(note))
            is_waiting = is_verified and note not in self._notes_heard
            line_id = Item(OWNER, fold(note)).id
            rows.append(
                Row(index + 1, text, line_id, owner=is_verified, waiting=is_waiting, unverified=not is_verified)
            )
        return rows


def header(gatherer: Gatherer, snapshot: NotesSnapshot, commits: CommitCount) -> list[Span]:
    now = gatherer.request.now
    syncs = Syncs(gatherer.services.database).of(snapshot.tranche.id)
    is_unsent = syncs and syncs[0].digest != shared_files.digest(snapshot.tranche)
    lines = snapshot.notes.line_count
    seconds = snapshot.age_seconds(now, commits)
    return [
        (printable(snapshot.tranche.name), "accent"),
        (f"{lines}/{LINE_BUDGET} lines", size_role(lines)),
        (how_old(seconds), age_role(seconds)),
        (str(commits), "warn" if commits.count or commits.is_capped or commits.has_unknown else ""),
        *([("done", "warn")] if snapshot.is_done else []),
        *([("not sent", "warn")] if is_unsent else []),
    ]
