"""Where OpenCode loads our plugin from, and the tool as it takes one."""

import os
from pathlib import Path
from typing import Any

from workfaced.hosts.extension.install import ExtensionSetup
from workfaced.hosts.opencode.routes import REMOVAL
from workfaced.hosts.probe import run_host


class OpenCodeSetup(ExtensionSetup):
    MODULES = ("transcript.js", "version1.js", "version2.js", "workface.js")

    @property
    def path(self) -> Path:
        default = Path(os.environ.get("XDG_CONFIG_HOME") or f"{self.places.home()}/.config", "opencode")
        return Path(os.environ.get("OPENCODE_CONFIG_DIR") or default, "plugins/workface.js").absolute()

    def constants(self) -> dict[str, Any]:
        fillers = f'Give "", 0 or false for what you do not need. Here the text that removes a section is {REMOVAL}'
        return super().constants() | {"fillers": fillers}

    def probe_command(self) -> list[str]:
        # Version 2 would otherwise ask its shared server, which has another environment.
        is_version_1 = run_host(["opencode", "--version"]).lstrip().startswith(("0.", "1."))
        return ["opencode", "debug", "config"] if is_version_1 else ["opencode", "models", "--standalone"]

    def why_not_loaded(self) -> str:
        return "OPENCODE_PURE is set" if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true") else ""
