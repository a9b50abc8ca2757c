"""What an organisation, or the owner's own settings, leave open to us. We read it to say so, never to get round it."""

import os
import pwd
import sys
from pathlib import Path
from typing import Any

from msgspec import Struct

from workfaced.hosts.claude_code import settings_file
from workfaced.hosts.claude_code.config import PLUGIN_ID
from workfaced.hosts.claude_code.settings_file import SettingsFile
from workfaced.notes.text import counted

GUARD = "cc-plugin-sec-default@builtin"

_MANAGED = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
_PREFERENCES = Path("/Library/Managed Preferences")
_PLIST = "com.anthropic.claudecode.plist"

_DEFAULT_DAYS = 30
_PROJECT_FILES = ("settings.local.json", "settings.json")


class Policy(Struct, frozen=True):
    """Each text names a setting and its file, and is empty if nothing stands in the way."""

    is_managed: bool
    is_vouched_for: bool
    hooks_off: str
    mods_off: str
    tool_off: str
    sandbox: str
    allow_rules: list[Any]


def managed_settings(profile: str) -> list[SettingsFile]:
    """Return the organisation's files that count, the strongest first. By default only the highest source does."""
    plists = [_PREFERENCES / _user_name() / _PLIST, _PREFERENCES / _PLIST] if sys.platform == "darwin" else []
    drop_ins = sorted(_MANAGED.glob("managed-settings.d/*.json"), reverse=True)
    sources = [
        _load(Path(profile, "remote-settings.json")),
        *map(_load, plists),
        _load(*drop_ins, _MANAGED / "managed-settings.json"),
    ]
    highest = next(filter(None, sources), [])
    if any(file.get("managedSourcesBehavior") == "merge" for file in highest):
        return [file for source in sources for file in source]
    return highest


def read(profile: str, project: str | None) -> Policy:
    managed = managed_settings(profile)
    every = managed + _own_settings(profile, project)
    # The hooks of a plugin that the organisation itself turns on count as managed.
    is_vouched_for = bool(_where_set(managed, "enabledPlugins", PLUGIN_ID))
    only_managed = "" if is_vouched_for else _where_set(every, "allowManagedHooksOnly")
    is_excluded = any(str(command).startswith("workface") for command in _items(every, "sandbox", "excludedCommands"))
    return Policy(
        is_managed=bool(managed),
        is_vouched_for=is_vouched_for,
        hooks_off=_where_set(every, "disableAllHooks") or only_managed,
        mods_off=_where_set(managed, "pluginConfigs", GUARD, "options", "allowManagedModsOnly"),
        tool_off=_where_set(managed, "allowedMcpServers"),
        sandbox="" if is_excluded else _where_set(every, "sandbox", "enabled"),
        allow_rules=_items(every, "permissions", "allow"),
    )


def describe_transcript_retention(profile: str, project: str | None) -> str:
    for file in managed_settings(profile) + _own_settings(profile, project):
        days = file.get("cleanupPeriodDays")
        if isinstance(days, int):
            return f"{counted(days, 'day')}, by `cleanupPeriodDays` in {file.path}"
    return f"{_DEFAULT_DAYS} days, since `cleanupPeriodDays` is not set in {profile}/settings.json"


def _own_settings(profile: str, project: str | None) -> list[SettingsFile]:
    of_project = [Path(project, ".claude", name) for name in _PROJECT_FILES] if project else []
    return _load(*of_project, Path(profile, "settings.json"))


def _user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return ""


def _load(*paths: Path) -> list[SettingsFile]:
    return [file for file in map(settings_file.read, paths) if file.values]


def _where_set(sources: list[SettingsFile], *keys: str) -> str:
    """Say where a setting is turned on, if it is. The first file to have it decides, and even an empty list is on."""
    name = ".".join(keys) if len(keys) < 3 else keys[-1]
    for file in sources:
        value = file.get(*keys)
        if value is not None:
            return "" if value is False else f"`{name}` is set in {file.path}"
    return ""


def _items(sources: list[SettingsFile], *keys: str) -> list[Any]:
    """Join the lists that the files have for a setting."""
    lists = (file.get(*keys) for file in sources)
    return [item for items in lists if isinstance(items, list) for item in items]
