"""`workface sync`, as the owner sees it."""

import os
import sys
from typing import Annotated

import typer

from workface_client.hosts import TRANCHE_VARIABLE
from workface_client.places import Places
from workfaced.cli import verbs
from workfaced.cli.request import current_folder, fail, request, show
from workfaced.errors import Refusal
from workfaced.hosts import HOSTS
from workfaced.notes.text import printable


def sync(
    tranche: Annotated[str | None, typer.Argument(help="The tranche's name.", autocompletion=verbs.names)] = None,
    option: Annotated[str | None, typer.Option("--tranche", metavar="NAME", help="The same.")] = None,
    every: Annotated[bool, typer.Option("--all", help="All that have a remote, or all that are on --remote.")] = False,
    remote: Annotated[str | None, typer.Option(metavar="R", help="A URL, a path, or a remote of this repo.")] = None,
    branch: Annotated[str | None, typer.Option(metavar="B", help="Keep it in a branch of its own.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Agree to a tranche's first push.")] = False,
) -> None:
    """Fetch, merge and push a tranche, through any git remote."""
    from workfaced.daemon import process
    from workfaced.sync.command import Syncing
    from workfaced.sync.local import new_pipeline
    from workfaced.sync.repository import Repository

    name = verbs.one_tranche(tranche, option)
    if any(host.is_agents_shell(os.environ) for host in HOSTS):
        fail("`sync` sends the notes off this machine, so it is not for an agent. Ask the owner to run it.")
    if every and (name or branch):
        fail("--all takes no name and no --branch, since a branch holds one tranche.")
    places = Places.from_environment()
    services = process.services_off_the_loop(places)
    repository = Repository(services.sync_repository, may_ask=sys.stdin.isatty())
    syncing = Syncing(services, repository, _Terminal(yes), current_folder())
    try:
        process.make_local_folder(places)
        new_pipeline(services)
        services.database.require()
        with repository.in_use():
            if every:
                syncing.every(remote)
            else:
                syncing.one(name or os.environ.get(TRANCHE_VARIABLE, "").strip(), remote, branch)
    except (Refusal, OSError) as error:
        syncing.failures.append(str(error))
    for failure in syncing.failures:
        print(f"workface: {printable(failure)}", file=sys.stderr)
    for synced in syncing.with_something_to_trust():
        _offer_to_trust(synced.name)
    raise typer.Exit(1 if syncing.failures else 0)


def _offer_to_trust(name: str) -> None:
    if not sys.stdin.isatty():
        print(f"Choices that came with {name} are unverified here. `workface trust {name}` in a terminal reviews them.")
        return
    question = request("trust", tranche=name)
    if "confirm" in (question["data"] or {}) and typer.confirm(f"{printable(question['text'])} Go on?"):
        show(request("trust", tranche=name, yes=True))


class _Terminal:
    def __init__(self, has_agreed: bool) -> None:
        self._has_agreed = has_agreed

    def show_progress(self, line: str) -> None:
        print(printable(line), file=sys.stderr, flush=True)

    def tell(self, line: str) -> None:
        print(printable(line), flush=True)

    def agrees_to_first_push(self, question: str) -> bool:
        self.tell(question)
        return self._has_agreed or (sys.stdin.isatty() and typer.confirm("Go on?"))
