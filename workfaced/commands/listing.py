"""The list of tranches."""

import os
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from workfaced.commands.verb import verb
from workfaced.errors import Refusal
from workfaced.notes.curated import curate
from workfaced.notes.document import LINE_BUDGET
from workfaced.notes.redaction import without_redacted
from workfaced.notes.text import age, as_read, counted
from workfaced.protocol import Command, Result
from workfaced.session import visits
from workfaced.session.context import WHAT_A_TRANCHE_IS, Context, RunningSession
from workfaced.store.choices import ChoiceStore
from workfaced.store.local.locations import Location, Locations
from workfaced.store.shared.notes_file import Tranche
from workfaced.store.shared.summary_cache import Summary

_MOST_READ_ON_THE_LOOP = 100
_MOST_ROWS_FOR_A_MODEL = 50
_NOWHERE = Location("", "", "")


class Overview(Struct, frozen=True, gc=False):
    tranche: str
    lines: int | None
    age_seconds: int | None
    sessions: Sequence[RunningSession]
    problem: str
    goal: str
    repo: str
    branch: str
    done: bool

    @property
    def where(self) -> str:
        return os.path.basename(self.repo) + f" on {self.branch}" * bool(self.branch)


@verb("list [QUERY...] [--all] [--json]", "Join", "tool", "reads")
def list_tranches(context: Context, command: Command) -> Result:
    """The open tranches, this repo's first, each with its goal. Words filter them; `all` adds finished ones."""
    found = overviews(context, command.query or "", command.all)
    shown = found[:_MOST_ROWS_FOR_A_MODEL] if context.surface == "tool" else found
    width, lines = max((len(overview.tranche) for overview in shown), default=0), []
    for it in shown:
        size = f"{it.lines or 0:>4}/{LINE_BUDGET} lines {age(it.age_seconds or 0):>4} old"
        running = ", ".join(f"{session.name} ({session.status}, {session.host})" for session in it.sessions)
        about = " · ".join(filter(None, ("done" * it.done, it.where, it.goal, running)))
        lines.append(f"{it.tranche:<{width}} {it.problem or size}  {about}".rstrip())
    if more := len(found) - len(shown):
        lines.append(f"… and {counted(more, 'more tranche')}. Filter them with `query`.")
    if not found and context.services.root.names():
        lines = [f"No {'open ' * (not command.all)}tranche matches. {context.spell('list --all')} shows every one."]
    empty = f"There are no tranches yet. {context.spell('start NAME')} begins one: {WHAT_A_TRANCHE_IS}."
    return Result("\n".join(lines) or empty, shown)


def overviews(context: Context, query: str, with_done: bool) -> list[Overview]:
    """This repo's first, and then the most recently written."""
    services, words = context.services, as_read(query).split()
    tranches = services.root.tranches()
    if len(tranches) - (0 if context.is_agent else len(services.summaries)) > _MOST_READ_ON_THE_LOOP:
        services.timeouts.leave_loop()
    homes, running, found = Locations(services.database).all(), _running(context), []
    for tranche in tranches:
        if (is_done := tranche.is_done()) and not with_done:
            continue
        summary, home = services.summaries.at(tranche), homes.get(tranche.id, _NOWHERE)
        goal = "" if context.is_agent and summary.goal and _is_goal_omitted(context, tranche, summary) else summary.goal
        text = as_read(f"{tranche.name} {goal} {os.path.basename(home.repo)} {home.branch}") if words else ""
        if all(word in text for word in words):
            seconds = None if summary.problem else max(int(context.now - summary.written_at), 0)
            facts = (running.get(tranche.id, ()), summary.problem, goal, home.repo, home.branch, is_done)
            found.append(Overview(tranche.name, summary.lines, seconds, *facts))
    here = (context.home_at(context.cwd) or _NOWHERE).repo
    return sorted(found, key=lambda it: (it.done, not here or it.repo != here, it.age_seconds or 0))


def _running(context: Context) -> dict[str, list[RunningSession]]:
    running: dict[str, list[RunningSession]] = {}
    for session in visits.running(context):
        with suppress(Refusal):
            if tranche := context.services.root.attached(session.id, context.home):
                running.setdefault(tranche.id, []).append(session)
    return running


def _is_goal_omitted(context: Context, tranche: Tranche, summary: Summary) -> bool:
    with suppress(Refusal):
        choices = ChoiceStore(context.services.database, context.services.root.at(tranche.name)).read().choices
        if not choices.hide_anything:
            return False
        if without_redacted(summary.goal, choices.redacted) != summary.goal:
            return True
        omitted = curate(tranche.read(context.services.timeouts).notes, choices).omitted
        return any(index in omitted for index in summary.goal_lines)
    return True
