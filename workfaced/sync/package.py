"""A tranche as one commit holds it: its files, and a manifest. Nothing that arrives is trusted."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from workfaced.errors import Refusal
from workfaced.notes.choices import Item
from workfaced.notes.document import Notes, NotText, split_lines
from workfaced.notes.secrets import kinds_by_line
from workfaced.notes.tranche import NOTES_NAME
from workfaced.sync.repository import Repository
from workfaced.tranche import choices, folder, notes_file, shared_files
from workfaced.tranche.root import is_tranche_name
from workfaced.tranche.shared_files import Files

MANIFEST = "workface-sync.json"
FORMAT = 1
_MOST_FILES = 5000
_MOST_BYTES = 64 << 20


class Manifest(Struct, frozen=True):
    format: int
    id: str = ""
    name: str = ""
    # Who made this commit, in their own words.
    sender: str = ""


class Package(Struct, frozen=True):
    manifest: Manifest
    files: Files
    # How many files it had that we do not take.
    ignored: int = 0

    def contents(self) -> Files:
        return self.files | {MANIFEST: msgspec.json.encode(self.manifest) + b"\n"}

    def has_more_than_hints_beside(self, other: "Package") -> bool:
        """Return whether the two differ in a way that is worth a push."""
        paths = (path for path in self.files.keys() | other.files.keys() if not shared_files.is_only_a_hint(path))
        return self.manifest.name != other.manifest.name or any(
            self.files.get(it) != other.files.get(it) for it in paths
        )


def read(repository: Repository, commit: str, where: str) -> Package:
    """Raises Refusal, naming `where` it is, if the commit is not a tranche that we can take."""
    entries = repository.entries(commit)
    taken = [it for it in entries if it.is_regular and (it.path == MANIFEST or shared_files.is_known(it.path))]
    if not {MANIFEST, NOTES_NAME} <= {it.path for it in taken}:
        raise Refusal(
            f"{where} is not a tranche that workface has sent: it lacks {MANIFEST} or {NOTES_NAME} as plain files."
        )
    require_within_limits({it.path: it.size for it in taken}, where)
    found = repository.read(taken)
    try:
        manifest = msgspec.json.decode(found.pop(MANIFEST), type=Manifest)
        Notes(found[NOTES_NAME])
    except (msgspec.DecodeError, NotText, UnicodeDecodeError, RecursionError) as error:
        raise Refusal(f"{where} is damaged ({str(error)[:200]}), so nothing was taken from it.") from None
    if manifest.format > FORMAT:
        raise Refusal(f"{where} was sent by a newer workfaced. Upgrade, and sync again.")
    if not (folder.is_id(manifest.id) and is_tranche_name(manifest.name)):
        raise Refusal(f"{where} has an id or a name that no tranche can have, so nothing was taken from it.")
    notes_file.require_within_limits(found[NOTES_NAME], where)
    return Package(manifest, found, ignored=len(entries) - len(taken))


def require_within_limits(sizes: dict[str, int], where: str) -> None:
    too_large = next((path for path, size in sizes.items() if size > folder.MAX_FILE_BYTES), None)
    if too_large:
        raise Refusal(
            f"{too_large} of {where} has over {folder.MAX_FILE_BYTES >> 20} MiB, which is the limit for a sync."
        )
    if len(sizes) > _MOST_FILES or sum(sizes.values()) > _MOST_BYTES:
        raise Refusal(f"{where} is past the limit for a sync, of {_MOST_FILES:,} files and {_MOST_BYTES >> 20} MiB.")


def credentials_in(files: Files) -> Iterator[str]:
    """Say where each one is."""
    for path, data in files.items():
        if path.endswith(folder.CHOICES_SUFFIX):
            texts = (it.line if isinstance(it, Item) else it for it in choices.made_in(data))
            yield from (
                f"an omission or a note of yours seems to hold {kind}"
                for text in texts
                for kind in kinds_by_line(text).values()
            )
        elif path.endswith(".md"):
            found = kinds_by_line("\n".join(split_lines(data.decode("utf-8-sig", errors="replace"))))
            yield from (f"line {index + 1} of {path} seems to hold {kind}" for index, kind in found.items())
