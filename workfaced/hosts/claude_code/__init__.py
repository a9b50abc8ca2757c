"""Claude Code, by two routes: a mod with command hooks as its backup, or command hooks alone."""

from workface_client.places import Places
from workfaced.hosts.base import Host, Routes, Setup


class ClaudeCode(Host):
    name = "claude"
    title = "Claude Code"
    ops = ("hook", "status-line", "mod")
    session_variables = ("CLAUDE_CODE_SESSION_ID",)
    is_default = True
    install_flags = {
        "hooks-only": "In Claude Code, use plain hooks only: no panel, tool or brief.",
        "status-line": "In Claude Code, set the status line, unless you have one.",
    }

    def rehearse_compaction(self, places: Places, session: str, cwd: str) -> str:
        from workfaced.hosts.claude_code import rehearsal

        return rehearsal.compact(places, session, cwd)

    def routes(self) -> Routes:
        from workfaced.hosts.claude_code.routes import ClaudeRoutes

        return ClaudeRoutes()

    def setup(self, places: Places) -> Setup:
        from workfaced.hosts.claude_code.install import ClaudeSetup

        return ClaudeSetup(places)
