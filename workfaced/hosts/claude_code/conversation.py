"""Claude Code's conversation reader."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import structs

from workfaced.conversation.message import Message, Reading
from workfaced.gather.gatherer import Gatherer
from workfaced.hosts.claude_code.bulk import without_bulk
from workfaced.hosts.claude_code.live_branch import leaf_after_rewind, read_link
from workfaced.hosts.claude_code.rows import messages_in
from workfaced.hosts.transcripts.budget import Budget
from workfaced.hosts.transcripts.calls import with_saved_output
from workfaced.hosts.transcripts.lines import LineFile
from workfaced.hosts.transcripts.tree import Cut, Tree

_SAVED_OUTPUTS = "tool-results"
_SAVED_TO = re.compile(rf"saved to:? .*/([\w-]+/{_SAVED_OUTPUTS}/[\w-]+\.\w+)")
# A row names the file within this much of its start. A pattern finds that sooner than `in` does.
_SAVED_TO_BYTES = 4000
_NAMES_SAVED_OUTPUT = re.compile(f"/{_SAVED_OUTPUTS}/".encode())


def read(gatherer: Gatherer, reading: Reading) -> Iterator[Message]:
    path = _in_any_project(reading.transcript, os.path.basename(reading.transcript))
    budget = Budget(gatherer.services.timeouts, reading.seconds)
    with LineFile(path, budget, without_bulk, reading.only_start) as file:
        tree = Tree(file, read_link)
        leaf = None if reading.tip is None else leaf_after_rewind(tree, reading.tip)
        # Across a compaction the host keeps its last reply, and what has followed that.
        first_lost = ("summary", "agent", "call") if reading.is_compacting else ("summary",)
        is_kept = True
        for row in tree.branch(leaf):
            if isinstance(row, Cut):
                yield Message("cut", "", row.time)
                continue
            link, line = row
            if not (line.is_wanted_by(reading) or _NAMES_SAVED_OUTPUT.search(line.data, 0, _SAVED_TO_BYTES)):
                continue
            for message in [] if link.copy_of else messages_in(link, line.data):
                is_kept &= message.kind not in first_lost
                if message.kind == "result":
                    # Its text is anyone's, so the file must be among the host's saved outputs.
                    named = _SAVED_TO.search(message.text, 0, 2000)
                    message = with_saved_output(message, named and _in_any_project(path, named[1]))
                elif message.kind == "owner":
                    message = structs.replace(message, is_kept=is_kept)
                yield file.with_whole_text(message, line)


def _in_any_project(transcript: str, name: str) -> str:
    """Return the file of that name beside a transcript. `EnterWorktree` moves both to another project's folder."""
    beside = os.path.join(os.path.dirname(transcript), name)
    if os.path.exists(beside):
        return beside
    projects = Path(transcript).parent.parent
    return str(next(projects.glob(f"*/{glob.escape(name)}"), beside)) if projects.name == "projects" else beside
