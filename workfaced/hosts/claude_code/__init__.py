"""Claude Code, by the mod route and by the hook route."""
