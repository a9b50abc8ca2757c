"""The verbs that look at the present, and change nothing."""

from contextlib import suppress

from msgspec import Struct, structs

from workfaced.errors import Refusal
from workfaced.notes.document import LINE_BUDGET, Notes, NotText
from workfaced.notes.text import age, counted
from workfaced.operations import compaction, reality, view
from workfaced.operations.context import Context, RunningSession
from workfaced.operations.delivery import prepare
from workfaced.operations.listing import listing
from workfaced.operations.workface import Workface
from workfaced.protocol import Command, Result
from workfaced.store.tranche import Tranche


class Overview(Struct, frozen=True):
    tranche: str
    lines: int | None
    age_seconds: int | None
    sessions: list[RunningSession]
    problem: str = ""


def overviews(context: Context) -> list[Overview]:
    """Every tranche, the most recently written first."""
    root = context.services.root
    running: dict[str, list[RunningSession]] = {}
    for session in context.running_sessions():
        with suppress(Refusal):
            if tranche := root.attached(session.id, context.home):
                running.setdefault(tranche.key, []).append(session)
    found = [_overview(context, root.tranche(name), running.get(name, [])) for name in root.names()]
    return sorted(found, key=lambda overview: overview.age_seconds or 0)


def list_tranches(context: Context, _: Command) -> Result:
    found = overviews(context)
    width = max((len(overview.tranche) for overview in found), default=0)
    lines = []
    for overview in found:
        size = f"{overview.lines or 0:>4}/{LINE_BUDGET} lines {age(overview.age_seconds or 0):>4} old"
        running = ", ".join(f"{session.name} ({session.status})" for session in overview.sessions)
        lines.append(f"{overview.tranche:<{width}} {overview.problem or size}  {running}".rstrip())
    return Result("\n".join(lines) or f"There are no tranches yet. {context.spell('start NAME')} begins one.", found)


def status(context: Context, command: Command) -> Result:
    workface = _workface(context, command)
    unknown = " · commits since unknown" if workface.survey.commits is None else ""
    return Result(view.status_line(workface) + unknown, view.status(workface))


def show(context: Context, command: Command) -> Result:
    shown = view.view(_workface(context, command))
    lines = listing(shown, context.spell("withdraw N"))
    data = {
        **structs.asdict(shown.status),
        **{key: getattr(shown, key) for key in ("head", "sections", "deleted_notes", "omitted", "findings")},
    }
    text = "\n".join("".join(piece for piece, _ in line) for line in lines)
    return Result(text, data, styled=lines, colors=context.settings.colors())


def preview(context: Context, command: Command) -> Result:
    workface = _workface(context, command)
    if command.summarizer:
        return Result(compaction.instructions(context, workface))
    return Result(prepare(workface, "compaction").text)


def check(context: Context, command: Command) -> Result:
    workface = _workface(context, command)
    findings = reality.examine(workface)
    if lost := workface.lost:
        hides = context.actor == "agent" and workface.curated.omissions
        lines = "" if hides else "".join(f"\n    {entry.line[:200]}" for entry in lost[:20])
        ways = f"{context.spell('recover')} restores the log; {context.spell('recover --discard')} accepts the loss."
        findings.append(
            reality.Finding("lost", f"An overwrite dropped {counted(len(lost), 'log line')}. {ways}{lines}")
        )
    is_ok = all(finding.kind == "unchecked" for finding in findings)
    text = "\n".join(reality.as_lines(findings)) or f"Nothing in git or on disk contradicts {workface.tranche.name}."
    return Result(text, {"ok": is_ok, "findings": findings})


def _workface(context: Context, command: Command) -> Workface:
    return Workface(context, context.choose(command.tranche))


def _overview(context: Context, tranche: Tranche, sessions: list[RunningSession]) -> Overview:
    try:
        data, written_at = tranche.read_bytes()
        # Parsed afresh, so that a long list does not push the notes in use out of the cache.
        return Overview(tranche.name, Notes(data).line_count, max(int(context.now - written_at), 0), sessions)
    except (Refusal, NotText) as error:
        problem = f"{tranche.path} is not UTF-8." if isinstance(error, NotText) else str(error)
        return Overview(tranche.name, None, None, sessions, problem)
