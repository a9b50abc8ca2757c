"""Reads and writes Claude Code's settings files: the owner's, a project's and an organisation's."""

import json
import os
import plistlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from workface_client.places import home
from workfaced import files
from workfaced.hosts import their_files
from workfaced.hosts.claude_code.config import MARKETPLACE, PLUGIN_ID, config_dir


class SettingsFile:
    def __init__(self, path: Path | str, values: dict[str, Any]) -> None:
        self.path = path
        self.values = values

    def get(self, *keys: str) -> Any:
        """Return the value at that path of keys, or None."""
        value: Any = self.values
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def table(self, *keys: str) -> dict[str, Any]:
        """Return the object at that path of keys, or an empty one."""
        value = self.get(*keys)
        return value if isinstance(value, dict) else {}

    @property
    def our_options(self) -> dict[str, Any]:
        """Return what the owner has set for our plugin in /config."""
        return self.table("pluginConfigs", PLUGIN_ID, "options")

    @property
    def our_folder(self) -> Any:
        """Return the folder that our plugin is registered with, or None."""
        return self.get("extraKnownMarketplaces", MARKETPLACE, "source", "path")

    def save(self) -> None:
        path = Path(self.path)
        files.write_atomically(path, their_files.edited_json(path, self.values))


def read(path: Path | str) -> SettingsFile:
    """Read a file that we will not change. A broken one sets nothing: the host reports it, and so does `doctor`."""
    try:
        return SettingsFile(path, _parse(files.read_or_empty(path), is_plist=str(path).endswith(".plist")))
    except OSError:
        return SettingsFile(path, {})


def from_text(name: str, text: str) -> SettingsFile:
    return SettingsFile(name, _parse(text.encode(errors="replace"), is_plist=False))


def read_to_edit() -> SettingsFile:
    """Read the settings of this shell's profile. Raises Refusal for a broken file, so that it is never overwritten."""
    path = Path(config_dir(os.environ, home()), "settings.json")
    return SettingsFile(path, their_files.read_json(path))


@lru_cache(maxsize=8)
def _parse(data: bytes, is_plist: bool) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        values = plistlib.loads(data) if is_plist else json.loads(data)
        if isinstance(values, dict):
            return values
    return {}
