"""Where OpenCode loads our plugin from, and the tool as it takes one."""

import os
from pathlib import Path
from typing import Any

from workfaced.hosts.extension.install import ExtensionSetup
from workfaced.hosts.opencode.routes import REMOVAL


class OpenCodeSetup(ExtensionSetup):
    @property
    def path(self) -> Path:
        default = Path(os.environ.get("XDG_CONFIG_HOME") or f"{self.places.home()}/.config", "opencode")
        return Path(os.environ.get("OPENCODE_CONFIG_DIR") or default, "plugins/workface.js").absolute()

    def tool(self) -> dict[str, Any]:
        specification = super().tool()
        fillers = f'Give "", 0 or false for what you do not need. Here the text that removes a section is {REMOVAL}'
        return specification | {"description": f"{specification['description']}\n{fillers}"}

    def why_not_loaded(self) -> str:
        return "OPENCODE_PURE is set" if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true") else ""
