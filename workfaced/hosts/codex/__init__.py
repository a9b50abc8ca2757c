"""Codex CLI: command hooks, and an MCP server for the tool."""

from collections.abc import Mapping

from workface_client.places import Places
from workfaced.hosts.base import Host, Routes, Setup


class Codex(Host):
    name = "codex"
    title = "Codex"
    ops = ("codex", "codex-mcp")
    session_variables = ("CODEX_SESSION_ID",)

    def is_subagents_shell(self, env: Mapping[str, str]) -> bool:
        return env.get("CODEX_THREAD_ID") not in (None, env.get("CODEX_SESSION_ID"))

    def routes(self) -> Routes:
        from workfaced.hosts.codex.routes import CodexRoutes

        return CodexRoutes()

    def setup(self, places: Places) -> Setup:
        from workfaced.hosts.codex.install import CodexSetup

        return CodexSetup(places)
