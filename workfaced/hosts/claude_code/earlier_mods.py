"""The two mods that people move over from."""

from typing import Any

from workfaced.hosts.claude_code import options
from workfaced.hosts.claude_code.config import PLUGIN_ID
from workfaced.hosts.claude_code.settings_file import SettingsFile
from workfaced.settings import Settings
from workfaced.store.config import Config

_RENAMED = {
    "timeoutSeconds": "brief_timeout_seconds",
    "briefPrompt": "brief_prompt",
    "compactAtPercent": "compact_at_percent",
}


def _is_predecessor(plugin: str) -> bool:
    return plugin == "workface@workface" or plugin.partition("@")[0] == "sharp-compact"


def conflicts(file: SettingsFile) -> list[tuple[str, str]]:
    """Return, for each earlier mod that is enabled, the harm that it does and the command that ends it."""
    found = []
    for plugin, is_enabled in file.table("enabledPlugins").items():
        if is_enabled and _is_predecessor(plugin):
            harm = "notes would arrive twice" if plugin.startswith("workface") else "you would pay for two briefs"
            found.append((f"{plugin} is enabled too, so {harm} at each compaction.", f"claude plugin disable {plugin}"))
    return found


def _as_ours(theirs: dict[str, Any]) -> dict[str, Any]:
    """Translate an earlier mod's options into our settings."""
    ours = {}
    for name, value in theirs.items():
        if name in (*_RENAMED, "status_line", "auto_attach") or name.startswith("color_"):
            ours[_RENAMED.get(name, name)] = value
    minutes = theirs.get("idleMinutes")
    if minutes in (0, "0"):  # which there means off
        return ours
    if minutes:
        ours |= {"idle_minutes": minutes, "when_idle": "tell"}
    if theirs.get("idleCompact") in (True, "true"):
        ours["when_idle"] = "compact"
    return ours


def carry_over(file: SettingsFile) -> list[str]:
    """Copy their options to ours, where ours are unset, and return lines that say what was done."""
    ours = file.our_options
    carried: dict[str, Any] = {}
    report: list[str] = []
    for plugin in filter(_is_predecessor, file.table("pluginConfigs")):
        for key, value in _as_ours(file.table("pluginConfigs", plugin, "options")).items():
            if key in ours or value == "":
                continue
            checked = options.apply(Config(Settings(), ()), {key: value}, plugin)
            report += checked.problems
            if not checked.problems:
                carried[key] = getattr(checked.settings, key)
    if carried:
        file.values.setdefault("pluginConfigs", {}).setdefault(PLUGIN_ID, {})["options"] = ours | carried
        file.save()
        report.append(f"Carried over your options: {', '.join(carried)}.")
    if "workface@workface" in file.table("enabledPlugins") | file.table("pluginConfigs"):
        report.append("Notes from workface@workface work as they are; its omissions and owner marks do not carry over.")
    return report
