"""Where pi loads our extension from."""

import json
import os
from contextlib import suppress
from pathlib import Path

from workfaced.hosts.extension.install import ExtensionSetup


class PiSetup(ExtensionSetup):
    MODULES = ("neighbours.js", "workface.js")

    @property
    def path(self) -> Path:
        folder = os.environ.get("PI_CODING_AGENT_DIR") or f"{self.places.home()}/.pi/agent"
        return Path(folder, "extensions/workface.js").expanduser().absolute()

    def probe_command(self) -> list[str]:
        return ["pi", "--mode", "rpc", "--no-session"]

    def why_not_loaded(self) -> str:
        with suppress(OSError, ValueError, AttributeError, TypeError):
            settings = self.path.parents[1] / "settings.json"
            for entry in json.loads(settings.read_bytes()).get("extensions", ()):
                if entry[:1] in ("-", "!") and self.path.match(entry[1:]):
                    return f"{settings} has {entry!r} under `extensions`"
        return ""
