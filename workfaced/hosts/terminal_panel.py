"""The op `panel`: all that `workface panel` is to draw. What the owner does there comes as the op `command`."""

import dataclasses
from contextlib import suppress

import msgspec
from msgspec import structs

from workfaced.commands.listing import overviews
from workfaced.errors import Refusal
from workfaced.gather import locations, world
from workfaced.gather.facts import warnings
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.owner_notices import pending_notices
from workfaced.gather.running import sessions_by_tranche
from workfaced.gather.snapshot import read_snapshot
from workfaced.hosts import shell
from workfaced.notes.text import fold, shorten
from workfaced.notes.tranche import Tranche
from workfaced.pipeline import Pipeline
from workfaced.protocol import ShellCommand, encode
from workfaced.tranche import choosing
from workfaced.tranche.view import header, read_view
from workfaced.view.panel import Details, OpenTranche, Scene, Wish

_FIRST_IN_VIEW = 8
_MOST_IN_VIEW = 40
_LONGEST_LOG_LINE = 300


def respond(pipeline: Pipeline, body: bytes) -> bytes:
    wish = msgspec.json.decode(body, type=Wish)
    gatherer = _as_owner(pipeline, wish.cwd)
    scene = Scene(
        warnings=list(warnings(gatherer)), colors=pipeline.request.settings.colors(), home=pipeline.request.home
    )
    try:
        tranche = _wished_for(gatherer, wish)
    except Refusal as refusal:
        scene = structs.replace(scene, refusal=str(refusal))
        tranche = None
    if tranche and wish.tab != "overview":
        return encode(_with_tranche(pipeline, scene, wish, tranche))
    return encode(_with_overview(gatherer, scene, wish))


def _as_owner(pipeline: Pipeline, cwd: str | None, session: str | None = None) -> Gatherer:
    command = ShellCommand("show", session=session, cwd=cwd, actor="owner")
    return pipeline.gatherer(shell.caller_of(pipeline, command))


def _wished_for(gatherer: Gatherer, wish: Wish) -> Tranche | None:
    if wish.tab == "overview":
        return None
    if wish.tranche_id:
        tranche = gatherer.services.root.by_id(wish.tranche_id)
        if not tranche:
            raise Refusal(f"The notes of {wish.name} were removed.")
        return tranche
    if wish.name:
        return choosing.named(gatherer, wish.name)
    here = locations.tranches_here(gatherer)
    return here[0].tranche if len(here) == 1 else None


def _with_tranche(pipeline: Pipeline, scene: Scene, wish: Wish, tranche: Tranche) -> Scene:
    listed = sessions_by_tranche(_as_owner(pipeline, wish.cwd)).get(tranche.id, [])
    sessions = sorted((it for it in listed if it.status != "ended"), key=lambda it: it.id)
    ids = [it.id for it in sessions]
    session = wish.session if wish.session in ids else next(iter(ids), None)
    gatherer = _as_owner(pipeline, wish.cwd, session)
    opened = OpenTranche(id=tranche.id, name=tranche.name, sessions=sessions, session=session)
    told = list(scene.warnings)
    try:
        snapshot = read_snapshot(gatherer, tranche)
        told += (notice.text for notice in pending_notices(gatherer, snapshot) if notice.text)
        opened = structs.replace(
            opened, header=header(snapshot, world.count_commits(gatherer, snapshot), pipeline.request.now)
        )
        if wish.tab == "notes":
            view = read_view(gatherer, snapshot)
            # Its ages are in the header. With seconds here, every scene would differ and be drawn again.
            timeless = structs.replace(view.status, age_seconds=0, live_state_age_seconds=0)
            opened = structs.replace(opened, view=structs.replace(view, status=timeless))
    except Refusal as refusal:
        told.append(str(refusal))
    if wish.tab == "handover":
        handover, brief = (_reply_to(pipeline, gatherer, verb, tranche) for verb in ("preview", "brief"))
        opened = structs.replace(opened, handover=handover, brief=brief)
    return structs.replace(scene, tab=wish.tab, tranche=opened, warnings=told)


def _reply_to(pipeline: Pipeline, gatherer: Gatherer, verb: str, tranche: Tranche) -> str:
    try:
        return pipeline.run_verb(gatherer.caller, verb, {"tranche": tranche.name}).text
    except Refusal as refusal:
        return str(refusal)


def _with_overview(gatherer: Gatherer, scene: Scene, wish: Wish) -> Scene:
    found = overviews(gatherer, "", with_done=False)
    names = wish.in_view or [it.tranche for it in found[:_FIRST_IN_VIEW]]
    # Commits are counted where the tranche is written from, which need not be where the panel runs.
    from_nowhere = dataclasses.replace(gatherer, caller=structs.replace(gatherer.caller, cwd=None))
    details = {}
    for name in names[:_MOST_IN_VIEW]:
        with suppress(Refusal):  # its overview names the problem
            details[name] = _details(from_nowhere, choosing.named(gatherer, name))
    # The panel shows no seconds, and redraws only if the scene differs from the last.
    found = [structs.replace(it, age_seconds=None) for it in found]
    return structs.replace(scene, overviews=found, details=details)


def _details(gatherer: Gatherer, tranche: Tranche) -> Details:
    snapshot = read_snapshot(gatherer, tranche)
    notes = snapshot.notes
    _, *figures = header(snapshot, world.count_commits(gatherer, snapshot), gatherer.request.now)
    last = notes.text_of(notes.oldest_first[-1]) if notes.entries else ""
    return Details(figures, shorten(fold(last).lstrip("-*+ "), _LONGEST_LOG_LINE))
