"""The reality check, on demand."""

import os
from collections.abc import Iterator

from workfaced.commands.verb import verb
from workfaced.notes.secrets import kinds_by_line
from workfaced.notes.text import counted
from workfaced.protocol import Command, Result
from workfaced.session import reality
from workfaced.session.context import Context
from workfaced.session.workface import Workface
from workfaced.store.shared import archive
from workfaced.store.shared.notes_file import Tranche

_MOST_ARCHIVE_BYTES_ON_THE_LOOP = 1 << 17


@verb("check [--json]", "Look", "tool", "reads")
def check(context: Context, command: Command) -> Result:
    """Compare the notes with git and the disk."""
    workface = Workface.chosen(context, command.tranche)
    findings = [*reality.examine(workface), *_archived_credentials(context, workface.tranche)]
    if lost := workface.lost:
        is_hidden = context.is_agent and workface.curated.omissions
        lines = "" if is_hidden else "".join(f"\n    {entry.line[:200]}" for entry in lost[:20])
        ways = f"{context.spell('recover')} restores the log; {context.spell('recover --discard')} accepts the loss."
        findings.append(
            reality.Finding("lost", f"An overwrite dropped {counted(len(lost), 'log line')}. {ways}{lines}")
        )
    is_ok = all(finding.kind == "unchecked" for finding in findings)
    text = "\n".join(reality.as_lines(findings)) or reality.what_was_checked(workface)
    return Result(text, {"ok": is_ok, "findings": findings})


def _archived_credentials(context: Context, tranche: Tranche) -> Iterator[reality.Finding]:
    if sum(map(os.path.getsize, archive.chunk_paths(tranche))) > _MOST_ARCHIVE_BYTES_ON_THE_LOOP:
        context.services.timeouts.leave_loop()
    for path, lines in archive.chunks(tranche):
        for index, kind in kinds_by_line("\n".join(lines)).items():
            text = f"Line {index + 1} of {path} seems to hold {kind}. The owner's `workface redact` takes it out."
            yield reality.Finding("credential", text)
