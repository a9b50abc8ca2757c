"""`list`: the tranches, and the sessions that run on them."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Annotated

from msgspec import structs

from workfaced.commands.arguments import Switch, Words
from workfaced.commands.call import Call
from workfaced.commands.choosing import WHAT_A_TRANCHE_IS
from workfaced.commands.verb import Result, verb
from workfaced.gate import gate_of
from workfaced.gather import locations, visibility
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.running import sessions_by_tranche
from workfaced.notes.document import LINE_BUDGET
from workfaced.notes.text import as_read, counted, how_old
from workfaced.notes.tranche import Location
from workfaced.store.syncs import Syncs
from workfaced.tranche import notes_file, shared_files
from workfaced.view.clipping import clip
from workfaced.view.overview import Overview, SessionSummary

_MOST_READ_ON_THE_LOOP = 100
_MOST_ROWS_FOR_A_MODEL = 50
_MOST_SESSIONS_IN_A_ROW = 8
_LONGEST_GOAL = 120
_NOWHERE = Location("", "", "")


@verb("list", "Join", "tool", only_reads=True, shell_switches=("json",), example="billing")
def list_tranches(
    call: Call,
    query: Annotated[str, Words("Words of its name, goal, repo or branch", is_stored=False)] = "",
    all: Annotated[bool, Switch("Include finished tranches", is_in_tool=True)] = False,
) -> Result:
    """The open tranches, this repo's first, each with its goal. Words filter them; `all` adds finished ones."""
    found = overviews(call.gatherer, sessions_by_tranche(call.gatherer), query, with_done=all)
    shown = found
    more = 0
    if call.caller.is_agent:
        unread = iter(found)
        shown = list(islice(_for_a_model(call.gatherer, unread, query), _MOST_ROWS_FOR_A_MODEL))
        more = len(list(unread))
    if not shown:
        return Result(_none_found(call, query, with_done=all), shown)

    width = max(len(overview.tranche) for overview in shown)
    lines = [_format(overview, width) for overview in shown]
    if more:
        call.warnings.append(f"Up to {counted(more, 'more tranche')} left out. Give words to filter them.")
    return Result("\n".join(lines), shown)


def overviews(
    gatherer: Gatherer, running: Mapping[str, list[SessionSummary]], query: str, with_done: bool
) -> list[Overview]:
    """Return the tranches that match: first those that wait for the owner, then this repo's, then by age."""
    services = gatherer.services
    tranches = services.root.tranches()
    if len(tranches) - len(services.summaries) > _MOST_READ_ON_THE_LOOP:
        services.timeouts.leave_loop()
    syncs = Syncs(services.database).latest()
    words = as_read(query).split()

    found = []
    for tranche in tranches:
        is_done = notes_file.is_done(tranche)
        if is_done and not with_done:
            continue
        summary = services.summaries.at(tranche)
        location = services.root.repos.read(tranche).latest_location or _NOWHERE
        overview = Overview(
            tranche=tranche.name,
            lines=summary.lines,
            age_seconds=None if summary.problem else max(int(gatherer.request.now - summary.written_at), 0),
            sessions=running.get(tranche.id, ()),
            problem=summary.problem,
            goal=clip(summary.goal, _LONGEST_GOAL),
            repo=location.repo,
            branch=location.branch,
            done=is_done,
            worktree=location.worktree,
            unsent=tranche.id in syncs and syncs[tranche.id].digest != shared_files.digest(tranche),
        )
        if overview.matches(words):
            found.append(overview)
    here, _ = locations.location_at(gatherer, gatherer.caller.cwd)
    return sorted(
        found, key=lambda it: (it.done, not it.is_waiting, not here or it.repo != here.repo, it.age_seconds or 0)
    )


def _for_a_model(gatherer: Gatherer, found: Iterator[Overview], query: str) -> Iterator[Overview]:
    """Yield the overviews with their goals as a model may see them, and with a bounded number of sessions."""
    for overview in found:
        goal = overview.goal and _goal_for_a_model(gatherer, overview.tranche)
        shown = overview.sessions[:_MOST_SESSIONS_IN_A_ROW]
        overview = structs.replace(
            overview, goal=goal, sessions=shown, more_sessions=len(overview.sessions) - len(shown)
        )
        if overview.matches(as_read(query).split()):
            yield overview


def _goal_for_a_model(gatherer: Gatherer, name: str) -> str:
    tranche = gatherer.services.root.at(name)
    summary = gatherer.services.summaries.at(tranche)
    hidden = visibility.hidden_in(gatherer, tranche, is_for_model=True)
    if any(index in hidden.omitted for index in summary.goal_lines):
        return ""
    return gate_of(hidden).clean(summary.passage, *summary.goal_stretch).shortened(_LONGEST_GOAL)


def _format(overview: Overview, name_width: int) -> str:
    size = f"{overview.lines or 0:>4}/{LINE_BUDGET} lines {how_old(overview.age_seconds or 0):>8}"
    shown = overview.sessions[:_MOST_SESSIONS_IN_A_ROW]
    running = ", ".join(f"{session.name} ({session.status_in_words}, {session.host})" for session in shown)
    more = len(overview.sessions) - len(shown) + overview.more_sessions
    if more:
        running += f" and {more:,} more"
    about = " · ".join(
        filter(
            None,
            (
                "done" if overview.done else "",
                "not sent" if overview.unsent else "",
                overview.where,
                overview.goal,
                running,
            ),
        )
    )
    return f"{overview.tranche:<{name_width}} {overview.problem or size}  {about}".rstrip()


def _none_found(call: Call, query: str, with_done: bool) -> str:
    format_command = call.caller.format_command
    if not call.services.root.names():
        return f"There are no tranches yet. {format_command('start NAME')} begins one: {WHAT_A_TRANCHE_IS}."
    if not query:
        return f"Every tranche is done. {format_command('list --all')} shows them."
    return f"No {'tranche' if with_done else 'open tranche'} matches. {format_command('list --all')} shows every one."
