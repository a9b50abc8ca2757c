"""Reads the owner's view of the notes."""

from collections.abc import Collection

from workfaced.gather import world
from workfaced.gather.gatherer import Gatherer
from workfaced.notes.choices import Item
from workfaced.notes.damage import masked_lines
from workfaced.notes.document import LINE_BUDGET, OWNER
from workfaced.notes.highlight import Span
from workfaced.notes.mark import defuse
from workfaced.notes.text import ago, fold, how_old, printable
from workfaced.reality import check
from workfaced.session.facts import CommitCount, NotesSnapshot
from workfaced.session.findings import Finding
from workfaced.store.local import session_states
from workfaced.store.local.asks import ANY_SESSION, Asks
from workfaced.store.local.receipts import Receipts
from workfaced.tranche.status import status_of
from workfaced.view.notes import Row, SectionView, View, age_role, size_role


def read_view(gatherer: Gatherer, snapshot: NotesSnapshot) -> View:
    """Build the view. An agent's has no omitted lines and no credentials."""
    now = gatherer.request.now
    reality = world.read_reality(gatherer, snapshot, world.observe_notes(gatherer, snapshot))
    findings = check.findings(snapshot, reality, gatherer.caller.is_agent)
    rows = _Rows(gatherer, snapshot, findings)
    head, *sections = snapshot.notes.parts
    receipts = Receipts(gatherer.services.database, snapshot.tranche.id, gatherer.caller.session).newest(limit=1)
    return View(
        status=status_of(snapshot, reality.commits, now),
        header=header(snapshot, reality.commits, now),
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


def header(snapshot: NotesSnapshot, commits: CommitCount, now: float) -> list[Span]:
    lines = snapshot.notes.line_count
    seconds = snapshot.age_seconds(now)
    return [
        (printable(snapshot.tranche.name), "accent"),
        (f"{lines}/{LINE_BUDGET} lines", size_role(lines)),
        (how_old(seconds), age_role(seconds)),
        (str(commits), "" if commits == CommitCount() else "warn"),
        *([("done", "warn")] if snapshot.is_done else []),
    ]
