"""`doctor`'s checks of Claude Code."""

import os
import shutil
from collections.abc import Callable
from typing import Any

from workface_client import __version__
from workfaced.errors import REINSTALL, CheckFailed
from workfaced.hosts.claude_code import earlier_mods, health, program, threshold
from workfaced.hosts.claude_code.capabilities import Capabilities
from workfaced.hosts.claude_code.config import PLUGIN_ID, TOOL, dotted, read_settings
from workfaced.hosts.claude_code.plugin import Plugin
from workfaced.hosts.claude_code.program import SettingsFile
from workfaced.session.context import Context


def require_loaded(plugins: dict[str, dict[str, Any]]) -> None:
    ours = plugins.get(PLUGIN_ID, {})
    if errors := ours.get("errors"):
        fix = "If that is `strictKnownMarketplaces` or `blockedMarketplaces`, see docs/administrators.md. " + REINSTALL
        raise CheckFailed(f"Claude Code does not load {PLUGIN_ID}: {'; '.join(errors)}", fix)
    if not ours.get("enabled"):
        fix = "Look for it under `enabledPlugins` in the project's and the managed settings."
        raise CheckFailed(f"{PLUGIN_ID} is not installed and enabled", f"{fix * bool(ours)} {REINSTALL}".strip())


class Doctor:
    def __init__(self, context: Context, plugin: Plugin, capabilities: Callable[[], Capabilities]) -> None:
        self._context, self._plugin, self._installed, self._capabilities = (
            context,
            plugin,
            plugin.installed(),
            capabilities,
        )
        self._is_mod = bool(self._installed and self._installed.route == "mod")

    def checks(self) -> dict[str, Callable[[], str]]:
        checks = (self.versions, self.policy, self.plugin, self.route, self.tool, self.other_mods, self.threshold)
        return {check.__name__.replace("_", " "): check for check in checks}

    def versions(self) -> str:
        if not program.is_on_path():
            raise CheckFailed(f"workfaced {__version__}; `claude` is not on PATH", "Add Claude Code's folder to PATH.")
        return f"workfaced {__version__}, Claude Code {dotted(self._capabilities().version)}"

    def policy(self) -> str:
        self._capabilities().require_hooks()
        is_guarded = self._capabilities().is_guarded
        return (
            "an organisation's guard is seated; notes arrive by command hooks" if is_guarded else "nothing in the way"
        )

    def plugin(self) -> str:
        require_loaded(self._capabilities().plugins)
        registered = read_settings(f"{self._plugin.profile}/settings.json").plugin_folder
        if not self._installed or registered != str(self._plugin.folder) or self._plugin.changes(self._installed):
            raise CheckFailed(f"{registered or self._plugin.folder} does not match this build", REINSTALL)
        return f"{PLUGIN_ID} in {self._plugin.folder}, for {self._plugin.profile}"

    def route(self) -> str:
        if not self._installed:
            raise CheckFailed(f"none in {self._plugin.profile}", REINSTALL)
        capabilities, found = self._capabilities(), health.of(self._context)
        capabilities.require_hooks()  # without them neither route works, and to install again would be refused
        if self._is_mod and capabilities.why_no_mod:
            raise CheckFailed(f"mod, but {capabilities.why_no_mod}", REINSTALL)
        if self._is_mod and found.missing_since and (health.is_missing(self._context) or not capabilities.is_guarded):
            raise CheckFailed(
                "mod, but the last session ran only the safety net", "Run `workface install --hooks-only`."
            )
        if self._installed.is_for_old_host and not capabilities.why_no_mod:
            return f"hooks, but this Claude Code can now run the panel and the brief. {REINSTALL}"
        return self._installed.route

    def tool(self) -> str:
        capabilities = self._capabilities()
        refusal = capabilities.policy.tool_off or health.of(self._context).tool_refusal
        advice = " ".join(capabilities.advice(has_tool := self._is_mod and not refusal))
        if has_tool:
            return f"{TOOL}. {advice}".strip()
        found = f"none, since {refusal if self._is_mod else 'this is the hook route'}; the agent uses the CLI"
        if capabilities.policy.sandbox:
            raise CheckFailed(f"{found}, and the Bash sandbox is on", advice)
        if not shutil.which("workface"):
            raise CheckFailed(f"{found}, which is not on PATH", "Add the folder of `workface` to PATH.")
        return f"{found}. {advice}".strip()

    def other_mods(self) -> str:
        if found := earlier_mods.conflicts(SettingsFile()):
            raise CheckFailed(" ".join(harm for harm, _ in found), "Run: " + "; ".join(fix for _, fix in found))
        return "none that overlaps"

    def threshold(self) -> str:
        if self._is_mod:
            return "the mod asks Claude Code for it in each session"
        if tokens := self._context.settings.compact_threshold:
            return f"{tokens:,} tokens, from the setting compact_threshold"
        model = str(SettingsFile().values.get("model", ""))
        found = threshold.threshold(os.environ, self._context.home, os.getcwd(), model, None)
        return f"{found.tokens:,} tokens, from {found.source}"
