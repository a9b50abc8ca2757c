"""What is particular to OpenCode: its thresholds, and its tool's fillers."""

from collections.abc import Iterator
from typing import Any

from msgspec import structs

from workfaced.conversation.message import Message, Reading
from workfaced.conversation.past import PastSession, Within
from workfaced.errors import Refusal
from workfaced.gather.gatherer import Gatherer, Request
from workfaced.gather.looking import if_it_answers
from workfaced.hosts.extension.routes import ExtensionRoutes
from workfaced.hosts.opencode import conversation, database, settings
from workfaced.pipeline import Pipeline
from workfaced.processes import command_line
from workfaced.protocol import is_id
from workfaced.session.caller import Abilities, Caller
from workfaced.view.clipping import clip

REMOVAL = "(remove)"
_MOST_OUTPUT_TOKENS = 32_000
_MOST_RESERVED_TOKENS = 20_000
_WITHOUT_A_UI = {"run", "serve", "web", "acp", "github"}
_TOAST_LINES = 8
_TOAST_CHARACTERS = 500

# Version 2 keeps this share of the window free, and at least this many tokens of one that is twice as large.
_BUFFER_SHARE = 0.15
_LEAST_BUFFER_TOKENS = 16_000

_VERSION_1 = Abilities(name="opencode", route="opencode", tool="workface", pins_handover=True)
_VERSION_2 = structs.replace(_VERSION_1, route="opencode2", writes_briefs=True)


class OpenCodeRoutes(ExtensionRoutes):
    ABILITIES = _VERSION_1

    def abilities_in(self, version: int) -> Abilities:
        return _VERSION_2 if version == 2 else _VERSION_1

    def threshold(self, limits: dict[str, Any], pipeline: Pipeline, caller: Caller) -> int:
        if caller.host.route == _VERSION_2.route:
            return _threshold_2(limits, settings.reserved_tokens(pipeline.request, _project(pipeline, caller)))
        output = min(int(limits.get("output") or _MOST_OUTPUT_TOKENS), _MOST_OUTPUT_TOKENS)
        if limits.get("input"):
            return int(limits["input"]) - int(limits.get("reserved") or min(output, _MOST_RESERVED_TOKENS))
        return int(limits.get("context") or 0) - output

    def arguments_of_template(self, pipeline: Pipeline, caller: Caller, text: str) -> str | None:
        return settings.arguments_in(pipeline.request, _project(pipeline, caller), text)

    def unnamed_parent(self, pipeline: Pipeline, caller: Caller) -> str | None:
        relatives = conversation.relatives(caller.transcript, pipeline.services.timeouts)
        tranches = {pipeline.gatherer(structs.replace(caller, session=it)).attached_quietly() for it in relatives}
        # Its parent is among them, and it matters which only if they are not all on the same tranche.
        return relatives[0] if len(tranches) == 1 else None

    def fit_reply(self, reply: str, caller: Caller) -> str:
        """Version 1 has only a toast, which does not scroll and is gone in seconds."""
        start = clip("\n".join(reply.split("\n")[:_TOAST_LINES]), _TOAST_CHARACTERS)
        if caller.host.route == _VERSION_2.route or start == reply:
            return reply
        return f"{start}\n… The rest does not fit here. Run `workface panel`, or the same command, in a terminal."

    def is_shared_server(self, pid: int) -> bool:
        words = command_line(pid)
        # With `--standalone`, version 2 starts a server of its own, which it talks to over stdio.
        return "serve" in words and "--stdio" not in words

    def normalize_arguments(self, arguments: dict[str, Any], caller: Caller) -> dict[str, Any]:
        """Drop the fillers. Version 1 makes every argument required, so an empty one or a 0 means nothing."""
        if caller.host.route == _VERSION_2.route:
            return arguments
        given = {name: value for name, value in arguments.items() if value and str(value).strip()}
        if given.get("action") == "set" and "text" not in given:
            raise Refusal(f"Nothing was written: `set` needs its text. To remove a section, give the text {REMOVAL}")
        return given | {"text": ""} if str(given.get("text")).strip() == REMOVAL else given

    def find_transcript(self, request: Request, session: str) -> str:
        return f"{_data_folder(request)}/opencode.db#{session}" if session.startswith("ses_") else ""

    def past_sessions(self, gatherer: Gatherer, within: Within) -> Iterator[PastSession]:
        for session, path, cwd, time in database.main_sessions(_data_folder(gatherer.request), within.since):
            if is_id(session) and within.holds(cwd):
                yield PastSession(
                    session=session, host=_VERSION_1.name, transcript=f"{path}#{session}", cwd=cwd, time=time
                )

    def is_attended(self, caller: Caller, has_screen: bool) -> bool:
        """Only version 1 runs us in the process of its terminal UI. A server does not say who its client is."""
        words = command_line(caller.pid)
        return caller.host.route == _VERSION_1.route and bool(words) and _WITHOUT_A_UI.isdisjoint(words)

    def conversation(self, gatherer: Gatherer, reading: Reading) -> Iterator[Message]:
        return conversation.read(gatherer, reading)


def _data_folder(request: Request) -> str:
    return (request.env.get("XDG_DATA_HOME") or f"{request.home}/.local/share") + "/opencode"


def _project(pipeline: Pipeline, caller: Caller) -> str | None:
    return if_it_answers(pipeline.gatherer(caller), caller.cwd)


def _threshold_2(limits: dict[str, Any], reserved: int | None) -> int:
    window = min((int(limits[key]) for key in ("input", "context") if limits.get(key)), default=0)
    least = _LEAST_BUFFER_TOKENS if window >= 2 * _LEAST_BUFFER_TOKENS else 0
    return window - (max(int(window * _BUFFER_SHARE), least) if reserved is None else reserved)
