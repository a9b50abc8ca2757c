"""What one row of a transcript says, and who says it."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct

from workfaced.conversation.message import Ending, Message
from workfaced.hosts.transcripts.calls import answers, call, owners_command, text_of
from workfaced.hosts.transcripts.lines import row_of
from workfaced.hosts.transcripts.tree import Link
from workfaced.notes.mark import LABEL

_PASTED = re.compile(r"\s*<pasted_content( id=\"\w+\")?>.*?(?:</pasted_content(?(1)\1)>|\Z)\s*", re.DOTALL)
# Older hosts give no origin, and then only its first words tell a row that nobody typed.
_NOT_TYPED = re.compile(
    r"\s*(<(command-|local-command-|bash-|task-|teammate-|system-|ide_)|\[Request interrupted|\[workface:"
    r"|This session is being continued|Stop hook feedback|Caveat: The messages)"
)
_COMMAND = re.compile(r"<command-name>(/[^<]+)</command-name>\s*<command-args>(.+)</command-args>", re.DOTALL)
_REASON = "To tell you how to proceed, the user said:\n"
_LONGEST_ANSWERS = 1 << 16
# Another program's instructions, which it has put before what the owner typed.
_PREAMBLE = re.compile(r"\A\s*<(system_instruction|system-reminder)>.*?</\1>\s*", re.DOTALL)
_REFUSED = re.compile(
    r"The user doesn't want to|Permission (for this|to use) .{0,2000}denied|.{0,40}requested permissions to"
    r"|.{0,300}requires? approval|PreToolUse:\S+ hook",
    re.DOTALL,
)
_JOB_STARTED = re.compile(r"Command .{0,200}?background.{0,40}?\bID: ([\w-]+)")
_JOB_NEWS = re.compile(
    r"\s*<(?:task-notification|retrieval_status)>.*?<task[-_]id>([\w-]+)<.*?<status>(\w+)<", re.DOTALL
)
_JOB_ENDINGS: dict[str, Ending] = {"completed": "ok", "failed": "failed"}
_OWNERS_SHELL = re.compile(r"</?bash-(?:input|stdout|stderr)>")
# The model gets these too, but they are only the host's bookkeeping or, for a command of ours, for the owner alone.
_NOT_WORTH_SHOWING = (
    "<local-command-",
    "<command-",
    "[Request interrupted",
    "Caveat: The messages",
    "<system-reminder>",
)
# The attachments that carry a file or a text. The others are lists of tools and skills, and reminders.
_SHOWN_ATTACHMENTS = (
    "file",
    "already_read_file",
    "compact_file_reference",
    "edited_text_file",
    "directory",
    "nested_memory",
    "plan_file_reference",
    "selected_lines_in_ide",
    "hook_additional_context",
)


class _Origin(Struct):
    kind: str = ""


class _Block(Struct):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    is_error: bool | None = None
    content: Any = None


class _Body(Struct):
    content: str | list[_Block] = ""


class _Attachment(Struct, rename="camel"):
    type: str = ""
    prompt: str | list[_Block] = ""
    content: Any = None
    origin: _Origin | None = None
    command_mode: str = ""
    filename: str = ""
    snippet: str = ""
    plan_content: str = ""


class _Answers(Struct):
    answers: dict[str, str] = {}


class _Row(Struct, rename="camel"):
    type: str = ""
    is_meta: bool = False
    is_compact_summary: bool = False
    row_source: str = ""
    cwd: str = ""
    # "sdk" for what was typed into another program that drives the host.
    prompt_source: str = ""
    origin: _Origin | None = None
    message: _Body | None = None
    attachment: _Attachment | None = None
    tool_use_result: Raw = Raw()

    @property
    def blocks(self) -> list[_Block]:
        return _blocks(self.message.content) if self.message else []


def messages_in(link: Link, line: bytes) -> list[Message]:
    """Return a row's messages, the last first."""
    row = row_of(line, _Row)
    if not row:
        return []
    if row.type == "assistant":
        return list(_agents(row, link))[::-1]
    if row.is_compact_summary:
        return [Message("summary", "\n".join(block.text for block in row.blocks), link.time, link.id)]

    messages = [_result(block, link) for block in row.blocks if block.type == "tool_result"]
    typed = [] if row.is_meta else [text for text in _typed(row) if text.strip()]
    messages += (Message("owner", _PASTED.sub(" [pasted content left out] ", it), link.time, link.id) for it in typed)
    messages += (Message("ours", text, link.time, link.id) for text in _added_context(row) if LABEL in text)
    if not typed:
        messages += _shown(row, link)
    return messages[::-1]


