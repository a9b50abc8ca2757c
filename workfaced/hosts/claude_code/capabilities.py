"""What this Claude Code can really do, by its version, its settings and its own word."""

import json
import os

from workfaced.commands import verb as verbs
from workfaced.errors import CheckFailed
from workfaced.hosts.claude_code import policy, program, settings_file
from workfaced.hosts.claude_code.config import FIRST_WITH_HOOKS, FIRST_WITH_MOD, PLUGIN_ID, TOOL, dotted
from workfaced.hosts.claude_code.hooks import SANDBOX_FIX

_NO_HOOKS_VARIABLES = ("CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE")


class Capabilities:
    """Asks the `claude` on PATH as it is made. Raises Refusal if that does not answer."""

    def __init__(self, profile: str, local: str) -> None:
        self._local = local
        self.version = program.version()
        self.policy = policy.read(profile, os.getcwd())
        self.is_old = self.version < FIRST_WITH_MOD
        self._verdict = "" if self.is_old else program.mods_verdict()
        self.plugins = program.plugins() if self.version >= FIRST_WITH_HOOKS else {}
        self.is_guarded = self.policy.is_managed or bool(self.plugins.get(policy.GUARD, {}).get("enabled"))

    def require_hooks(self) -> None:
        if self.version < FIRST_WITH_HOOKS:
            found = f"Claude Code {dotted(self.version)} is older than {dotted(FIRST_WITH_HOOKS)}"
            raise CheckFailed(found, "Run `claude update`.")
        if self.policy.hooks_off:
            fix = f"Remove it, or ask an administrator to allow {PLUGIN_ID} as docs/administrators.md describes."
            raise CheckFailed(f"{self.policy.hooks_off}, so no notes would arrive", fix)
        env = os.environ | settings_file.read_to_edit().table("env")
        for name in _NO_HOOKS_VARIABLES:
            if env.get(name) not in (None, "", "0", "false"):
                raise CheckFailed(f"{name} is set, so Claude Code runs no hooks and no notes would arrive", "Unset it.")
        if "turned off here" in self._verdict and not self.policy.is_vouched_for:
            raise CheckFailed(
                f"Claude Code says: {self._verdict}", "`/status` in Claude Code shows where its settings come from."
            )

    @property
    def why_no_mod(self) -> str:
        if self.is_old:
            return f"Claude Code {dotted(self.version)} cannot run our mod ({dotted(FIRST_WITH_MOD)} is the first)"
        if "\\" in self._local:
            return f"Claude Code loads no mod from a path with a backslash ({self._local})"
        return self.policy.mods_off or (self._verdict and f"Claude Code says that {self._verdict}")

    def advice(self, has_tool: bool) -> list[str]:
        """Say what the owner may add so that the agent can keep its notes unasked. We never add it."""
        if has_tool:
            wanted = [TOOL] if self.is_guarded else []
        else:
            wanted = [f"Bash(workface {it.name}:*)" for it in verbs.in_order(tool_only=True) if not it.changes_marker]
        rules = ", ".join(json.dumps(rule) for rule in wanted if rule not in self.policy.allow_rules)
        lines = []
        if rules:
            purpose = "To let the agent keep its notes without asking you"
            lines.append(f"{purpose}, add to permissions.allow in settings.json: {rules}")
        if self.policy.sandbox and not has_tool:
            lines.append(f"{self.policy.sandbox}, which keeps the agent from writing its notes: {SANDBOX_FIX}.")
        return lines
