"""The op `panel`: all that `workface panel` is to draw. What the owner does there comes as the op `command`."""

import dataclasses
from contextlib import suppress

import msgspec
from msgspec import structs

from workfaced.commands import choosing
from workfaced.commands.listing import overviews
from workfaced.errors import Refusal
from workfaced.gather import locations, world
from workfaced.gather.facts import warnings
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.notes_for_owner import header, read_view
from workfaced.gather.owner_notices import pending_notices
from workfaced.gather.running import sessions_by_tranche
from workfaced.hosts import shell
from workfaced.notes.text import fold
from workfaced.notes.tranche import Tranche
from workfaced.pipeline import Pipeline
from workfaced.protocol import ShellCommand, encode
from workfaced.view.clipping import clip
from workfaced.view.panel import Details, OpenTranche, PanelContent, PanelRequest

_FIRST_IN_VIEW = 8
_MOST_IN_VIEW = 40
_LONGEST_LOG_LINE = 300


def respond(pipeline: Pipeline, body: bytes) -> bytes:
    request = msgspec.json.decode(body, type=PanelRequest)
    gatherer = _as_owner(pipeline, request.cwd)
    content = PanelContent(
        warnings=list(warnings(gatherer)), colors=pipeline.request.settings.colors(), home=pipeline.request.home
    )
    try:
        tranche = _requested_tranche(gatherer, request)
    except Refusal as refusal:
        content = structs.replace(content, refusal=str(refusal))
        tranche = None
    if tranche and request.tab != "overview":
        return encode(_with_tranche(pipeline, content, request, tranche))
    return encode(_with_overview(gatherer, content, request))


def _as_owner(pipeline: Pipeline, cwd: str | None, session: str | None = None) -> Gatherer:
    command = ShellCommand("show", session=session, cwd=cwd, actor="owner")
    return pipeline.gatherer(shell.caller_of(pipeline, command))


def _requested_tranche(gatherer: Gatherer, request: PanelRequest) -> Tranche | None:
    if request.tab == "overview":
        return None
    if request.tranche_id:
        tranche = gatherer.services.root.by_id(request.tranche_id)
        if not tranche:
            raise Refusal(f"The notes of {request.name} were removed.")
        return tranche
    if request.name:
        return choosing.named(gatherer, request.name)
    here = locations.tranches_here(gatherer)
    return here[0].tranche if len(here) == 1 else None


def _with_tranche(pipeline: Pipeline, content: PanelContent, request: PanelRequest, tranche: Tranche) -> PanelContent:
    listed = sessions_by_tranche(_as_owner(pipeline, request.cwd)).get(tranche.id, [])
    sessions = sorted((it for it in listed if it.status != "ended"), key=lambda it: it.id)
    ids = [it.id for it in sessions]
    session = request.session if request.session in ids else next(iter(ids), None)
    gatherer = _as_owner(pipeline, request.cwd, session)
    opened = OpenTranche(id=tranche.id, name=tranche.name, sessions=sessions, session=session)
    told = list(content.warnings)
    try:
        snapshot = gatherer.reader.snapshot(tranche)
        told += (notice.text for notice in pending_notices(gatherer, snapshot) if notice.text)
        opened = structs.replace(opened, header=header(gatherer, snapshot, world.count_commits(gatherer, snapshot)))
        if request.tab == "notes":
            view = read_view(gatherer, snapshot)
            # Its ages are in the header. With seconds here, every content would differ and be drawn again.
            timeless = structs.replace(view.status, age_seconds=0, live_state_age_seconds=0)
            opened = structs.replace(opened, view=structs.replace(view, status=timeless))
    except Refusal as refusal:
        told.append(str(refusal))
    if request.tab == "handover":
        handover, brief = (_reply_to(pipeline, gatherer, verb, tranche) for verb in ("preview", "brief"))
        opened = structs.replace(opened, handover=handover, brief=brief)
    return structs.replace(content, tab=request.tab, tranche=opened, warnings=told)


def _reply_to(pipeline: Pipeline, gatherer: Gatherer, verb: str, tranche: Tranche) -> str:
    try:
        return pipeline.run_verb(gatherer.caller, verb, {"tranche": tranche.name}).text
    except Refusal as refusal:
        return str(refusal)


def _with_overview(gatherer: Gatherer, content: PanelContent, request: PanelRequest) -> PanelContent:
    running = sessions_by_tranche(gatherer)
    found = overviews(gatherer, running, "", with_done=False)
    names = request.in_view or [it.tranche for it in found[:_FIRST_IN_VIEW]]
    # Commits are counted where the tranche is written from, which need not be where the panel runs.
    from_nowhere = dataclasses.replace(gatherer, caller=structs.replace(gatherer.caller, cwd=None))
    details = {}
    for name in names[:_MOST_IN_VIEW]:
        with suppress(Refusal):  # its overview names the problem
            details[name] = _details(from_nowhere, choosing.named(gatherer, name))
    # The panel shows no seconds, and redraws only if the content differs from the last.
    found = [structs.replace(it, age_seconds=None) for it in found]
    return structs.replace(content, overviews=found, details=details, without_tranche=running.get("", []))


def _details(gatherer: Gatherer, tranche: Tranche) -> Details:
    snapshot = gatherer.reader.snapshot(tranche)
    notes = snapshot.notes
    _, *figures = header(gatherer, snapshot, world.count_commits(gatherer, snapshot))
    last = notes.text_of(notes.oldest_first[-1]) if notes.entries else ""
    return Details(figures, clip(fold(last).lstrip("-*+ "), _LONGEST_LOG_LINE))
