"""Renders the plugin in hooks/ for this machine: absolute paths, one route's hooks, and a row for each setting."""

import json
import os
import shlex
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

import workface_client
from workface_client.places import Places
from workfaced import files
from workfaced.hosts import slash, tool
from workfaced.hosts.adapter import client_command, gone_message, hook_script, say_at_session_start
from workfaced.hosts.claude_code.config import BACKUP_FLAG, MARKETPLACE, PLUGIN, PLUGIN_ID, config_dir
from workfaced.hosts.claude_code.parts import PARTS
from workfaced.notes.document import digest_of
from workfaced.notes.mark import LABEL
from workfaced.settings import Settings

Route = Literal["mod", "hooks"]

_RECORD = "installed.json"
_HOOK_TIMEOUT_SECONDS = 30
_GONE = gone_message(f"run: claude plugin uninstall {PLUGIN_ID}")
# These go through a launcher. After a manual /compact the host shows a hook's whole command, to the model too; and
# at a session's start something must be there to say that the package is gone. The rest are spared its shell.
_LAUNCHED_EVENTS = ("PreCompact", "PostCompact", "SessionStart")
_HOOKS = "hooks/hooks.json"
# With every event through the launcher. That puts it in place once the package is gone, so that no hook fails.
_HOOKS_IF_GONE = "hooks/if-gone.json"
_LAUNCHER = "hooks/run"
# The backup hooks start no interpreter for an event that the mod has in hand. For a part, whose payload is one short
# line, they do not even start `cat`.
_STAND_DOWN = """if [ "$1" ]; then IFS= read -r input; else input=$(command -p cat); fi
case $input in *'"workface_mod":true'*) exit 0;; esac
{ printf '%s\\n' "$input"; command -p cat; } | """


class Installed(Struct, frozen=True):
    """What `install` has set up in a profile, so that `uninstall` removes exactly that."""

    route: Route = "mod"
    status_line: str = ""
    profile: str = ""
    # Why the route is what it is.
    is_for_old_host: bool = False
    is_guarded: bool = False


class Plugin:
    """A profile's rendered plugin. Each profile has its own, since each may have its own route."""

    def __init__(self, places: Places, profile: str, folder: Path) -> None:
        self.places = places
        self.profile = profile
        self.folder = folder

    @classmethod
    def of(cls, places: Places, profile: str, home: str) -> "Plugin":
        default = config_dir({}, home)
        if profile == default or os.path.realpath(profile) == os.path.realpath(default):
            return cls(places, profile, Path(places.local, "plugin"))
        suffix = digest_of(os.fsencode(os.path.realpath(profile)))[:8]
        return cls(places, profile, Path(places.local, f"plugin-{suffix}"))

    @classmethod
    def all(cls, places: Places) -> list["Plugin"]:
        plugins = []
        for folder in sorted(Path(places.local).glob("plugin*")):
            installed = _read_record(folder / _RECORD)
            if installed:
                plugins.append(cls(places, installed.profile or config_dir({}, places.home()), folder))
        return plugins

    def installed(self) -> Installed | None:
        return _read_record(self.folder / _RECORD)

    def render(self, installed: Installed) -> bool:
        """Write the plugin's files, and return whether any changed."""
        changes = self.changes(installed)
        if any(path.suffix == ".js" for path in changes):
            self._remove_unused_modules()
        for path, data in changes.items():
            if data:
                path.parent.mkdir(parents=True, exist_ok=True)
                files.write_atomically(path, data, 0o755 if data.startswith(b"#!") else None)
            else:
                path.unlink()
        return bool(changes)

    def changes(self, installed: Installed) -> dict[Path, bytes]:
        """Return the files that differ from what they should be. One that should not be there is given as empty."""
        stale = dict.fromkeys(self.folder.glob("commands/*.md"), b"")
        contents = {_RECORD: msgspec.json.encode(installed), **_contents(self, installed.route)}
        wanted = stale | {self.folder / name: data for name, data in contents.items()}
        return {path: data for path, data in wanted.items() if files.read_or_empty(path) != data}

    def _remove_unused_modules(self) -> None:
        """Keep only those that hooks.json names now. A session that is just starting may be loading them."""
        in_use = files.read_or_empty(self.folder / _HOOKS).decode(errors="replace")
        for path in self.folder.glob("hooks/**/*.js"):
            entry = path.with_name("register.js").relative_to(self.folder / "hooks")
            if f'"./{entry}"' not in in_use:
                path.unlink()
        for folder in self.folder.glob("hooks/mod-*"):
            with suppress(OSError):
                folder.rmdir()


def _read_record(path: Path) -> Installed | None:
    with suppress(msgspec.DecodeError, OSError):
        return msgspec.json.decode(files.read_or_empty(path), type=Installed)
    return None


