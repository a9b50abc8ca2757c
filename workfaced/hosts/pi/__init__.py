"""pi: an extension of one file."""

from workface_client.places import Places
from workfaced.hosts.base import Host, Routes, Setup


class Pi(Host):
    name = "pi"
    title = "pi"
    ops = ("pi",)
    session_variables = ("PI_SESSION_ID",)

    def routes(self) -> Routes:
        from workfaced.hosts.pi.routes import PiRoutes

        return PiRoutes()

    def setup(self, places: Places) -> Setup:
        from workfaced.hosts.pi.install import PiSetup

        return PiSetup(self, places)