def _result(block: _Block, link: Link) -> Message:
    text = text_of(block.content)
    job, ending = _about_job(text)
    if block.is_error:
        ending = _ending_of_error(text)
    elif not job:
        ending = "ok"
    return Message("result", text, link.time, link.id, call_id=block.tool_use_id, ending=ending, job=job)


def _ending_of_error(text: str) -> Ending:
    if text.startswith("Exit code"):
        return "unknown" if "[Request interrupted" in text[:200] else "failed"
    if _REFUSED.match(text):
        return "refused"
    if text.startswith("<tool_use_error>"):
        return "cancelled"
    return "unknown" if text.startswith("[Request interrupted") else "failed"


def _about_job(text: str) -> tuple[str, Ending]:
    """Return the background job that a text is about, if it is about one, and how that has ended."""
    started = _JOB_STARTED.match(text)
    news = None if started else _JOB_NEWS.match(text, 0, 2000)
    if news:
        return news[1], _JOB_ENDINGS.get(news[2], "unknown")
    return started[1] if started else "", "unknown"


def _shown(row: _Row, link: Link) -> Iterator[Message]:
    """Yield what the model was given by neither the owner's keyboard nor a tool."""
    attachment = row.attachment
    texts = [block.text for block in row.blocks] if row.type == "user" else []
    if attachment and attachment.type == "queued_command":
        texts = [block.text for block in _blocks(attachment.prompt)]
    elif attachment and attachment.type in _SHOWN_ATTACHMENTS:
        texts = [attachment.snippet or attachment.plan_content or _text_in(attachment.content) or attachment.filename]
    paths = (attachment.filename,) if attachment and attachment.filename else ()
    for text in texts:
        if text.startswith("<bash-input>"):
            yield owners_command(_OWNERS_SHELL.sub("", text), link.id, link.time, link.id)
        elif text.startswith("<bash-std"):
            yield Message("result", _OWNERS_SHELL.sub("", text), link.time, link.id, call_id=link.parent)
        elif text and LABEL not in text and not text.lstrip().startswith(_NOT_WORTH_SHOWING):
            job, ending = _about_job(text)
            yield Message(
                "shown", text, link.time, link.id, paths=paths, job=job, ending=ending, is_job_notice=bool(job)
            )


def _text_in(content: Any) -> str:
    if isinstance(content, dict):
        return _text_in(content.get("file") or content.get("content"))
    return "\n".join(map(_text_in, content)) if isinstance(content, list) else str(content or "")


def _agents(row: _Row, link: Link) -> Iterator[Message]:
    for block in row.blocks:
        if block.type == "text" and block.text:
            yield Message("agent", block.text, link.time, link.id)
        elif block.type == "tool_use":
            yield call(block.name, block.input, block.id, link.time, link.id, row.cwd)


def _added_context(row: _Row) -> list[str]:
    """Return the texts that a hook or a mod has given the model. The record of what a hook printed is not one."""
    attachment = row.attachment
    if not attachment:
        return [] if row.origin else [block.text for block in row.blocks]
    if attachment.type == "hook_success":
        return []
    return (
        [str(text) for text in attachment.content]
        if isinstance(attachment.content, list)
        else [str(attachment.content)]
    )


def _typed(row: _Row) -> Iterator[str]:
    queued = row.attachment
    if queued and queued.type == "queued_command":
        if queued.origin.kind == "human" if queued.origin else queued.command_mode == "prompt":
            yield _typed_text(_blocks(queued.prompt))
        return
    if row.type != "user":
        return
    # Beside a tool's result, that is what the owner added when allowing the tool.
    is_typed = row.origin.kind == "human" if row.origin else row.prompt_source == "sdk" or not row.row_source
    if is_typed:
        yield _typed_text(row.blocks)
    for block in row.blocks:
        command = _COMMAND.search(block.text) if is_typed and block.text.startswith("<command-message>") else None
        if command and not command[1].startswith("/workface"):
            yield f"{command[1]} {command[2]}"
        if block.is_error and text_of(block.content).startswith("The user doesn't want to proceed"):
            yield text_of(block.content).partition(_REASON)[2]
    has_answers = 0 < len(row.tool_use_result) < _LONGEST_ANSWERS and b'"answers"' in bytes(row.tool_use_result)
    outcome = row_of(bytes(row.tool_use_result), _Answers) if has_answers else None
    if outcome:
        yield answers(outcome.answers.items())


def _blocks(content: str | list[_Block]) -> list[_Block]:
    return [_Block("text", content)] if isinstance(content, str) else content


def _typed_text(blocks: list[_Block]) -> str:
    texts = (_PREAMBLE.sub("", block.text) for block in blocks if block.type == "text")
    return "\n".join(text for text in texts if not _NOT_TYPED.match(text))
