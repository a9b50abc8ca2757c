"""Claude Code as the installer meets it: its command line, and its settings file."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from workface_client.places import home
from workfaced import files
from workfaced.errors import Refusal
from workfaced.hosts import their_files
from workfaced.hosts.claude_code.config import config_dir, version_in


def is_on_path() -> bool:
    return shutil.which("claude") is not None


def run(*args: str) -> str:
    command = " ".join(("claude", *args))
    try:
        done = subprocess.run(
            ["claude", *args], stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=120
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Refusal(f"`{command}` did not run: {error}") from None
    if done.returncode:
        raise Refusal(f"`{command}` failed: {(done.stderr or done.stdout).strip()[-400:]}")
    return done.stdout


def version() -> tuple[int, ...]:
    if not (found := version_in(run("--version"))):
        raise Refusal("`claude --version` printed no version. Is the `claude` on PATH Claude Code?")
    return found


def plugins() -> dict[str, dict[str, Any]]:
    """As the host sees them from this folder, under every layer of settings."""
    try:
        return {plugin["id"]: plugin for plugin in json.loads(run("plugin", "list", "--json"))}
    except (ValueError, LookupError, TypeError):
        raise Refusal("`claude plugin list --json` printed no list of plugins.") from None


def mods_verdict() -> str:
    """The host's own words if it has turned mods off, by a setting that we cannot read or from its maker's side."""
    with tempfile.TemporaryDirectory() as empty:
        try:
            run("plugin", "test", empty)
        except Refusal as refusal:
            return found[0] if (found := re.search("hooks modules are turned off.*", str(refusal))) else ""
    return ""


class SettingsFile:
    """settings.json as it is now. Raises Refusal if it cannot be parsed, so that it is never overwritten."""

    def __init__(self) -> None:
        self.path = Path(config_dir(os.environ, home()), "settings.json")
        self.values = their_files.read_json(self.path)

    def table(self, *keys: str) -> dict[str, Any]:
        """The object at that path, or an empty one."""
        found = self.values
        for key in keys:
            found = inner if isinstance(inner := found.get(key), dict) else {}
        return found

    def save(self) -> None:
        files.write_atomically(self.path, their_files.edited_json(self.path, self.values))
