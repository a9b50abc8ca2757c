"""Gathers all that is amiss with a tranche. `check`, `show` and both panels give the same findings."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache

from workfaced.files import read_or_empty
from workfaced.gather import working_trees, world
from workfaced.gather.gatherer import Gatherer
from workfaced.gather.lost_lines import lost_log_lines, lost_text
from workfaced.notes.document import split_lines
from workfaced.notes.secrets import kinds_by_line
from workfaced.notes.text import counted
from workfaced.notes.tranche import Tranche
from workfaced.reality import check
from workfaced.reality.check import Reality
from workfaced.safe_text import SafeText
from workfaced.session import unrecorded
from workfaced.session.facts import NotesSnapshot
from workfaced.session.findings import Finding
from workfaced.tranche import archive

_MOST_ARCHIVE_BYTES_ON_THE_LOOP = 1 << 17
_MOST_LOST_LINES_SHOWN = 20
# As Syncthing, Dropbox, Nextcloud, Seafile and rclone name one; iCloud and Google Drive; and OneDrive.
_CONFLICT_COPY = re.compile(r"workface(?:.*(?i:conflict).*| \(?\d+\)?\.md|-[A-Z0-9][A-Z0-9-]{3,}\.md)")


def all_findings(gatherer: Gatherer, snapshot: NotesSnapshot, git_age: float = 0) -> tuple[list[Finding], Reality]:
    """Return the findings, and what they were found in. What `git status` said within `git_age` seconds will do."""
    observation = world.observe_notes(gatherer, snapshot)
    heads = working_trees.start(gatherer, snapshot.tranche, observation, max_age=git_age)
    reality = world.read_reality(gatherer, snapshot, observation)
    trees = [gatherer.services.git.status(checkout, head) for checkout, head in heads.items()]
    found = [
        *check.findings(snapshot, reality, gatherer.caller.is_agent),
        *unrecorded.about_working_trees(trees, snapshot.gate),
        *_archived_credentials(gatherer, snapshot.tranche),
        *_lost_log_lines(gatherer, snapshot),
        *about_copies(gatherer, snapshot, gatherer.caller.is_agent),
    ]
    if archive.awaited_through(snapshot.tranche, snapshot.notes):
        found.append(Finding("unchecked", "The notes point to a chunk of the archive that is not in log/ yet."))
    return found, reality


def about_copies(gatherer: Gatherer, snapshot: NotesSnapshot, is_for_model: bool) -> Iterator[Finding]:
    """Report an older copy that has replaced the notes, and the copies that a sync tool has left beside them."""
    for overwrite in lost_text(gatherer, snapshot):
        text = (
            f"An older copy has replaced version {overwrite.replaced} of the notes, and dropped "
            f"{counted(len(overwrite.lost_lines), 'line')}. `workface recover` merges that back; the owner's "
            "`workface recover --discard` accepts the loss."
        )
        yield Finding("overwritten", text + _quoted(snapshot, list(overwrite.lost_lines), is_for_model))
    try:
        names = os.listdir(snapshot.tranche.folder) if gatherer.services.root.holds(snapshot.tranche) else []
    except OSError:
        return
    for name in sorted(filter(_CONFLICT_COPY.fullmatch, names)):
        path = snapshot.gate.clean(str(snapshot.tranche.folder / name))
        yield Finding(
            "conflict", f"A sync tool has left {path}. The owner should move over what is needed, and delete it."
        )


def _archived_credentials(gatherer: Gatherer, tranche: Tranche) -> Iterator[Finding]:
    statuses = {path: os.stat(path) for path in archive.chunk_paths(tranche)}
    if sum(status.st_size for status in statuses.values()) > _MOST_ARCHIVE_BYTES_ON_THE_LOOP:
        gatherer.services.timeouts.leave_loop()
    for path, status in statuses.items():
        for index, kind in _credentials_in(path, status.st_mtime_ns, status.st_size).items():
            text = f"Line {index + 1} of {path} seems to hold {kind}. The owner's `workface redact` takes it out."
            yield Finding("credential", text)


@lru_cache(maxsize=512)
def _credentials_in(path: str, *_version: int) -> dict[int, str]:
    return kinds_by_line("\n".join(split_lines(read_or_empty(path).decode("utf-8-sig", errors="replace"))))


def _lost_log_lines(gatherer: Gatherer, snapshot: NotesSnapshot) -> Iterator[Finding]:
    lost = [entry.line for entry in lost_log_lines(gatherer, snapshot)]
    if lost:
        recover = gatherer.caller.format_command("recover")
        discard = gatherer.caller.format_command("recover --discard")
        lines = counted(len(lost), "log line")
        text = f"An overwrite dropped {lines}. {recover} restores the log; {discard} accepts the loss."
        yield Finding("lost", text + _quoted(snapshot, lost, gatherer.caller.is_agent))


def _quoted(snapshot: NotesSnapshot, lines: list[str], is_for_model: bool) -> str:
    # Some of them may have been omitted, and are no longer in the file to be known by.
    if is_for_model and snapshot.curated.omissions:
        return ""
    text = "\n".join(lines[:_MOST_LOST_LINES_SHOWN])
    shown = snapshot.gate.clean(text) if is_for_model else text
    return "".join(f"\n    {SafeText(line).shortened(200)}" for line in shown.split("\n"))
