"""Adds our hooks and our MCP server to Codex's files, and takes them out."""

import json
import os
import shlex
import shutil
import subprocess
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from workface_client.places import Places
from workfaced import files
from workfaced.errors import CheckFailed, Refusal
from workfaced.hosts import their_files
from workfaced.hosts.adapter import (
    Profiles,
    client_command,
    gone_message,
    hook_script,
    run_adapter,
    say_at_session_start,
)
from workfaced.hosts.base import Setup
from workfaced.pipeline import Pipeline

_EVENTS = {
    "SessionStart": 30,
    "UserPromptSubmit": 30,
    "PostToolUse": 30,
    "PostCompact": 30,
    "SubagentStart": 30,
    "SessionEnd": 3,
}
_SERVER = "workface"
_REINSTALL = "Run `workface install codex`."
_APPROVE = "Start `codex`, and approve them when it says that hooks need review."


class CodexSetup(Setup):
    """Codex's entries name two scripts of ours and never change, since a changed hook loses its approval."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._scripts = Path(places.local, "codex")
        self._folder = Path(os.environ.get("CODEX_HOME") or f"{places.home()}/.codex").absolute()
        self._hooks_path = self._folder / "hooks.json"
        self._config_path = self._folder / "config.toml"
        self._profiles = Profiles(self._scripts / "homes")
        self._command = f"exec {shlex.quote(str(self._scripts / 'hook'))}"

    def is_found(self) -> bool:
        return shutil.which("codex") is not None

    def is_installed(self) -> bool:
        return self._scripts.is_dir()

    def require_installable(self) -> None:
        server = self._server()
        if server and not str(server.get("command", "")).endswith("/codex/mcp"):
            raise Refusal(f"{self._config_path} has another MCP server named {_SERVER}, so nothing was changed.")
        self._changes(self._with_our_hooks(), self._wanted_server())

    def install(self, flags: Collection[str]) -> Iterator[str]:
        for folder in (self._scripts, self._folder):
            folder.mkdir(parents=True, exist_ok=True)
        self.refresh()
        self._profiles.add(self._folder)
        if not self._save(self._with_our_hooks(), self._wanted_server()):
            yield "Codex is up to date."
            return
        yield f"Added hooks and the tool to Codex in {self._folder}."
        yield f"Codex runs no hook until you approve it. {_APPROVE} Then type `workface start`."
        yield "The tool will not prompt: it writes only to the notes, and each of its writes can be undone."

    def uninstall(self) -> Iterator[str]:
        server = self._server()
        is_our_server = server is not None and server.get("command") == str(self._scripts / "mcp")
        hooks = self._without_our_hooks()
        have_moved = self._their_positions(hooks) != self._their_positions(self._hooks())
        if self._save(hooks, None if is_our_server else server):
            yield f"Removed our hooks and tool from Codex in {self._folder}."
        if have_moved:
            yield "Some of your hooks followed ours in one group and have moved up, so Codex will ask about them again."
        if not self._profiles.remove(self._folder):
            shutil.rmtree(self._scripts, ignore_errors=True)

    def refresh(self) -> None:
        for name, script in self._script_texts().items() if self.is_installed() else ():
            if files.read_or_empty(self._scripts / name) != script:
                files.write_atomically(self._scripts / name, script, 0o755)

    def compact(self, session: str) -> str:
        payload = {"session_id": session, "hook_event_name": "SessionStart", "source": "compact"}
        return run_adapter(["/bin/sh", "-c", self._command], json.dumps(payload))

    def checks(self, pipeline: Pipeline) -> dict[str, Callable[[], str]]:
        return {"codex hooks": self._check_hooks, "codex tool": self._check_tool}

    def _check_hooks(self) -> str:
        if not self.is_found():
            raise CheckFailed("`codex` is not on PATH", "Add its folder to PATH, or run `workface uninstall codex`.")
        self._hooks()
        ours = [hook for hook in _hooks_as_codex_sees_them() if self._is_ours(hook)]
        if len(ours) < len(_EVENTS):
            fix = f"{_REINSTALL} If that does not help, see whether `features.hooks` or a policy turns hooks off."
            raise CheckFailed(f"Codex loads {len(ours)} of our {len(_EVENTS)} hooks from {self._hooks_path}", fix)
        waiting = [hook for hook in ours if hook.get("trustStatus") not in ("trusted", "managed")]
        if waiting:
            raise CheckFailed(f"{len(waiting)} of ours are not yet approved, so Codex skips them", _APPROVE)
        if not all(hook.get("enabled") for hook in ours):
            raise CheckFailed("some of ours are turned off", "Turn them on with /hooks in Codex.")
        return f"all {len(ours)} are approved"

    def _check_tool(self) -> str:
        server = self._server() or {}
        if server.get("command") != str(self._scripts / "mcp") or server.get("enabled") is False:
            raise CheckFailed(
                f"{self._config_path} does not start our MCP server", f"Remove `enabled = false`, if any. {_REINSTALL}"
            )
        said = run_adapter([server["command"]], '{"id": 1, "method": "tools/list"}')
        if "inputSchema" not in said:
            raise CheckFailed(f"our MCP server does not answer. {said[:200]}", _REINSTALL)
        return "the MCP server answers"

    def _script_texts(self) -> dict[str, bytes]:
        gone = say_at_session_start(
            gone_message(f"remove its entries from Codex's {self._hooks_path.name} and config.toml.")
        )
        return {
            "hook": hook_script(client_command(self._places, "hook", "--op", "codex"), gone),
            "mcp": hook_script(client_command(self._places, "mcp", "codex-mcp"), ""),
        }

    def _is_ours(self, hook: dict[str, Any]) -> bool:
        return hook.get("command") == self._command

    def _hooks(self) -> dict[str, Any]:
        hooks = their_files.read_json(self._hooks_path)
        try:
            self._their_positions(hooks)
        except (AttributeError, TypeError) as error:
            raise their_files.unparsable(self._hooks_path, error) from None
        return hooks

    def _their_positions(self, hooks: dict[str, Any]) -> list[tuple[str, int, int]]:
        """Return where other people's hooks stand. Codex knows an approved hook by its event, group and index."""
        return [
            (event, group_index, index)
            for event, groups in hooks.get("hooks", {}).items()
            for group_index, group in enumerate(groups)
            for index, hook in enumerate(group.get("hooks", ()))
            if not self._is_ours(hook)
        ]

    def _has_ours(self, group: dict[str, Any]) -> bool:
        return any(self._is_ours(hook) for hook in group.get("hooks", ()))

    def _with_our_hooks(self) -> dict[str, Any]:
        hooks = self._hooks()
        for event, timeout in _EVENTS.items():
            groups = hooks.setdefault("hooks", {}).setdefault(event, [])
            if any(map(self._has_ours, groups)):
                continue
            hook = {"type": "command", "command": self._command, "timeout": timeout}
            if event not in ("PostCompact", "SessionEnd"):
                hook["additionalContextLimit"] = 0
            groups.append({"hooks": [hook]})
        return hooks

    def _without_our_hooks(self) -> dict[str, Any]:
        hooks = self._hooks()
        for event, groups in list(hooks.get("hooks", {}).items()):
            ours = list(filter(self._has_ours, groups))
            for group in ours:
                group["hooks"] = [hook for hook in group["hooks"] if not self._is_ours(hook)]
            # An emptied group stays if others follow it, so that they keep their positions.
            while groups and groups[-1] in ours and not groups[-1]["hooks"]:
                groups.pop()
            if ours and not groups:
                del hooks["hooks"][event]
        return hooks

    def _server(self) -> dict[str, Any] | None:
        """Return the MCP server that has our name, whether or not it is ours."""
        servers = their_files.read_toml(self._config_path).get("mcp_servers", {})
        if not isinstance(servers, dict) or not isinstance(servers.get(_SERVER, {}), dict):
            raise their_files.unparsable(self._config_path, "`mcp_servers` is not a table of tables")
        return servers.get(_SERVER)

    def _wanted_server(self) -> dict[str, Any]:
        command = {"command": str(self._scripts / "mcp")}
        # Deferred, the tool's description would not reach the model.
        defaults = {**command, "omit_tools_from": ["deferred"], "env_vars": ["TZ", "CODEX_HOME"]}
        return defaults | (self._server() or {}) | command

    def _changes(self, hooks: dict[str, Any], server: dict[str, Any] | None) -> dict[Path, bytes]:
        """Return the new contents of each file that differs. Raises Refusal if one cannot be edited safely."""
        changes = {}
        if hooks != self._hooks():
            changes[self._hooks_path] = their_files.edited_json(self._hooks_path, hooks)
        if server != self._server():
            changes[self._config_path] = their_files.edited_toml(self._config_path, "mcp_servers", _SERVER, server)
        return changes

    def _save(self, hooks: dict[str, Any], server: dict[str, Any] | None) -> bool:
        """Write both files, and return whether either changed."""
        changes = self._changes(hooks, server)
        for path, data in changes.items():
            files.write_atomically(path, data)
        return bool(changes)


def _hooks_as_codex_sees_them() -> list[dict[str, Any]]:
    client = {"clientInfo": {"name": "workface", "version": "0"}, "capabilities": {"experimentalApi": True}}
    requests = (
        {"id": 1, "method": "initialize", "params": client},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [os.getcwd()]}},
    )
    pipe = subprocess.PIPE
    with subprocess.Popen(["codex", "app-server"], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server:
        assert server.stdin and server.stdout
        deadline = threading.Timer(30, server.kill)
        deadline.start()
        try:
            with suppress(ValueError, LookupError, TypeError, BrokenPipeError):
                os.write(server.stdin.fileno(), "".join(f"{json.dumps(request)}\n" for request in requests).encode())
                replies = (reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)
                return list(next(replies, dict[str, Any]())["result"]["data"][0]["hooks"])
        finally:
            deadline.cancel()
            server.terminate()
    raise CheckFailed("`codex app-server` did not list its hooks", "Update Codex, or see whether `codex` starts.")
