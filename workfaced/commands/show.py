"""The notes as they stand: in a line, with numbers, and as they would be delivered."""

from typing import Annotated

from msgspec import structs

from workfaced.commands.arguments import Switch
from workfaced.commands.call import Call, TrancheName
from workfaced.commands.verb import Result, verb
from workfaced.gather import world
from workfaced.gather.facts import facts_about
from workfaced.gather.handover import with_handover_facts
from workfaced.gather.notes_for_owner import read_view
from workfaced.gather.owner_notices import pending_notices
from workfaced.gather.status import format_status_line, status_of
from workfaced.notes.highlight import Span
from workfaced.notes.text import counted
from workfaced.session import compaction, composing
from workfaced.session.findings import format_findings
from workfaced.view.notes import Row, View, joined


@verb("status", "Look", "anyone", only_reads=True, shell_switches=("json",), example="orders --json")
def status(call: Call, tranche: TrancheName = None) -> Result:
    """Size, age and commits since, in one line."""
    snapshot = call.snapshot()
    commits = world.count_commits(call.gatherer, snapshot)
    line = format_status_line(snapshot, commits, call.now)
    return Result(f"{line} · {commits}" if commits.is_unknown else line, status_of(snapshot, commits, call.now))


@verb("show", "Look", "anyone", only_reads=True, shell_switches=("watch", "json"), example="orders")
def show(call: Call, tranche: TrancheName = None) -> Result:
    """The notes with line numbers, and with omissions and your own notes marked."""
    snapshot = call.snapshot()
    view = read_view(call.gatherer, snapshot, git_age=0)
    if not call.caller.is_agent:
        call.warnings.extend(notice.text for notice in pending_notices(call.gatherer, snapshot) if notice.text)
    lines = _listing(view, call.caller.format_command("withdraw N"))
    text = "\n".join("".join(piece for piece, _ in line) for line in lines)
    data = structs.asdict(view.status)
    data |= {key: getattr(view, key) for key in ("head", "sections", "deleted_notes", "omitted", "findings")}
    return Result(text, data, styled=lines, colors=call.gatherer.request.settings.colors())


@verb("preview", "Look", "anyone", is_verbatim=True)
def preview(call: Call, summarizer: Annotated[bool, Switch("Show what the summarizer is told")] = False) -> Result:
    """Exactly what the agent, or the summarizer, would be given at a compaction."""
    snapshot = None if call.has_no_tranche else call.gatherer.reader.snapshot_or_last_good(call.choose())
    facts = with_handover_facts(
        call.gatherer, facts_about(call.gatherer, snapshot), None if summarizer else "compaction"
    )
    return Result((compaction.instructions(facts) if summarizer else composing.preview(facts)) or "Nothing, so far.")


def _listing(view: View, withdraw_command: str) -> list[list[Span]]:
    omitted = f"{counted(view.omitted, 'item')} omitted" if view.omitted else ""
    lines = [
        joined(view.header),
        [(" · ".join(filter(None, (view.status.path, view.last_handover, omitted))), "dim")],
        [],
    ]
    lines += map(_line, view.head)
    for section in view.sections:
        lines += [[], _line(section.heading, is_heading=True), *map(_line, section.rows)]
    if view.deleted_notes:
        lines += [[], [("Your notes that are no longer in the file, and are still handed over:", "heading")]]
        lines += map(_line, view.deleted_notes)
    if view.deleted_notes or any(row.owner for section in view.sections for row in section.rows):
        legend = f"◆ is a note of yours, and ◇ one that has yet to reach the agent; {withdraw_command} takes it back."
        lines += [[], [(legend, "dim")]]
    if view.findings:
        lines += [[], *([(line, "warn")] for line in format_findings(view.findings))]
    return lines


def _line(row: Row, is_heading: bool = False) -> list[Span]:
    return [(f"{row.number:>4} ", "dim"), _state_sign(row), row.note_sign, (" ", ""), *row.spans(is_heading)]


def _state_sign(row: Row) -> Span:
    if row.omitted_by:
        return "⊘", "dim"
    return row.ask_control if row.asked else row.news_sign
