"""The JSON that Claude Code gives a command hook. Fields that are not named here are skipped unread."""

import re
from typing import Any

from msgspec import Raw, Struct

from workfaced.handover.brief import Brief
from workfaced.protocol import Id

EDITING_TOOLS = ("Edit", "Write", "MultiEdit")
_FAILURE = re.compile(rb'"(?!(The file|File created|Applied) )')


class _ContextWindow(Struct):
    context_window_size: int | None = None


class _Target(Struct):
    file_path: Any = None


class _ToolCall(Struct):
    tool_name: str = ""
    tool_input: _Target | str | None = None
    tool_response: Raw = Raw()

    @property
    def has_edited(self) -> bool:
        return self.tool_name in EDITING_TOOLS and not _FAILURE.match(self.tool_response)


class Payload(Struct):
    session_id: Id
    hook_event_name: str = ""
    cwd: str | None = None
    agent_id: str | None = None
    transcript_path: str = ""
    source: str = ""
    prompt: str = ""
    trigger: str = ""
    custom_instructions: str | None = None
    compact_summary: str = ""
    command_name: str = ""
    command_args: str = ""
    model: str | dict[str, Any] | None = None
    context_window: _ContextWindow | None = None
    tool_calls: list[_ToolCall] = []
    # The mod adds these: that it has the event in hand; or else that it runs, and the brief that it cannot deliver.
    workface_mod: bool = False
    workface_mod_runs: bool = False
    workface_brief: Brief | None = None

    @property
    def edited_paths(self) -> tuple[str, ...]:
        inputs = (call.tool_input for call in self.tool_calls if call.has_edited)
        return tuple(str(given.file_path) for given in inputs if isinstance(given, _Target))
