"""Syncs tranches with one remote: fetches, merges and pushes.

Nothing is committed until it is pushed, on top of what the remote has. So a version that was refused never goes later.
"""

import time
from typing import Protocol

from msgspec import structs

from workfaced.errors import Refusal
from workfaced.notes.choices import as_author
from workfaced.notes.document import Notes
from workfaced.notes.text import counted, listed
from workfaced.notes.tranche import NOTES_NAME, Tranche
from workfaced.services import Services
from workfaced.store.redacted import EVERY_TRANCHE, Redacted
from workfaced.store.syncs import Sync, Syncs
from workfaced.sync import local, package
from workfaced.sync.local import LocalTranche, State
from workfaced.sync.package import Manifest, Package
from workfaced.sync.remote import Remote
from workfaced.sync.repository import REFS, Repository
from workfaced.tranche import notes_file, shared_files
from workfaced.tranche.choices import ChoiceStore

_ATTEMPTS_AGAINST_OTHER_MACHINES = 5


class Owner(Protocol):
    """Whoever runs the command."""

    def show_progress(self, line: str) -> None: ...

    def tell(self, line: str) -> None: ...

    def agrees_to_first_push(self, question: str) -> bool: ...


class Exchange:
    """Its methods raise Refusal. To make one asks the remote what it has."""

    def __init__(
        self, services: Services, repository: Repository, remote: Remote, branches: list[str], owner: Owner, sender: str
    ) -> None:
        self._services = services
        self._repository = repository
        self._remote = remote
        self._branches = branches
        self._owner = owner
        self._sender = sender
        self._syncs = Syncs(services.database)
        self._packages: dict[str, Package] = {}
        owner.show_progress(f"Asking {remote}…")
        self.tips = repository.tips(remote, branches)
        # The remote's history still has what was redacted here.
        repository.is_to_be_removed |= bool(Redacted(services.database, EVERY_TRANCHE).fingerprints())

    def last_sync(self, tranche: Tranche) -> Sync | None:
        return next((it for it in self._syncs.of(tranche.id) if it.remote == str(self._remote)), None)

    def is_unchanged(self, tranche: Tranche, ref: str) -> bool:
        last = self.last_sync(tranche)
        is_as_there = last and (last.ref, last.base) == (ref, self.tips.get(ref))
        return bool(last and is_as_there and last.digest == shared_files.digest(tranche))

    def fetch(self, refs: list[str]) -> None:
        wanted = {ref: self.tips[ref] for ref in refs if ref in self.tips and self.tips[ref] not in self._packages}
        missing = self._repository.lacks(wanted) if wanted else []
        if missing:
            self._owner.show_progress(f"Fetching {counted(len(missing), 'tranche')}…")
            self._repository.fetch(self._remote, missing)

    def package_at(self, ref: str) -> Package:
        """Return what the remote has there. Call `fetch` first."""
        tip = self.tips[ref]
        if not ref.startswith(REFS) and tip not in self._packages:
            roots = map(self._repository.entries, self._repository.first_commits(tip))
            if not all(any(it.path == package.MANIFEST for it in entries) for entries in roots):
                self._repository.is_to_be_removed = True
                raise Refusal(f"workface did not make {ref} of {self._remote}, so it is left alone. Name a new branch.")
        return self._package(tip, ref)

    def refs_named(self, name: str) -> list[str]:
        """Return the refs that hold a tranche of that name. It fetches all of them."""
        refs = self._branches or list(self.tips)
        self.fetch(refs)
        found = []
        for ref in (it for it in refs if it in self.tips):
            try:
                found += [ref] if self.package_at(ref).manifest.name.lower() == name.lower() else []
            except Refusal as refusal:
                if self._branches:
                    raise
                self._owner.tell(str(refusal))
        return found

    def sync(self, tranche: Tranche, ref: str) -> Tranche:
        """Sync a tranche, which need not have notes here yet, and return it as it is named afterwards."""
        last = self.last_sync(tranche)
        if last and self.is_unchanged(tranche, ref):
            self._syncs.save(structs.replace(last, time=time.time()))
            return tranche
        for attempts_left in reversed(range(_ATTEMPTS_AGAINST_OTHER_MACHINES)):
            self.fetch([ref])
            tip = self.tips.get(ref, "")
            tranche, sync, outgoing = self._take(tranche, ref)
            if not outgoing:
                break
            try:
                self._send(tranche, sync, outgoing, tip)
                break
            except _PushFailed as failure:
                self.tips = self._repository.tips(self._remote, self._branches)
                if self.tips.get(ref, "") == tip or not attempts_left:
                    raise Refusal(f"{tranche.name} was not sent. {failure}") from None
        return tranche

    def _take(self, tranche: Tranche, ref: str) -> tuple[Tranche, Sync, Package | None]:
        """Merge what the remote has. Return the record to save once all is sent, and what there is to send."""
        remote = str(self._remote)
        known = self.last_sync(tranche)
        last = known if known and known.ref == ref else Sync(tranche=tranche.id, remote=remote, ref=ref)
        tip = self.tips.get(ref, "")
        theirs = self.package_at(ref) if tip else None
        name = tranche.name
        if theirs and theirs.manifest.id != tranche.id and not last.base:
            raise Refusal(f"{ref} of {remote} holds another tranche than {name}, so they were not merged.")
        if theirs and last.name in ("", name):  # it has not been renamed here
            name = theirs.manifest.name
            tranche = self._renamed(tranche, name)
        side = LocalTranche(self._services, tranche, self._sender)
        if theirs and (tip != last.base or not notes_file.exists(tranche)):
            sender = as_author(theirs.manifest.sender)
            state = side.merge(
                self._base(last, tip),
                theirs.files,
                sender if sender not in ("", self._sender) else "the other machine",
                remote,
            )
            self._report(tranche, state, theirs)
        else:
            state = side.merge({}, {}, "", remote)
        identity = theirs.manifest.id if theirs else tranche.id
        outgoing = Package(Manifest(package.FORMAT, identity, name, self._sender), state.files)
        sync = structs.replace(
            last,
            repo=self._remote.repo or last.repo,
            base=tip,
            pending="",
            digest=state.digest,
            name=tranche.name,
            time=time.time(),
        )
        if theirs and not outgoing.has_more_than_hints_beside(theirs):
            self._syncs.save(sync)
            return tranche, sync, None
        if theirs:
            self._syncs.save(structs.replace(sync, digest="", name=last.name))
        return tranche, sync, outgoing

    def _send(self, tranche: Tranche, sync: Sync, outgoing: Package, tip: str) -> None:
        sent_before = self._packages[tip].files if tip else {}
        if not outgoing.files.get(NOTES_NAME, b"").strip():
            raise Refusal(
                f"The notes of {tranche.name} are empty, so they were not sent. `workface undo` brings them back."
            )
        package.require_within_limits({path: len(data) for path, data in outgoing.files.items()}, tranche.name)
        credentials = list(
            package.credentials_in(
                {path: data for path, data in outgoing.files.items() if sent_before.get(path) != data}
            )
        )
        if credentials:
            advice = f"`workface redact --tranche {tranche.name}` takes it out."
            raise Refusal(f"{tranche.name} was not sent: {credentials[0]}. {advice}")
        if not tip and not self._owner.agrees_to_first_push(self._question(tranche, outgoing, sync.ref)):
            raise Refusal(f"{tranche.name} was not sent. Answer in a terminal, or give --yes.")
        self._owner.show_progress(f"Sending {tranche.name}…")
        commit = self._repository.commit(sync.ref, tip, outgoing.contents(), f"Sync {outgoing.manifest.name} [skip ci]")
        # If we are killed before we hear that it has arrived, the next sync finds that out.
        before = self.last_sync(tranche)
        self._syncs.save(structs.replace(sync, pending=commit, digest="", name=before.name if before else ""))
        try:
            self._repository.push(self._remote, commit, sync.ref)
        except Refusal as refusal:
            if not before:
                self._syncs.forget(sync)
            raise _PushFailed(str(refusal)) from None
        self._syncs.save(structs.replace(sync, base=commit))
        self.tips[sync.ref] = commit
        self._owner.tell(f"Sent {tranche.name} to {self._remote}.")

    def _base(self, last: Sync, tip: str) -> shared_files.Files:
        """Return the files of the latest commit that both sides have had; none if they have no such commit."""
        has_arrived = last.pending and self._repository.merge_base(last.pending, tip) == last.pending
        commit = last.pending if has_arrived else self._repository.merge_base(last.base, tip)
        return self._package(commit, last.ref).files if commit else {}

    def _package(self, commit: str, ref: str) -> Package:
        if commit not in self._packages:
            self._packages[commit] = package.read(self._repository, commit, f"{ref} of {self._remote}")
        return self._packages[commit]

    def _renamed(self, tranche: Tranche, name: str) -> Tranche:
        if name == tranche.name:
            return tranche
        pipeline = local.new_pipeline(self._services)
        try:
            self._owner.tell(pipeline.run_verb(local.CALLER, "rename", {"tranche": tranche.name, "name": name}).text)
        except Refusal as refusal:
            self._owner.tell(f"{tranche.name} is called {name} on {self._remote}, and keeps its name here. {refusal}")
            return tranche
        pipeline.finish()
        return self._services.root.tranche(name)

    def _report(self, tranche: Tranche, state: State, theirs: Package) -> None:
        tell = self._owner.tell
        if state.has_changed:
            finished = " It is marked as finished." if notes_file.is_done(tranche) else ""
            tell(f"Received {tranche.name} from {self._remote}.{finished}")
        if state.overlaps:
            lines = listed([str(number) for number in state.overlaps])
            tell(f"Both sides had changed the same text of {tranche.name}, so both versions stand, from line {lines}.")
        if theirs.ignored:
            tell(
                f"{counted(theirs.ignored, 'file')} that came with {tranche.name} did not belong there, and stayed out."
            )

    def _question(self, tranche: Tranche, outgoing: Package, ref: str) -> str:
        notes = Notes(outgoing.files[NOTES_NAME])
        curated = ChoiceStore(self._services.database, tranche).applied_to(notes)
        omitted = counted(len(curated.omitted), "omitted line")
        chunks = sum(path.startswith("log/") and path != shared_files.ARCHIVE_INDEX for path in outgoing.files)
        opening = f"{ref} has gone from {self._remote}. " if self.last_sync(tranche) else ""
        return (
            f"{opening}This would send {tranche.name} to {self._remote}, as {ref}:\n"
            f"  the notes, {counted(notes.line_count, 'line')}, including {omitted}\n"
            f"  {counted(chunks, 'archive chunk')}, and the text of your omissions and your own notes\n"
            f'  the paths, branches and commits of its repos, and your name as "{self._sender}"\n'
            "Anyone who can read that remote can read all of it, for good. History, briefs and conversations stay here."
        )


class _PushFailed(Exception):
    """Another machine may have pushed first."""
