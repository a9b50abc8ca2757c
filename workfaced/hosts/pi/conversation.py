"""pi's conversation reader. Its transcript is a tree, whose last row is on the live branch."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from workfaced.conversation.message import Message, Reading
from workfaced.gather.gatherer import Gatherer
from workfaced.hosts.extension.typed_words import typed_part
from workfaced.hosts.transcripts.budget import Budget
from workfaced.hosts.transcripts.calls import call, text_of, with_saved_output
from workfaced.hosts.transcripts.lines import LineFile, row_of
from workfaced.hosts.transcripts.link_decoder import LinkDecoder, ResultMarks
from workfaced.hosts.transcripts.tree import START, Cut, Link, Tree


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


class _Row(Struct, rename="camel"):
    type: str = ""
    message: _Body | None = None
    summary: str = ""
    first_kept_entry_id: str = ""
    custom_type: str = ""
    content: Any = ""


_NO_ROW = _Row()
_LINKS = LinkDecoder(_Links, ResultMarks(opening=b'"role":"toolResult"', depth=2, closing=b',"isError":'))


def read(gatherer: Gatherer, reading: Reading) -> Iterator[Message]:
    is_kept = not reading.is_compacting
    first_kept = None
    with LineFile(reading.transcript, Budget(gatherer.services.timeouts, reading.seconds)) as file:
        for found in Tree(file, _read_link).branch():
            if isinstance(found, Cut):
                yield Message("cut", "", found.time)
                continue
            link, line = found
            is_wanted = line.is_wanted_by(reading) or b'"fullOutputPath"' in line.data
            row = (row_of(line.data, _Row) if is_wanted else None) or _NO_ROW
            if row.type == "compaction":
                first_kept = first_kept or row.first_kept_entry_id or link.id
            for message in _messages(gatherer, row, link, is_kept):
                yield file.with_whole_text(message, line)
            is_kept &= link.id != first_kept


def _messages(gatherer: Gatherer, row: _Row, link: Link, is_kept: bool) -> Iterator[Message]:
    if row.type == "compaction":
        yield Message("summary", row.summary, link.time, link.id)
    elif row.type == "custom_message" and row.custom_type == "workface":
        yield Message("ours", text_of(row.content), link.time, link.id)
    elif row.message and row.message.role == "user":
        yield from _owners(gatherer, row.message, link, is_kept)
    elif row.message:
        yield from _others(row.message, link)


def _read_link(line: bytes) -> Link | None:
    row = _LINKS.decode(line)
    if not row.id or row.type == "session":
        return None
    return Link(row.id, row.parent_id or START, row.timestamp.timestamp() if row.timestamp else 0, marks_a_cut=True)


def _owners(gatherer: Gatherer, body: _Body, link: Link, is_kept: bool) -> Iterator[Message]:
    text = typed_part(gatherer, text_of(body.content), body.timestamp)
    if text.startswith("<skill "):  # a skill's text stands before the words that invoked it
        text = text.partition("</skill>")[2]
    if text.strip():
        yield Message("owner", text, link.time, link.id, is_kept)


def _others(body: _Body, link: Link) -> Iterator[Message]:
    text = text_of(body.content)
    if body.role == "toolResult":
        result = Message("result", text, link.time, link.id, call_id=body.tool_call_id, has_failed=body.is_error)
        yield with_saved_output(result, body.details.get("fullOutputPath") if isinstance(body.details, dict) else None)
    if body.role != "assistant":
        return
    for block in reversed(body.content) if isinstance(body.content, list) else ():
        if isinstance(block, dict) and block.get("type") == "toolCall":
            yield call(str(block.get("name")), block.get("arguments"), str(block.get("id")), link.time, link.id)
    if text:
        yield Message("agent", text, link.time, link.id)
