"""Renders the plugin in hooks/ for this machine: absolute paths, one route's hooks, and a row for each setting."""

import json
import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

import workface_client
from workface_client.places import Places
from workfaced import files
from workfaced.hosts import slash, tool
from workfaced.hosts.adapter import client_command
from workfaced.hosts.claude_code.config import MARKETPLACE, PLUGIN, PLUGIN_ID, config_dir, read_settings
from workfaced.hosts.claude_code.parts import PARTS
from workfaced.notes.document import digest_of
from workfaced.notes.mark import LABEL
from workfaced.settings import Settings

Route = Literal["mod", "hooks"]

_HOOK_TIMEOUT_SECONDS = 30
_GONE = json.dumps(
    {"systemMessage": f"workfaced is no longer installed. Install it, or: claude plugin uninstall {PLUGIN_ID}"}
)
# After a manual /compact the host shows a hook's whole command, to the model too, so these have a short launcher.
_SHOWN_EVENTS, _LAUNCHER = ("PreCompact", "PostCompact"), "hooks/run"
# The net's launcher starts no interpreter for an event that the mod has in hand, and for a part, whose payload is one
# short line, not even `cat`.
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
    """A profile's rendered plugin. Each has its own, since each may have its own route."""

    def __init__(self, places: Places, profile: str, home: str) -> None:
        self.places, self.profile = places, profile
        real = os.path.realpath(profile)
        suffix = "" if real == os.path.realpath(config_dir({}, home)) else f"-{digest_of(os.fsencode(real))[:8]}"
        self.folder = Path(places.local, f"plugin{suffix}")
        # Release 0.1.0 gave all profiles the default one's, and they keep it until `install` is run in them.
        if (
            suffix
            and not self.folder.exists()
            and read_settings(f"{profile}/settings.json").plugin_folder == str(self.shared)
        ):
            self.folder = self.shared
        self.own_folder = Path(places.local, f"plugin{suffix}")

    @property
    def shared(self) -> Path:
        return Path(self.places.local, "plugin")

    @classmethod
    def all(cls, places: Places) -> list["Plugin"]:
        plugins = []
        for folder in sorted(Path(places.local).glob("plugin*")):
            (plugin := cls(places, config_dir({}, places.home()), places.home())).folder = folder
            if installed := plugin.installed():
                plugin.profile = installed.profile or plugin.profile
                plugins.append(plugin)
        return plugins

    def installed(self) -> Installed | None:
        # Release 0.1.0 kept the record in install.json.
        for record in (self.folder / "installed.json", Path(self.places.local, "install.json")):
            with suppress(msgspec.DecodeError, OSError):
                return (
                    msgspec.json.decode(files.read_or_empty(record), type=Installed) if self.folder.exists() else None
                )
        return None

    def render(self, installed: Installed) -> bool:
        """False if it was up to date."""
        for path, data in (changes := self.changes(installed)).items():
            if data:
                path.parent.mkdir(parents=True, exist_ok=True)
                files.write_atomically(path, data, 0o755 if data.startswith(b"#!") else None)
            else:
                path.unlink()
        return bool(changes)

    def changes(self, installed: Installed) -> dict[Path, bytes]:
        """The files that differ from what they should be. One that should not be there is given as empty."""
        stale = {path: b"" for pattern in ("hooks/*.js", "commands/*.md") for path in self.folder.glob(pattern)}
        contents = {"installed.json": msgspec.json.encode(installed), **_contents(self, installed.route)}
        wanted = stale | {self.folder / name: data for name, data in contents.items()}
        return {path: data for path, data in wanted.items() if files.read_or_empty(path) != data}


def _contents(plugin: Plugin, route: Route) -> dict[str, bytes]:
    source, places = files.template("hooks") / "claude_code", plugin.places
    manifest = json.loads((source / "plugin.json").read_bytes())
    events = json.loads((source / "routes.json").read_bytes())[route]
    hooks: dict[str, Any] = {
        "hooks": {event: [_hook_group(plugin, route, event, **how)] for event, how in events.items()}
    }
    entry = {"name": PLUGIN, "source": "./", "description": manifest["description"]}
    marketplace = {
        "name": MARKETPLACE,
        "owner": manifest["author"],
        "description": manifest["description"],
        "plugins": [entry],
    }
    net = client_command(places, "hook", "--net", if_gone=_GONE) if route == "mod" else client_command(places, "hook")
    launched = f'{shlex.join(net)} "$@"'
    contents = {
        ".claude-plugin/plugin.json": _json(manifest | {"version": workface_client.__version__, "userConfig": _rows()}),
        ".claude-plugin/marketplace.json": _json(marketplace),
        _LAUNCHER: os.fsencode(f"#!/bin/sh\n{_STAND_DOWN * (route == 'mod')}exec {launched}\n"),
    }
    if route == "hooks":
        contents |= {f"commands/{path.name}": path.read_bytes() for path in source.glob("commands/*.md")}
    else:
        scripts = (*source.glob("mod/*.js"), source.parent / "bridge.js")
        contents |= {f"hooks/{path.name}": path.read_bytes().replace(b"'../../", b"'./") for path in scripts}
        hooks["modules"] = ["./register.js"]
        installed = {"bridge": client_command(places, "bridge", str(plugin.folder)), **registrations()}
        contents["hooks/installed.js"] = b"export default " + _json(installed)
    return contents | {"hooks/hooks.json": _json(hooks)}


def registrations() -> dict[str, Any]:
    """What the mod sets up as it starts. It is rendered in, so that none of it waits for the bridge."""
    command = {"name": PLUGIN, "description": slash.DESCRIPTION, "argumentHint": slash.ARGUMENT_HINT, "immediate": True}
    fold = {"prefix": LABEL, "text": "◆ workface handed over what must survive (ctrl+o shows it)"}
    return {"command": command, "tool": tool.specification() | {"isDeferred": False}, "fold": fold}


def _hook_group(plugin: Plugin, route: Route, event: str, in_parts: bool = False, **how: Any) -> dict[str, Any]:
    hooks: list[dict[str, Any]] = []
    for part in [[f"--part={number + 1}"] for number in range(PARTS)] if in_parts else [[]]:
        command = [str(plugin.folder / _LAUNCHER), *part]
        if route == "hooks" and event not in _SHOWN_EVENTS:
            command = client_command(plugin.places, "hook", *part, if_gone=_GONE if event == "SessionStart" else "")
        timeout = how.get("timeout", _HOOK_TIMEOUT_SECONDS)
        hooks.append({"type": "command", "command": command[0], "args": command[1:], "timeout": timeout})
    return {"matcher": how["matcher"], "hooks": hooks} if "matcher" in how else {"hooks": hooks}


def _rows() -> dict[str, Any]:
    """The settings as /config rows."""
    rows = {}
    for name, schema in msgspec.json.schema(Settings)["$defs"]["Settings"]["properties"].items():
        kind = {"integer": "number", "number": "number", "boolean": "boolean"}.get(schema.get("type"), "string")
        # No `options`: a host before 2.1.271 would refuse the whole plugin, its safety net included.
        choices = f": {', '.join(schema['enum'])}" if "enum" in schema else ""
        limits = {name[:3]: schema[name] for name in ("minimum", "maximum") if name in schema}
        words = {"title": schema["title"], "description": schema["description"] + choices}
        rows[name] = {"type": kind, **words, "default": schema["default"], **limits}
    return rows


def _json(value: object) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"
