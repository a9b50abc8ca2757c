"""OpenCode: a plugin of one file."""

from workface_client.places import Places
from workfaced.hosts.base import Host, Routes, Setup


class OpenCode(Host):
    name = "opencode"
    title = "OpenCode"
    ops = ("opencode",)
    # Our plugin sets the first in version 1. Version 2 sets the second itself.
    session_variables = ("WORKFACE_OPENCODE_SESSION", "OPENCODE_SESSION_ID")

    def routes(self) -> Routes:
        from workfaced.hosts.opencode.routes import OpenCodeRoutes

        return OpenCodeRoutes()

    def setup(self, places: Places) -> Setup:
        from workfaced.hosts.opencode.install import OpenCodeSetup

        return OpenCodeSetup(self, places)