def _contents(plugin: Plugin, route: Route) -> dict[str, bytes]:
    """Return the plugin's files, by their paths in its folder."""
    source = files.template("hooks") / "claude_code"
    manifest = json.loads((source / "plugin.json").read_bytes())
    events = json.loads((source / "routes.json").read_bytes())[route]

    def hooks_with(launched: Collection[str]) -> dict[str, Any]:
        return {"hooks": {event: [_hook_group(plugin, event in launched, **how)] for event, how in events.items()}}

    hooks = hooks_with(_LAUNCHED_EVENTS if route == "hooks" else events)
    marketplace = {
        "name": MARKETPLACE,
        "owner": manifest["author"],
        "description": manifest["description"],
        "plugins": [{"name": PLUGIN, "source": "./", "description": manifest["description"]}],
    }
    contents = {
        ".claude-plugin/plugin.json": _json(manifest | {"version": workface_client.__version__, "userConfig": _rows()}),
        ".claude-plugin/marketplace.json": _json(marketplace),
        _LAUNCHER: _launcher(plugin, route),
    }
    if route == "hooks":
        contents |= {f"commands/{path.name}": path.read_bytes() for path in source.glob("commands/*.md")}
    else:
        scripts = (*source.glob("mod/*.js"), source.parent / "bridge.js")
        modules = {path.name: path.read_bytes().replace(b"'../../", b"'./") for path in sorted(scripts)}
        modules["installed.js"] = b"export default " + _json(_for_the_mod(plugin))
        # Each build's have a folder of their own, and hooks.json is written last, so no session loads a mixture.
        folder = f"mod-{digest_of(b''.join(modules.values()))[:8]}"
        contents |= {f"hooks/{folder}/{name}": data for name, data in modules.items()}
        hooks["modules"] = [f"./{folder}/register.js"]
    return contents | {_HOOKS: _json(hooks), _HOOKS_IF_GONE: _json(hooks_with(events))}


def _launcher(plugin: Plugin, route: Route) -> bytes:
    fall_silent = shlex.join(["ln", "-f", str(plugin.folder / _HOOKS_IF_GONE), str(plugin.folder / _HOOKS)])
    if_gone = f'[ "$1" = --part=1 ] || exit 0\ncommand -p {fall_silent} 2>/dev/null\n{say_at_session_start(_GONE)}'
    if route == "hooks":
        return hook_script(client_command(plugin.places, "hook"), if_gone)
    return hook_script(client_command(plugin.places, "hook", BACKUP_FLAG), if_gone, first=_STAND_DOWN)


def _for_the_mod(plugin: Plugin) -> dict[str, Any]:
    """Return what the mod sets up as it starts. It is rendered in, so that none of it waits for the bridge."""
    return {
        "bridge": client_command(plugin.places, "bridge", str(plugin.folder)),
        "command": {
            "name": PLUGIN,
            "description": slash.DESCRIPTION,
            "argumentHint": slash.ARGUMENT_HINT,
            "immediate": True,
        },
        "package": files.sign_of_package(),
        "tool": tool.specification() | {"isDeferred": False},
        "fold": {"prefix": LABEL, "text": "workface: context for the agent (ctrl+o shows it)"},
    }


def _hook_group(plugin: Plugin, is_launched: bool, in_parts: bool = False, **how: Any) -> dict[str, Any]:
    """Return an event's entry in hooks.json: one hook, or one for each part."""
    hooks: list[dict[str, Any]] = []
    argument_lists = [[f"--part={number + 1}"] for number in range(PARTS)] if in_parts else [[]]
    for arguments in argument_lists:
        command = [str(plugin.folder / _LAUNCHER), *arguments]
        if not is_launched:
            command = client_command(plugin.places, "hook", *arguments)
        timeout = how.get("timeout", _HOOK_TIMEOUT_SECONDS)
        hooks.append({"type": "command", "command": command[0], "args": command[1:], "timeout": timeout})
    return {"matcher": how["matcher"], "hooks": hooks} if "matcher" in how else {"hooks": hooks}


def _rows() -> dict[str, Any]:
    """Return the settings as /config rows."""
    rows = {}
    for name, schema in msgspec.json.schema(Settings)["$defs"]["Settings"]["properties"].items():
        kind = {"integer": "number", "number": "number", "boolean": "boolean"}.get(schema.get("type"), "string")
        # No `options`: a host before 2.1.271 would refuse the whole plugin, its backup hooks included.
        choices = f": {', '.join(schema['enum'])}" if "enum" in schema else ""
        limits = {name[:3]: schema[name] for name in ("minimum", "maximum") if name in schema}
        words = {"title": schema["title"], "description": schema["description"] + choices}
        rows[name] = {"type": kind, **words, "default": schema["default"], **limits}
        if schema["default"] is None:  # a switch that also has a meaning while it is unset
            rows[name] = {"type": "boolean", **words}
    return rows


def _json(value: object) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"
