"""Works out what `workface sync` is asked to sync, and with which remote."""

import getpass
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

from msgspec import structs

from workfaced.commands import choosing
from workfaced.errors import Refusal
from workfaced.notes.choices import as_author
from workfaced.notes.document import Notes
from workfaced.notes.text import counted, fold
from workfaced.notes.tranche import NOTES_NAME, Tranche
from workfaced.reality.git_process import GitFailed, run_git_for_sync
from workfaced.services import Services
from workfaced.store.syncs import Syncs
from workfaced.sync import local, remote
from workfaced.sync.exchange import Exchange, Owner
from workfaced.sync.package import Package
from workfaced.sync.remote import Remote
from workfaced.sync.repository import REFS, Repository
from workfaced.tranche import folder, notes_file
from workfaced.tranche.choices import ChoiceStore

_BRANCH = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)*")


class Syncing:
    """One run of the command. What goes wrong with one tranche of several is added to `failures`."""

    def __init__(self, services: Services, repository: Repository, owner: Owner, cwd: str | None) -> None:
        self.synced: list[Tranche] = []
        self.failures: list[str] = []
        self._services = services
        self._repository = repository
        self._owner = owner
        self._cwd = cwd
        self._syncs = Syncs(services.database)

    def one(self, name: str | None, given_remote: str | None, branch: str | None) -> None:
        """Sync the tranche of that name, or else this folder's, or fetch it. Raises Refusal."""
        if branch is not None and (not _BRANCH.fullmatch(branch) or ".." in branch):
            raise Refusal(f"{branch[:80]!r} cannot name a branch.")
        tranche = self._services.root.tranche(name) if name else self._of_this_folder()
        remembered = self._syncs.of(tranche.id)
        if given_remote is None and not remembered:
            raise Refusal(
                f"{tranche.name} has no remote yet. Give one: `workface sync {tranche.name} --remote origin`."
            )
        chosen = (
            remote.named(given_remote, self._cwd)
            if given_remote is not None
            else remote.remembered(remembered[0].remote, remembered[0].repo)
        )
        last = next((it for it in remembered if it.remote == str(chosen)), None)
        ref = f"refs/heads/{branch}" if branch else last.ref if last else ""
        exchange = self._exchange(chosen, [ref])
        if not last or last.ref != ref:
            tranche, ref = self._match(exchange, tranche, ref, chosen)
        was_unchanged = exchange.is_unchanged(tranche, ref)
        self.synced.append(exchange.sync(tranche, ref))
        if was_unchanged:
            self._owner.tell(f"{tranche.name} is the same here and on {chosen}.")

    def every(self, given_remote: str | None) -> None:
        """Sync all that are on that remote, or else all that have one. It sends none for the first time."""
        if given_remote is not None:
            self._all_on(remote.named(given_remote, self._cwd), takes_new=True)
            return
        remotes = {sync.remote: sync.repo for sync in self._syncs.latest().values()}
        if not remotes:
            raise Refusal("No tranche has a remote yet. `workface sync NAME --remote R` sends one.")
        for shown, repo in remotes.items():
            self._attempt(partial(self._all_on, remote.remembered(shown, repo), takes_new=False))

    def with_something_to_trust(self) -> list[Tranche]:
        return [it for it in self.synced if ChoiceStore(self._services.database, it).read().untrusted]

    def _all_on(self, chosen: Remote, takes_new: bool) -> None:
        root = self._services.root
        syncs = [
            it for it in (self._syncs.all() if takes_new else self._syncs.latest().values()) if it.remote == str(chosen)
        ]
        exchange = self._exchange(chosen, [it.ref for it in syncs])
        known = {it.ref: tranche for it in syncs if (tranche := root.by_id(it.tranche))}
        for ref in known.keys() - exchange.tips.keys():
            name = known.pop(ref).name
            self.failures.append(
                f"{name} has gone from {chosen}, and stays here. `workface sync {name}` sends it again."
            )
        unchanged = {ref for ref, tranche in known.items() if exchange.is_unchanged(tranche, ref)}
        refs = list(exchange.tips) if takes_new else list(known)
        exchange.fetch([ref for ref in refs if ref not in unchanged])

        def sync(ref: str) -> None:
            self.synced.append(exchange.sync(known.get(ref) or self._counterpart(exchange.package_at(ref)), ref))

        for ref in refs:
            self._attempt(partial(sync, ref))
        if unchanged or not refs:
            self._owner.tell(f"The same here and on {chosen}: {counted(len(unchanged), 'tranche')}.")

    def _match(self, exchange: Exchange, tranche: Tranche, branch: str, chosen: Remote) -> tuple[Tranche, str]:
        """Pair a tranche with its ref on a remote that is new to it. With no notes here, only its name counts."""
        own_ref = branch or REFS + tranche.id
        is_here = notes_file.exists(tranche)
        if is_here and own_ref in exchange.tips and not branch:
            return tranche, own_ref
        namesakes = exchange.refs_named(tranche.name)
        if is_here and not namesakes:
            return tranche, own_ref
        if len(namesakes) != 1:
            raise Refusal(f"{chosen} has {counted(len(namesakes), 'tranche')} named '{tranche.name}'.")
        return self._counterpart(exchange.package_at(namesakes[0])), namesakes[0]

    def _counterpart(self, theirs: Package) -> Tranche:
        """Return the tranche here that is the same as that one, or the one to be."""
        root = self._services.root
        identity = theirs.manifest.id
        namesake = root.tranche(theirs.manifest.name)
        same = root.by_id(identity) or (namesake if namesake.id == identity else None)
        if same:
            return same
        if not (notes_file.exists(namesake) or root.identities.is_in_use(namesake.id)):
            root.identities.assign(namesake.name, identity)
            return structs.replace(namesake, id=identity)
        if not self._is_a_copy_from_before_ids(namesake, theirs):
            raise Refusal(
                f"The remote has another tranche named '{namesake.name}' than the one here, so they were not merged. "
                f"`workface rename {namesake.name} NAME` makes room for both."
            )
        root.identities.record(namesake)
        root.identities.expect_id(namesake.id, identity)
        root.identities.take_new_ids()
        same = root.tranche(namesake.name)
        folder.replace_id(same)
        return same

    def _is_a_copy_from_before_ids(self, tranche: Tranche, theirs: Package) -> bool:
        """Notes that were made by hand get an id on each machine that they are carried to. Their logs still agree."""
        if not (notes_file.exists(tranche) and self._services.root.identities.has_first_id(tranche)) or self._syncs.of(
            tranche.id
        ):
            return False
        sides = (notes_file.read(tranche)[0], Notes(theirs.files[NOTES_NAME]))
        ours, others = ({fold(notes.text_of(entry)) for entry in notes.entries} for notes in sides)
        return any(not entry.endswith("tranche started") for entry in ours & others)

    def _of_this_folder(self) -> Tranche:
        gatherer = local.new_pipeline(self._services).gatherer(structs.replace(local.CALLER, cwd=self._cwd))
        nearby = choosing.by_folder(gatherer)
        if nearby:
            return nearby.tranche
        only = list(filter(None, map(self._services.root.by_id, self._syncs.latest())))
        if len(only) == 1:
            return only[0]
        raise Refusal("No open tranche belongs to this folder. Name one, or give --all.")

    def _exchange(self, chosen: Remote, refs: list[str]) -> Exchange:
        branches = [ref for ref in refs if ref and not ref.startswith(REFS)]
        return Exchange(self._services, self._repository, chosen, branches, self._owner, self._sender)

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
        except (Refusal, OSError) as error:
            self.failures.append(str(error))

    @cached_property
    def _sender(self) -> str:
        """Return how other machines are to name this one."""
        name = ""
        with suppress(GitFailed):
            name = run_git_for_sync("-C", self._cwd or "/", "config", "user.name").decode(errors="replace")
        with suppress(OSError, KeyError):
            name = name.strip() or getpass.getuser()
        return as_author(f"{name} on {socket.gethostname().partition('.')[0]}")
