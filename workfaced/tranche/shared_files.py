"""The files of a tranche that `sync` sends and takes. All others stay where they are."""

import os
import re
from pathlib import Path

from workfaced import files
from workfaced.notes.document import digest_of
from workfaced.notes.tranche import NOTES_NAME, Tranche
from workfaced.tranche import folder, notes_file

DONE = ".done"
ARCHIVE_INDEX = "log/README.md"
# By their paths in the tranche's folder.
Files = dict[str, bytes]

_WORD = "[A-Za-z0-9]{1,64}"
_KNOWN = re.compile(
    rf"workface\.md|log\.md|\.done|log/[\w][\w. -]{{0,99}}\.md"
    rf"|\.workface/(?:{_WORD}\.(?:choices\.jsonl|repos\.json|author)|redacted-{_WORD})"
)


def is_known(path: str) -> bool:
    return bool(_KNOWN.fullmatch(path))


def is_only_a_hint(path: str) -> bool:
    """Return whether a change to that file is not worth a push by itself."""
    return path.endswith((folder.REPOS_SUFFIX, folder.AUTHOR_SUFFIX))


def read(tranche: Tranche) -> Files:
    """Raises OSError, or Refusal for notes that cannot be read."""
    found = {path: files.read_or_empty(tranche.folder / path) for path in _paths(tranche)}
    return found | {NOTES_NAME: notes_file.read(tranche)[0].data} if notes_file.exists(tranche) else found


def digest(tranche: Tranche) -> str:
    """Return a value that changes when there is something to send. Of the archive it takes only the sizes."""
    parts: list[object] = [tranche.name]
    for path in (NOTES_NAME, *_paths(tranche)):
        whole = f"{tranche.folder_as_text}/{path}"
        try:
            if path.startswith("log/"):
                parts += (path, os.path.getsize(whole))
            elif not is_only_a_hint(path):
                parts += (path, digest_of(files.read_at_most(whole, folder.MAX_FILE_BYTES)))
        except OSError:
            parts.append(None)
    return digest_of(repr(parts).encode())


def write(tranche: Tranche, path: str, data: bytes) -> None:
    """Write any of them but the notes."""
    above, _, name = path.rpartition("/")
    if above == folder.NAME:
        folder.write(tranche, name, data)
        return
    target = tranche.folder / path
    files.make_folder(target.parent)
    mode = notes_file.mode_of(tranche) if notes_file.exists(tranche) else files.mode_for_file_in(tranche.folder)
    files.commit(files.stage(target, data, os.urandom(8).hex(), mode), target)


def remove(tranche: Tranche, path: str) -> None:
    Path(tranche.folder, path).unlink(missing_ok=True)


def _paths(tranche: Tranche) -> list[str]:
    """List all but the notes. A link is left out, since an agent could point one at any file of the owner's."""
    top = tranche.folder_as_text
    paths: list[str] = []
    for below in ("", "log/", f"{folder.NAME}/"):
        if not below or not os.path.islink(f"{top}/{below[:-1]}"):
            try:
                with os.scandir(f"{top}/{below}") as entries:
                    paths += (below + it.name for it in entries if it.is_file(follow_symlinks=False))
            except OSError:
                continue
    return sorted(path for path in paths if is_known(path) and path != NOTES_NAME)
