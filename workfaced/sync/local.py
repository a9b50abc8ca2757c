"""This machine's side of a sync: reads a tranche's files, and merges into them what has arrived."""

import os

from msgspec import Struct

from workface_client.transport import PROTOCOL
from workfaced import handler
from workfaced.errors import Refusal
from workfaced.files import mode_for_file_in, read_or_empty
from workfaced.hosts.shell import NO_HOST
from workfaced.notes import edits
from workfaced.notes.document import Notes
from workfaced.notes.tranche import NOTES_NAME, Tranche
from workfaced.pipeline import Pipeline
from workfaced.protocol import Envelope
from workfaced.services import Services
from workfaced.session.caller import BY_SYNC, Caller
from workfaced.store.applied_requests import Claim
from workfaced.store.redacted import Redacted
from workfaced.sync.merging import MergedFiles, merge_files
from workfaced.tranche import archive, folder, notes_file, shared_files
from workfaced.tranche.archive import Archive
from workfaced.tranche.choices import ChoiceStore
from workfaced.tranche.edit import Editor
from workfaced.tranche.shared_files import Files
from workfaced.tranche.writer import Writer

CALLER = Caller(host=NO_HOST, surface="shell")


class State(Struct, frozen=True):
    """A tranche's files at one moment."""

    files: Files
    digest: str
    # What the merge did to get there.
    has_changed: bool = False
    overlaps: list[int] = []


def new_pipeline(services: Services) -> Pipeline:
    return handler.new_pipeline(services, Envelope(PROTOCOL, os.urandom(12).hex(), "command", env=dict(os.environ)))


class LocalTranche:
    def __init__(self, services: Services, tranche: Tranche, sender: str) -> None:
        self._services = services
        self._tranche = tranche
        self._sender = sender

    def merge(self, base: Files, theirs: Files, their_sender: str, remote: str) -> State:
        """Merge their files into ours, under the tranche's lock. With none, it only reads ours."""
        tranche = self._tranche
        pipeline = new_pipeline(self._services)
        editor = Editor(
            reader=pipeline.gatherer(CALLER).reader,
            writer=Writer(Claim(), self._services.timeouts),
            writes=self._services.writes,
            author=f"{BY_SYNC}{remote}",
            warnings=[],
            # The repo here says nothing of how it stood where these notes were written.
            after_write=lambda _: None,
        )
        self._services.root.make_folder(tranche.folder)
        try:
            with editor.locked(tranche):
                self._prepare(editor)
                on_disk = shared_files.read(tranche)
                ours = self._without_redacted(on_disk)
                if not theirs:
                    return State(ours, shared_files.digest(tranche))
                # Notes that are gone or emptied have not been changed on purpose.
                has_notes = bool(ours.get(NOTES_NAME, b"").strip())
                base = self._without_redacted(base) if has_notes else {}
                merged = merge_files(base, ours, self._without_redacted(theirs), (self._sender, their_sender))
                self._write(editor, on_disk, merged)
                after = self._without_redacted(shared_files.read(tranche))
                return State(after, shared_files.digest(tranche), after != ours, merged.overlaps)
        finally:
            pipeline.finish()
            self._services.writes.flush(1)

    def _prepare(self, editor: Editor) -> None:
        tranche = self._tranche
        author = f"{folder.NAME}/{self._services.database.machine}{folder.AUTHOR_SUFFIX}"
        if notes_file.exists(tranche):
            snapshot = editor.reader.snapshot(tranche)
            editor.require_way_back(snapshot)
            self._services.root.mend(tranche)
            ChoiceStore(self._services.database, tranche).convert_folder()
            Archive(tranche).settle(snapshot.notes)
        if read_or_empty(tranche.folder / author) != self._sender.encode():
            shared_files.write(tranche, author, self._sender.encode())

    def _write(self, editor: Editor, before: Files, merged: MergedFiles) -> None:
        """Write in an order in which a crash loses nothing, and at no moment is an omitted line delivered."""
        tranche = self._tranche
        notes = Notes(merged.files[NOTES_NAME])
        notes_file.require_within_limits(notes.data, f"{tranche.name}, once merged,")
        changed = [path for path, data in merged.files.items() if before.get(path) != data and path != NOTES_NAME]
        for path in sorted(changed, key=lambda path: path in before):
            shared_files.write(tranche, path, merged.files[path])
        ChoiceStore(self._services.database, tranche).convert_folder()
        if edits.pointers(notes) and archive.chunks_pointed_to(notes) < Archive(tranche).count():
            notes = edits.archive_entries(notes, [], Archive(tranche).pointer())
        if notes.data != before.get(NOTES_NAME):
            mode = None if NOTES_NAME in before else mode_for_file_in(tranche.folder)
            if not editor.replace(tranche, before.get(NOTES_NAME, b""), notes, mode):
                raise Refusal(f"Something else has just changed {tranche.path}. Sync again.")
        for path in before.keys() - merged.files.keys():
            shared_files.remove(tranche, path)

    def _without_redacted(self, files: Files) -> Files:
        redacted = Redacted(self._services.database, self._tranche.id)
        if not redacted.fingerprints():
            return files

        def cleaned(path: str, data: bytes) -> bytes:
            if path.endswith((".json", ".jsonl")):
                return redacted.json(data)
            return redacted.text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

        return {path: cleaned(path, data) for path, data in files.items()}
