"""The two mods that people move over from."""

from typing import Any

from workfaced import settings
from workfaced.hosts.claude_code import ClaudeCode
from workfaced.hosts.claude_code.config import PLUGIN_ID
from workfaced.hosts.claude_code.program import SettingsFile

_RENAMED = {
    "timeoutSeconds": "brief_timeout_seconds",
    "briefPrompt": "brief_prompt",
    "compactAtPercent": "compact_at_percent",
}


def _is_predecessor(plugin: str) -> bool:
    return plugin == "workface@workface" or plugin.partition("@")[0] == "sharp-compact"


def conflicts(file: SettingsFile) -> list[tuple[str, str]]:
    """For each that is enabled, the harm and the command that ends it."""
    found = []
    for plugin, is_enabled in file.table("enabledPlugins").items():
        if is_enabled and _is_predecessor(plugin):
            harm = "notes would arrive twice" if plugin.startswith("workface") else "you would pay for two forks"
            found.append((f"{plugin} is enabled too, so {harm} at each compaction.", f"claude plugin disable {plugin}"))
    return found


def _as_ours(options: dict[str, Any]) -> dict[str, Any]:
    same = [name for name in options if name in ("status_line", "auto_attach") or name.startswith("color_")]
    ours = {_RENAMED.get(name, name): options[name] for name in options if name in _RENAMED or name in same}
    if (minutes := options.get("idleMinutes")) in (0, "0"):  # which there means off
        return ours
    if minutes:
        ours |= {"idle_minutes": minutes, "when_idle": "tell"}
    return ours | ({"when_idle": "compact"} if options.get("idleCompact") in (True, "true") else {})


def carry_over(file: SettingsFile) -> list[str]:
    """Copies their options to ours, where ours are unset, and says what it did."""
    ours = file.table("pluginConfigs", PLUGIN_ID, "options")
    carried: dict[str, Any] = {}
    report: list[str] = []
    for plugin in filter(_is_predecessor, file.table("pluginConfigs")):
        for key, value in _as_ours(file.table("pluginConfigs", plugin, "options")).items():
            if key in ours or value == "":
                continue
            checked, problems = settings.overlay(settings.Settings(), {key: value}, plugin, ClaudeCode.theme_keys)
            report += problems
            if not problems:
                carried[key] = getattr(checked, key)
    if carried:
        file.values.setdefault("pluginConfigs", {}).setdefault(PLUGIN_ID, {})["options"] = ours | carried
        file.save()
        report.append(f"Carried over your options: {', '.join(carried)}.")
    if "workface@workface" in file.table("enabledPlugins") | file.table("pluginConfigs"):
        report.append("Notes from workface@workface work as they are; its omissions and owner marks do not carry over.")
    return report
