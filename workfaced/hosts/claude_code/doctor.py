"""`doctor`'s checks of Claude Code."""

import os
import shutil
from collections.abc import Callable
from typing import Any

from workface_client import __version__
from workfaced.errors import REINSTALL, CheckFailed
from workfaced.hosts import probe
from workfaced.hosts.claude_code import earlier_mods, health, policy, program, settings_file, threshold
from workfaced.hosts.claude_code.capabilities import Capabilities
from workfaced.hosts.claude_code.config import PLUGIN_ID, TOOL, dotted
from workfaced.hosts.claude_code.plugin import Plugin
from workfaced.pipeline import Pipeline

# It starts a session, runs its hooks, and leaves.
_PROBE = ["claude", "--init-only"]


def require_loaded(plugins: dict[str, dict[str, Any]]) -> None:
    """Raise CheckFailed unless our plugin is in the host's list, is enabled and has no errors."""
    ours = plugins.get(PLUGIN_ID, {})
    if ours.get("errors"):
        fix = "If that is `strictKnownMarketplaces` or `blockedMarketplaces`, see docs/administrators.md. " + REINSTALL
        raise CheckFailed(f"Claude Code does not load {PLUGIN_ID}: {'; '.join(ours['errors'])}", fix)
    if not ours.get("enabled"):
        fix = f"Look for it under `enabledPlugins` in the project's and the managed settings. {REINSTALL}"
        raise CheckFailed(f"{PLUGIN_ID} is not installed and enabled", fix if ours else REINSTALL)


class Doctor:
    """Each method that `checks` lists returns what it found, or raises CheckFailed."""

    def __init__(self, pipeline: Pipeline, plugin: Plugin, capabilities: Callable[[], Capabilities]) -> None:
        self._pipeline = pipeline
        self._plugin = plugin
        self._capabilities = capabilities
        self._installed = plugin.installed()
        self._is_mod = self._installed is not None and self._installed.route == "mod"

    def checks(self) -> dict[str, Callable[[], str]]:
        checks = [self.versions, self.policy, self.plugin, self.route, self.tool, self.other_mods]
        checks += [self.threshold, self.transcripts]
        return {check.__name__.replace("_", " "): check for check in checks}

    def versions(self) -> str:
        if not program.is_on_path():
            raise CheckFailed(f"workfaced {__version__}; `claude` is not on PATH", "Add Claude Code's folder to PATH.")
        return f"workfaced {__version__}, Claude Code {dotted(self._capabilities().version)}"

    def policy(self) -> str:
        self._capabilities().require_hooks()
        is_guarded = self._capabilities().is_guarded
        return (
            "your organisation's settings limit mods, so notes arrive by command hooks"
            if is_guarded
            else "nothing in the way"
        )

    def plugin(self) -> str:
        require_loaded(self._capabilities().plugins)
        registered = settings_file.read(f"{self._plugin.profile}/settings.json").our_folder
        if not self._installed or registered != str(self._plugin.folder) or self._plugin.changes(self._installed):
            raise CheckFailed(f"{registered or self._plugin.folder} does not match this build", REINSTALL)
        return f"{PLUGIN_ID} in {self._plugin.folder}, for {self._plugin.profile}"

    def route(self) -> str:
        if not self._installed:
            raise CheckFailed(f"none in {self._plugin.profile}", REINSTALL)
        capabilities = self._capabilities()
        found = health.load(self._pipeline)
        capabilities.require_hooks()  # without them neither route works, and to install again would be refused
        if self._is_mod and capabilities.why_no_mod:
            raise CheckFailed(f"mod, but {capabilities.why_no_mod}", REINSTALL)
        may_yet_say_hello = capabilities.is_guarded and not found.is_mod_missing(self._pipeline.request.now)
        if self._is_mod and found.missing_since and not may_yet_say_hello:
            raise CheckFailed(
                "mod, but the last session ran only the backup hooks", "Run `workface install --hooks-only`."
            )
        # Under a guard the command hooks deliver the notes, and the mod hears nothing until a session is open.
        wanted = "mod" if self._is_mod and not capabilities.is_guarded else "hook"
        if wanted not in probe.ops_sent_by(_PROBE, self._plugin.places):
            found_out = f"{self._installed.route}, but `{' '.join(_PROBE)}` did not run it"
            raise CheckFailed(found_out, f"Run that with --debug to see why. {REINSTALL}")
        if self._installed.is_for_old_host and not capabilities.why_no_mod:
            return f"hooks, but this Claude Code can now run the panel and the brief. {REINSTALL}"
        return self._installed.route

    def tool(self) -> str:
        capabilities = self._capabilities()
        refusal = capabilities.policy.tool_off or health.load(self._pipeline).tool_refusal
        has_tool = self._is_mod and not refusal
        advice = " ".join(capabilities.advice(has_tool))
        if has_tool:
            return f"{TOOL}. {advice}" if advice else TOOL
        found = f"none, since {refusal if self._is_mod else 'this is the hook route'}; the agent uses the CLI"
        if capabilities.policy.sandbox:
            raise CheckFailed(f"{found}, and the Bash sandbox is on", advice)
        if not shutil.which("workface"):
            raise CheckFailed(f"{found}, which is not on PATH", "Add the folder of `workface` to PATH.")
        return f"{found}. {advice}" if advice else found

    def other_mods(self) -> str:
        found = earlier_mods.conflicts(settings_file.read_to_edit())
        if found:
            raise CheckFailed(" ".join(harm for harm, _ in found), "Run: " + "; ".join(fix for _, fix in found))
        return "no other plugin does the same job"

    def threshold(self) -> str:
        request = self._pipeline.request
        if request.settings.compact_threshold:
            return f"{request.settings.compact_threshold:,} tokens, from the setting compact_threshold"
        if self._is_mod:
            return "Claude Code tells us when it will compact"
        model = str(settings_file.read_to_edit().get("model") or "")
        found = threshold.threshold(os.environ, request.home, os.getcwd(), model, None)
        return f"{found.tokens:,} tokens, from {found.source}"

    def transcripts(self) -> str:
        period = policy.describe_transcript_retention(self._plugin.profile, os.getcwd())
        return f"`search` finds only what Claude Code has kept: {period}"
