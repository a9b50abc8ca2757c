"""Names and versions that Claude Code knows us by, and where its profile is."""

import os
import re
from collections.abc import Mapping

NAME = "claude"
PLUGIN = "workface"
MARKETPLACE = "workfaced"
PLUGIN_ID = f"{PLUGIN}@{MARKETPLACE}"
TOOL = "mcp__workface__workface"
# The argument that the backup hooks are installed with.
APP_ENTRYPOINTS = ("claude-vscode", "claude-desktop")
BACKUP_FLAG = "--backup"
FIRST_WITH_HOOKS = (2, 1, 250)
FIRST_WITH_MOD = (2, 1, 337)


def config_dir(env: Mapping[str, str], home: str) -> str:
    """Return the profile: the folder that holds Claude Code's settings."""
    return os.path.normpath(env.get("CLAUDE_CONFIG_DIR") or f"{home}/.claude")


def version_in(text: str) -> tuple[int, ...]:
    found = re.search(r"(\d+)[.-](\d+)[.-](\d+)", text)
    return tuple(map(int, found.groups())) if found else ()


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
