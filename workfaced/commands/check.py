"""`check`: the reality check, on demand."""

import os
from collections.abc import Iterator

from workfaced.commands.call import Call, TrancheName
from workfaced.commands.verb import Result, verb
from workfaced.gather import working_trees, world
from workfaced.gather.lost_lines import lost_log_lines
from workfaced.notes.secrets import kinds_by_line
from workfaced.notes.text import counted
from workfaced.notes.tranche import Tranche
from workfaced.reality.check import findings, what_was_checked
from workfaced.session import unrecorded
from workfaced.session.facts import NotesSnapshot
from workfaced.session.findings import Finding, format_findings
from workfaced.store.shared import archive

_MOST_ARCHIVE_BYTES_ON_THE_LOOP = 1 << 17
_MOST_LOST_LINES_SHOWN = 20


@verb("check", "Look", "tool", only_reads=True, shell_switches=("json",), example="orders")
def check(call: Call, tranche: TrancheName = None) -> Result:
    """Compare the notes with git and the disk."""
    snapshot = call.snapshot()
    observation = world.observe_notes(call.gatherer, snapshot)
    heads = working_trees.start(call.gatherer, snapshot.tranche, observation)
    reality = world.read_reality(call.gatherer, snapshot, observation)
    trees = [call.services.git.status(checkout, head) for checkout, head in heads.items()]
    found = [
        *findings(snapshot, reality, call.caller.is_agent),
        *unrecorded.about_working_trees(trees),
        *_archived_credentials(call, snapshot.tranche),
        *_lost_lines(call, snapshot),
    ]
    is_ok = all(finding.kind in ("unchecked", "uncommitted") for finding in found)
    lines = format_findings(found)
    if all(finding.kind == "uncommitted" for finding in found):
        lines.insert(0, what_was_checked(snapshot, reality, call.now, has_edits=bool(found)))
    return Result("\n".join(lines), {"ok": is_ok, "findings": found})


def _archived_credentials(call: Call, tranche: Tranche) -> Iterator[Finding]:
    if sum(map(os.path.getsize, archive.chunk_paths(tranche))) > _MOST_ARCHIVE_BYTES_ON_THE_LOOP:
        call.services.timeouts.leave_loop()
    for path, lines in archive.chunks(tranche):
        for index, kind in kinds_by_line("\n".join(lines)).items():
            text = f"Line {index + 1} of {path} seems to hold {kind}. The owner's `workface redact` takes it out."
            yield Finding("credential", text)


def _lost_lines(call: Call, snapshot: NotesSnapshot) -> Iterator[Finding]:
    lost = lost_log_lines(call.gatherer, snapshot)
    if not lost:
        return
    recover = call.caller.format_command("recover")
    discard = call.caller.format_command("recover --discard")
    lines = counted(len(lost), "log line")
    text = f"An overwrite dropped {lines}. {recover} restores the log; {discard} accepts the loss."
    # Some of them may have been omitted, and are no longer in the file to be known by.
    if not (call.caller.is_agent and snapshot.curated.omissions):
        text += "".join(f"\n    {entry.line[:200]}" for entry in lost[:_MOST_LOST_LINES_SHOWN])
    yield Finding("lost", text)
