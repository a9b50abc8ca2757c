"""`check`: the reality check, on demand."""

from workfaced.commands.call import Call, TrancheName
from workfaced.commands.verb import Result, verb
from workfaced.gather.findings import all_findings
from workfaced.reality.check import what_was_checked
from workfaced.session.findings import format_findings


@verb("check", "Look", "tool", only_reads=True, shell_switches=("json",), example="orders")
def check(call: Call, tranche: TrancheName = None) -> Result:
    """Compare the notes with git and the disk."""
    snapshot = call.snapshot()
    found, reality = all_findings(call.gatherer, snapshot)
    is_ok = all(finding.kind in ("unchecked", "uncommitted") for finding in found)
    lines = format_findings(found)
    if all(finding.kind == "uncommitted" for finding in found):
        lines.insert(0, what_was_checked(snapshot, reality, call.now, has_edits=bool(found)))
    return Result("\n".join(lines), {"ok": is_ok, "findings": found})
