"""Runs the `claude` command for the installer."""

import json
import re
import shutil
import subprocess
import tempfile
from typing import Any

from workfaced.errors import Refusal
from workfaced.hosts.claude_code.config import version_in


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
    found = version_in(run("--version"))
    if not found:
        raise Refusal("`claude --version` printed no version. Is the `claude` on PATH Claude Code?")
    return found


def plugins() -> dict[str, dict[str, Any]]:
    """List the plugins by id, as the host sees them from this folder under every layer of settings."""
    try:
        return {plugin["id"]: plugin for plugin in json.loads(run("plugin", "list", "--json"))}
    except (ValueError, LookupError, TypeError):
        raise Refusal("`claude plugin list --json` printed no list of plugins.") from None


def mods_verdict() -> str:
    """Return the host's own words if it has turned mods off, by a setting that we cannot read or remotely."""
    with tempfile.TemporaryDirectory() as empty:
        try:
            run("plugin", "test", empty)
        except Refusal as refusal:
            found = re.search("hooks modules are turned off.*", str(refusal))
            return found[0] if found else ""
    return ""
