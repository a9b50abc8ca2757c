"""Renders the plugin in hooks/ for this machine: absolute paths, one route's hooks, and a row for each setting."""

import json
import os
import shlex
import sys
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

import workface_client
from workface_client.places import Places
from workfaced import files
from workfaced.handover.parts import PARTS
from workfaced.hosts.claude_code.config import MARKETPLACE, PLUGIN, PLUGIN_ID
from workfaced.settings import Settings

InstalledRoute = Literal["mod", "hooks"]

_HOOK_TIMEOUT_SECONDS = 30
# After a manual /compact the host shows these hooks' whole commands, to the model too. They get a short one.
_SHOWN_EVENTS, _LAUNCHER = ("PreCompact", "PostCompact"), "hooks/run"
_ROUTE_ARGUMENTS = {"mod": ["--net"], "hooks": []}
_GONE = f"workfaced is no longer installed. Remove its hooks with: claude plugin uninstall {PLUGIN_ID}"


class Installation(Struct, frozen=True):
    """What `workface install` has set up, so that `uninstall` removes exactly that."""

    route: InstalledRoute = "mod"
    status_line: str = ""
    service: str = ""

    @classmethod
    def read(cls, local: str) -> "Installation | None":
        try:
            return msgspec.json.decode(files.read_or_empty(f"{local}/install.json"), type=cls)
        except (msgspec.DecodeError, OSError):
            return None

    def save(self, local: str) -> None:
        files.write_atomically(Path(local, "install.json"), msgspec.json.encode(self))


def folder(places: Places) -> Path:
    return Path(places.local, "plugin")


def client_command(places: Places, module: str, *args: str, if_gone: str = "") -> list[str]:
    """Runs the quick client with no site-packages and no entry script, which would exit 2 once it was missing."""
    gone = f"print({if_gone!r})" if if_gone else "0"
    code = (
        f"import sys;sys.path+=sys.argv[1:2]\ntry:from workface_client.{module} import main\n"
        f"except ImportError:{gone}\nelse:main(*sys.argv[2:])"
    )
    library = Path(workface_client.__file__).parents[1]
    return [sys.executable, "-I", "-S", "-X", "utf8", "-c", code, str(library), places.root, places.local, *args]


def render(places: Places, route: InstalledRoute) -> bool:
    """False if it was up to date."""
    changes = _changes(places, route)
    for path, data in changes.items():
        if data:
            path.parent.mkdir(parents=True, exist_ok=True)
            files.write_atomically(path, data, 0o777 if data.startswith(b"#!") else 0o666)
        else:
            path.unlink()
    return bool(changes)


def is_current(places: Places, route: InstalledRoute) -> bool:
    return not _changes(places, route)


def _changes(places: Places, route: InstalledRoute) -> dict[Path, bytes]:
    """The files that differ from what they should be. One that should not be there is given as empty."""
    target = folder(places)
    wanted = {target / name: data for name, data in _contents(places, route).items()}
    stale = [path for pattern in ("hooks/*.js", "commands/*.md") for path in target.glob(pattern) if path not in wanted]
    return {path: data for path, data in wanted.items() if files.read_or_empty(path) != data} | dict.fromkeys(
        stale, b""
    )


def _contents(places: Places, route: InstalledRoute) -> dict[str, bytes]:
    source = files.template("hooks")
    manifest = json.loads((source / "plugin.json").read_bytes())
    events = json.loads((source / "routes.json").read_bytes())[route]
    hooks: dict[str, Any] = {
        "hooks": {event: [_hook_group(places, route, event, **how)] for event, how in events.items()}
    }
    entry = {"name": PLUGIN, "source": "./", "description": manifest["description"]}
    marketplace = {
        "name": MARKETPLACE,
        "owner": manifest["author"],
        "description": manifest["description"],
        "plugins": [entry],
    }
    contents = {
        ".claude-plugin/plugin.json": _json(manifest | {"version": workface_client.__version__, "userConfig": _rows()}),
        ".claude-plugin/marketplace.json": _json(marketplace),
        _LAUNCHER: os.fsencode(
            f"#!/bin/sh\nexec {shlex.join(client_command(places, 'hook', *_ROUTE_ARGUMENTS[route]))}\n"
        ),
    }
    if route == "hooks":
        contents |= {f"commands/{path.name}": path.read_bytes() for path in source.glob("commands/*.md")}
    else:
        contents |= {f"hooks/{path.name}": path.read_bytes() for path in source.glob("mod/*.js")}
        hooks["modules"] = ["./register.js"]
        contents["hooks/installed.js"] = b"export const BRIDGE = " + _json(
            client_command(places, "bridge", str(folder(places)))
        )
    return contents | {"hooks/hooks.json": _json(hooks)}


def _hook_group(
    places: Places, route: InstalledRoute, event: str, in_parts: bool = False, matcher: str = ""
) -> dict[str, Any]:
    hooks: list[dict[str, Any]] = []
    for part in [[f"--part={number + 1}"] for number in range(PARTS)] if in_parts else [[]]:
        if_gone = json.dumps({"systemMessage": _GONE}) if event == "SessionStart" and not hooks else ""
        command = client_command(places, "hook", *part, *_ROUTE_ARGUMENTS[route], if_gone=if_gone)
        program, *args = [str(folder(places) / _LAUNCHER)] if event in _SHOWN_EVENTS else command
        hooks.append({"type": "command", "command": program, "args": args, "timeout": _HOOK_TIMEOUT_SECONDS})
    return {"matcher": matcher, "hooks": hooks} if matcher else {"hooks": hooks}


def _rows() -> dict[str, Any]:
    """The settings as /config rows."""
    rows = {}
    for name, schema in msgspec.json.schema(Settings)["$defs"]["Settings"]["properties"].items():
        kind = {"integer": "number", "boolean": "boolean"}.get(schema.get("type"), "string")
        extras = {
            ours: schema[theirs]
            for theirs, ours in (("enum", "options"), ("minimum", "min"), ("maximum", "max"))
            if theirs in schema
        }
        rows[name] = {"type": kind, **{key: schema[key] for key in ("title", "description", "default")}, **extras}
    return rows


def _json(value: object) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"
