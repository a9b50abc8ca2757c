"""The hosts' variables. They are here because the client cannot import the table of hosts."""

# By host. Any of them shows that a shell is that host's agent's, and so is whatever was started from it.
AGENT_VARIABLES = {
    "claude": ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID"),
    "codex": ("CODEX_TOOL_CALL_ID", "CODEX_CI"),
    # Version 1 sets the first in the owner's `!command` too, so that counts as an agent's. Our plugin sets the second.
    "opencode": ("OPENCODE", "WORKFACE_OPENCODE_SESSION", "OPENCODE_SESSION_ID"),
    "pi": ("PI_SESSION_ID",),
}

# `doctor` starts a host with it, to see that our adapter is loaded.
PROBE_VARIABLE = "WORKFACE_PROBE"
# A new session attaches to the tranche that it names.
TRANCHE_VARIABLE = "WORKFACE_TRANCHE"

# These travel with a request. Hooks inherit the owner's API key, so no others do.
FORWARDED = (
    "HOME",
    "TZ",
    "PATH",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "OPENCODE_CONFIG_DIR",
    "PI_SESSION_FILE",
    "PI_CODING_AGENT_DIR",
    PROBE_VARIABLE,
    TRANCHE_VARIABLE,
    "AI_AGENT",
    "CODEX_HOME",
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_PID",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_CODE_AUTO_COMPACT_WINDOW",
    "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE",
    *(name for names in AGENT_VARIABLES.values() for name in names),
)
