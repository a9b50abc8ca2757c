"""The owner's view of a workface, as data. The panel and `workface show` each draw it in their own way."""

from msgspec import Struct

from workfaced.errors import Refusal
from workfaced.notes.choices import Item
from workfaced.notes.damage import masked_lines
from workfaced.notes.document import LINE_BUDGET, OWNER
from workfaced.notes.highlight import Span
from workfaced.notes.mark import defuse
from workfaced.notes.text import ago, fold, printable
from workfaced.session import reality
from workfaced.session.context import Context
from workfaced.session.updates import Told
from workfaced.session.workface import Workface
from workfaced.store.local.asks import ANY_SESSION
from workfaced.store.local.receipts import Receipts

_NEARLY_FULL_LINES = 100
_FRESH_SECONDS, _STALE_SECONDS = 30 * 60, 2 * 3600


class Status(Struct, frozen=True):
    tranche: str
    path: str
    lines: int
    log_entries: int
    age_seconds: int
    commits_since: int | None
    commits_capped: bool


class Row(Struct, frozen=True, omit_defaults=True):
    number: int
    text: str
    id: str
    # The id of the omission that hides it, which may be that of its section or of the line above.
    omitted_by: str = ""
    new: bool = False
    owner: bool = False
    # An owner note that has yet to reach the session's agent.
    waiting: bool = False
    # An owner note that only the tranche's folder vouches for.
    unverified: bool = False
    asked: bool = False
    flag: str = ""


class SectionView(Struct, frozen=True):
    title: str
    heading: Row
    rows: list[Row]


class View(Struct, frozen=True):
    status: Status
    header: list[Span]
    last_handover: str
    head: list[Row]
    sections: list[SectionView]
    # Owner notes that the agent has deleted or reworded. They are numbered on from the file's last line.
    deleted_notes: list[Row]
    omitted: int
    findings: list[reality.Finding]


def status(workface: Workface) -> Status:
    notes, survey = workface.notes, workface.survey
    return Status(
        workface.tranche.name,
        workface.tranche.path,
        notes.line_count,
        len(notes.entries),
        int(workface.age_seconds),
        None if survey.has_unknown else survey.commits,
        survey.is_capped,
    )


def status_line(workface: Workface) -> str:
    lines = workface.notes.line_count
    size = f"{lines}{'!' if lines > LINE_BUDGET else ''}/{LINE_BUDGET}L"
    commits = [workface.commits] if workface.survey.commits else []
    return printable(" · ".join((workface.tranche.name, size, f"{workface.age} old", *commits))).replace("\n", " ")


def status_text(context: Context) -> str:
    try:
        return status_line(Workface(context, tranche)) if (tranche := context.attached()) else ""
    except Refusal as refusal:
        return printable(f"workface: {refusal}").replace("\n", " ")


def size_role(lines: int) -> str:
    return "good" if lines <= _NEARLY_FULL_LINES else "warn" if lines <= LINE_BUDGET else "bad"


def age_role(seconds: float) -> str:
    return "good" if seconds < _FRESH_SECONDS else "warn" if seconds < _STALE_SECONDS else "bad"


def view(workface: Workface) -> View:
    context, notes, curated = workface.context, workface.notes, workface.curated
    findings = reality.examine(workface)
    flags = {finding.line: printable(finding.text) for finding in findings}
    texts = defuse("\n".join(masked_lines(notes) if context.is_agent else notes.lines)).split("\n")
    hidden = curated.omitted if context.is_agent else {}
    asked = set(workface.asks.of(context.session or ANY_SESSION))
    heard = workface.record(Told).owner_notes if context.session else curated.owner_notes

    def row(index: int) -> Row:
        item = curated.items[index]
        return Row(
            index + 1,
            printable(texts[index].rstrip().expandtabs(4)),
            item.id,
            omitted_by=curated.omitted[index].id if index in curated.omitted else "",
            new=bool(item.line) and workface.sight.is_new(item.line),
            owner=index in curated.recorded,
            waiting=index in curated.recorded and curated.recorded[index] not in heard and index not in curated.omitted,
            unverified=index in curated.note_lines and index not in curated.recorded,
            asked=item in asked,
            flag=flags.get(index + 1, ""),
        )

    def rows(lines: range) -> list[Row]:
        return [row(index) for index in lines if index in curated.items and index not in hidden]

    shown = (s for s in notes.parts[1:] if s.start not in hidden)
    deleted = [
        Row(index + 1, printable(defuse(note)), Item(OWNER, fold(note)).id, owner=is_ours, unverified=not is_ours)
        for index, note in curated.absent_notes.items()
        for is_ours in [note in curated.owner_notes]
        if not (context.is_agent and curated.is_note_omitted(note))
    ]
    receipts = Receipts(context.services.database, workface.tranche.id, context.session).newest(limit=1)
    return View(
        status(workface),
        _header(workface),
        f"last hand-over {ago(context.now - receipts[0].time)}" if receipts else "",
        rows(notes.parts[0].lines),
        [SectionView(printable(defuse(section.name)), row(section.start), rows(section.body)) for section in shown],
        deleted,
        curated.omitted_count,
        findings,
    )


def _header(workface: Workface) -> list[Span]:
    lines = workface.notes.line_count
    return [
        (printable(workface.tranche.name), "accent"),
        (f"{lines}/{LINE_BUDGET} lines", size_role(lines)),
        (f"{workface.age} old", age_role(workface.age_seconds)),
        (workface.commits, "" if workface.commits.startswith("0 ") else "warn"),
    ]
