"""pi's conversation reader. Its transcript is a tree, whose last row is on the live branch."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct, structs

from workfaced.conversation.message import Ending, Message, Reading
from workfaced.gather.gatherer import Gatherer
from workfaced.hosts.extension.typed_words import typed_part
from workfaced.hosts.transcripts.budget import Budget
from workfaced.hosts.transcripts.calls import call, ending_of, owners_command, text_of, with_saved_output
from workfaced.hosts.transcripts.lines import LineFile, row_of
from workfaced.hosts.transcripts.link_decoder import LinkDecoder, ResultMarks
from workfaced.hosts.transcripts.tree import START, Cut, Link, Tree

# A row with this has only a part of a tool's output.
NAMES_A_FILE = b'"fullOutputPath"'


class _Links(Struct, rename="camel", gc=False):
    type: str = ""
    id: str = ""
    parent_id: str | None = None
    timestamp: datetime | None = None


class _Body(Struct, rename="camel"):
    role: str = ""
    content: Any = ""
    timestamp: float = 0
    tool_call_id: str = ""
    is_error: bool = False
    details: Any = None
    tool_name: str = ""
    # These are for the owner's own shell command.
    command: str = ""
    output: str = ""
    exit_code: int | None = None
    full_output_path: str | None = None
    exclude_from_context: bool | None = None


class _Row(Struct, rename="camel"):
    type: str = ""
    message: _Body | None = None
    summary: str = ""
    first_kept_entry_id: str = ""
    custom_type: str = ""
    content: Any = ""


_RAN = re.compile(r"Command (exited with code|timed out|aborted)")
_NO_ROW = _Row()
_LINKS = LinkDecoder(_Links, ResultMarks(opening=b'"role":"toolResult"', depth=2, closing=b',"isError":'))


def read(gatherer: Gatherer, reading: Reading) -> Iterator[Message]:
    is_kept = not reading.is_compacting
    first_kept = None
    budget = Budget(gatherer.services.timeouts, reading.seconds)
    with LineFile(reading.transcript, budget, only_start=reading.only_start) as file:
        for found in Tree(file, _read_link).branch():
            if isinstance(found, Cut):
                yield Message("cut", "", found.time)
                continue
            link, line = found
            is_wanted = line.is_wanted_by(reading) or NAMES_A_FILE in line.data
            row = (row_of(line.data, _Row) if is_wanted else None) or _NO_ROW
            if row.type == "compaction":
                first_kept = first_kept or row.first_kept_entry_id or link.id
            for message in _messages(gatherer, row, link):
                yield file.with_whole_text(structs.replace(message, is_kept=is_kept), line)
            is_kept &= link.id != first_kept


def _messages(gatherer: Gatherer, row: _Row, link: Link) -> Iterator[Message]:
    if row.type == "compaction":
        yield Message("summary", row.summary, link.time, link.id)
    elif row.type == "custom_message" and row.custom_type == "workface":
        yield Message("ours", text_of(row.content), link.time, link.id)
    elif row.type in ("custom_message", "branch_summary"):
        yield Message("shown", row.summary or text_of(row.content), link.time, link.id)
    elif row.message and row.message.role == "user":
        yield from _owners(gatherer, row.message, link)
    elif row.message:
        yield from _others(row.message, link)


def _read_link(line: bytes) -> Link | None:
    row = _LINKS.decode(line)
    if not row.id or row.type == "session":
        return None
    return Link(row.id, row.parent_id or START, row.timestamp.timestamp() if row.timestamp else 0, marks_a_cut=True)


def _owners(gatherer: Gatherer, body: _Body, link: Link) -> Iterator[Message]:
    whole = text_of(body.content)
    text = typed_part(gatherer, whole, body.timestamp)
    if text.startswith("<skill "):  # a skill's text stands before the words that invoked it
        text = text.partition("</skill>")[2]
    if text.strip():
        yield Message("owner", text, link.time, link.id)
    if text != whole:
        yield Message("shown", whole, link.time, link.id)


def _others(body: _Body, link: Link) -> Iterator[Message]:
    text = text_of(body.content)
    if body.role == "toolResult":
        result = Message("result", text, link.time, link.id, call_id=body.tool_call_id, ending=_ending(body, text))
        yield with_saved_output(result, body.details.get("fullOutputPath") if isinstance(body.details, dict) else None)
    if body.role == "bashExecution" and not body.exclude_from_context:
        result = Message("result", body.output, link.time, link.id, call_id=link.id, ending=ending_of(body.exit_code))
        yield with_saved_output(result, body.full_output_path)
        yield owners_command(body.command, link.id, link.time, link.id)
    if body.role != "assistant":
        return
    for block in reversed(body.content) if isinstance(body.content, list) else ():
        if isinstance(block, dict) and block.get("type") == "toolCall":
            yield call(str(block.get("name")), block.get("arguments"), str(block.get("id")), link.time, link.id)
    if text:
        yield Message("agent", text, link.time, link.id)


def _ending(result: _Body, text: str) -> Ending:
    if not result.is_error:
        return "ok"
    ran = _RAN.search(text[-200:])
    # pi itself never asks. An extension that does gives its own reason in place of the output.
    if result.tool_name == "bash" and not ran:
        return "cancelled" if text.startswith(("Validation failed", "Skipped", "Operation aborted")) else "refused"
    return "unknown" if ran and ran[1] == "aborted" else "failed"
